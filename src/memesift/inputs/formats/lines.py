"""Reads a text file's lines. UTF-8 is streamed, so a file of any size takes little memory."""

import logging
from collections.abc import Iterator
from functools import partial
from io import BytesIO, TextIOWrapper
from typing import IO

from bs4 import UnicodeDammit

from memesift.inputs.places import Place

log = logging.getLogger(__name__)

_AT_ONCE = 1 << 16  # characters


def as_text(path: Place, file: IO[bytes]) -> IO[str]:
    """Decodes the file. Lines end at LF or, if the file has none, at CR."""
    text, has_lf = TextIOWrapper(file, "utf-8-sig", newline=""), False
    try:
        for piece in pieces(text):
            has_lf = has_lf or "\n" in piece
    except UnicodeDecodeError:
        text.detach().seek(0)
        whole = _decode(path, file.read())
        text, has_lf = TextIOWrapper(BytesIO(whole.encode(errors="replace")), "utf-8"), "\n" in whole
    text.seek(0)
    text.reconfigure(newline="\n" if has_lf else "\r")
    return text


def _decode(path: Place, content: bytes) -> str:
    # In a fixed order, after any byte-order mark. A statistical guess takes some valid UTF-8 for Windows-1252.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    if text.original_encoding and not text.original_encoding.startswith("utf"):
        log.warning("%s is not valid UTF-8, so it is read as %s.", path, text.original_encoding)
    return text.unicode_markup or ""


def pieces(text: IO[str]) -> Iterator[str]:
    return iter(partial(text.read, _AT_ONCE), "")


def lines(text: IO[str]) -> Iterator[str]:
    """Yields the lines, each ending in LF. A bare CR inside a line becomes a space."""
    return (line.removesuffix("\n").removesuffix("\r").replace("\r", " ") + "\n" for line in text)
