"""A pool of threads that each run PyTorch on a share of the cores.

One network that uses every core waits for the slowest core at each layer. Several networks in parallel do not.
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

_MAX_THREADS = 4  # each thread holds the GIL for about a fifth of its time


class ThreadPool:
    def __init__(self, threads: int) -> None:
        count = max(each for each in range(1, _MAX_THREADS + 1) if threads % each == 0)
        self._pool, started = ThreadPoolExecutor(count, "lane"), threading.Barrier(count)

        def limit_own_threads() -> None:
            torch.get_num_threads()  # a thread's first call sets it to the process's number
            torch.set_num_threads(threads // count)
            started.wait()

        wait([self._pool.submit(limit_own_threads) for _ in range(count)])
        torch.set_num_threads(threads)  # the pool's threads have also changed the default for new threads

    def map(self, function: Callable[[T], R], inputs: Iterable[T]) -> list[R]:
        return list(self._pool.map(function, inputs))


@cache
def thread_pool() -> ThreadPool:
    """Returns this process's pool, which divides up the number of threads that PyTorch was given."""
    reuse_freed_memory()
    return ThreadPool(torch.get_num_threads())


os.register_at_fork(after_in_child=thread_pool.cache_clear)  # a child has none of its parent's threads
