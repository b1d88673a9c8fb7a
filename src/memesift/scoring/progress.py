"""Shows progress on stderr: a bar in a terminal, and otherwise a log line every minute."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

log = logging.getLogger(__name__)

T = TypeVar("T")

_LINE_EVERY = 60  # seconds


def track(items: Iterable[T], what: str, total: int, done: int = 0) -> Iterator[T]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    last_line = time.monotonic()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(what, total=total, completed=done)
        for count, item in enumerate(items, done + 1):
            yield item
            bar.advance(task)
            if not console.is_terminal and time.monotonic() - last_line > _LINE_EVERY:
                log.info("%s: %d of %d", what, count, total)
                last_line = time.monotonic()
