"""Configures logging to stderr, as text for a person or as JSON for a log collector."""

import logging
import os
import sys
import traceback
from contextlib import suppress
from typing import Any


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, as a progress bar replaces sys.stderr to keep lines above itself.
        with suppress(OSError):  # a full disk or a closed pipe loses the line, but must not fail the command
            sys.stderr.write(self.format(record) + "\n")


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        request = f"[{record.request_id}] " if hasattr(record, "request_id") else ""
        return level + request + super().format(record)

    def formatException(self, ei: Any) -> str:  # noqa: N802
        return _redacted_traceback(ei[1])


handler = _StderrHandler()


def start() -> None:
    """Sets up logging. The commands that `serve` starts inherit its format through MEMESIFT_LOG_FORMAT."""
    set_format("json" if os.environ.get("MEMESIFT_LOG_FORMAT") == "json" else "text")
    logging.basicConfig(handlers=[handler])
    logging.getLogger("memesift").setLevel(logging.INFO)


def set_format(log_format: str) -> None:
    handler.setFormatter(_json_formatter() if log_format == "json" else _TextFormatter())
    logging.captureWarnings(log_format == "json")


def log_fatal_error(error: Exception) -> None:
    """Logs the error that ends the command, whatever the log level is."""
    handler.handle(logging.LogRecord("memesift", logging.ERROR, "", 0, str(error), None, None))


def _json_formatter() -> logging.Formatter:
    from pythonjsonlogger.json import JsonFormatter

    class Formatter(JsonFormatter):
        def formatException(self, ei: Any) -> str:  # noqa: N802
            return _redacted_traceback(ei[1])

    names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
    return Formatter(["levelname", "name", "message"], rename_fields=names, timestamp="time")


def _redacted_traceback(error: BaseException | None) -> str:
    """Returns a traceback without the error's message, in which a library may quote a meme or a key."""
    message = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
    frames = traceback.format_tb(error.__traceback__) if error else []
    return f"Traceback (most recent call last):\n{''.join(frames)}{type(error).__qualname__}{message}"
