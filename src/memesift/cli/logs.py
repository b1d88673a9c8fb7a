"""What a command says on stderr: lines for a person, or JSON for a collector."""

import logging
import os
import sys
import traceback
from contextlib import suppress
from typing import Any


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, as a progress bar replaces sys.stderr to keep lines above itself.
        with suppress(OSError):  # a full disk or a closed pipe costs the line, and not the work that it tells of
            sys.stderr.write(self.format(record) + "\n")


class _ForPeople(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        request = f"[{record.request_id}] " if hasattr(record, "request_id") else ""
        return level + request + super().format(record)

    def formatException(self, ei: Any) -> str:  # noqa: N802
        return _without_data(ei[1])


handler = _Stderr()


def start() -> None:
    """The commands that `serve` runs are told its format by the variable."""
    use("json" if os.environ.get("MEMESIFT_LOG_FORMAT") == "json" else "text")
    logging.basicConfig(handlers=[handler])
    logging.getLogger("memesift").setLevel(logging.INFO)


def use(log_format: str) -> None:
    handler.setFormatter(_as_json() if log_format == "json" else _ForPeople())
    logging.captureWarnings(log_format == "json")


def last_words(error: Exception) -> None:
    handler.handle(logging.LogRecord("memesift", logging.ERROR, "", 0, str(error), None, None))


def _as_json() -> logging.Formatter:
    from pythonjsonlogger.json import JsonFormatter

    class ForCollectors(JsonFormatter):
        def formatException(self, ei: Any) -> str:  # noqa: N802
            return _without_data(ei[1])

    names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
    return ForCollectors(["levelname", "name", "message"], rename_fields=names, timestamp="time")


def _without_data(error: BaseException | None) -> str:
    """A traceback, less the message, where libraries quote the value at fault: that could be a meme or a key."""
    message = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
    frames = traceback.format_tb(error.__traceback__) if error else []
    return f"Traceback (most recent call last):\n{''.join(frames)}{type(error).__qualname__}{message}"
