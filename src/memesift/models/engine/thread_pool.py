"""Threads that each compute on a share of the cores.

One network on every core waits at each layer for the slowest of them. Several, side by side, never wait.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import torch

from memesift.models.engine.heap import reuse_freed_memory

T = TypeVar("T")
R = TypeVar("R")

_MOST = 4  # each holds the interpreter for about a fifth of its time


class ThreadPool:
    def __init__(self, threads: int) -> None:
        count = max(each for each in range(1, _MOST + 1) if threads % each == 0)
        self._pool, started = ThreadPoolExecutor(count, "lane"), threading.Barrier(count)

        def narrow() -> None:
            torch.get_num_threads()  # a thread's first call sets it to the process's number
            torch.set_num_threads(threads // count)
            started.wait()

        wait([self._pool.submit(narrow) for _ in range(count)])
        torch.set_num_threads(threads)  # the lanes have also set the number that later threads start with

    def map(self, function: Callable[[T], R], inputs: Iterable[T]) -> list[R]:
        return list(self._pool.map(function, inputs))


@cache
def thread_pool() -> ThreadPool:
    """The process's own, which share the threads that PyTorch was given."""
    reuse_freed_memory()
    return ThreadPool(torch.get_num_threads())


os.register_at_fork(after_in_child=thread_pool.cache_clear)  # a child has none of its parent's threads
