"""Escapes values as CSV cells that a spreadsheet will not change, and unescapes them."""

import re
from collections.abc import Mapping

MARK = {"format": "memesift-1"}
"""Marks each row that `as_exact_row` writes. In a row without it, a leading apostrophe is part of the text."""

_FORMULA = re.compile(r"\s*[-+=@\uff0d\uff0b\uff1d\uff20]")  # and their full-width forms
_CONSTANT = re.compile(r"\s*(true|false|#[a-z/0_]+[!?]?)\s*", re.IGNORECASE)
_IN_A_NUMBER = re.compile(r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|[ap]m?|[etz]", re.IGNORECASE)


def as_cell(value: object) -> object:
    """Returns a cell that is never a formula. An id such as 007 is not escaped, as programs join on it."""
    match value:
        case bool():
            return str(value).lower()
        case list():
            return " ".join(value)
        case {"code": code, "detail": detail}:
            return f"{code}: {detail}"
        case str() if _FORMULA.match(value):
            return f"'{value}"
    return value


def as_exact_row(fields: Mapping[str, object]) -> dict[str, object]:
    """Escapes each text that would be read as a formula, a number or a date. `from_exact_row` undoes it."""
    return {
        name: f"'{value}" if isinstance(value, str) and _needs_escaping(value) else as_cell(value)
        for name, value in fields.items()
    } | MARK


def from_exact_row(cells: Mapping[str, object]) -> dict[str, object]:
    if not MARK.items() <= cells.items():
        return dict(cells)
    return {name: _unescaped(cell) for name, cell in cells.items()}


def _unescaped(cell: object) -> object:
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _needs_escaping(cell[1:]) else cell


def _needs_escaping(text: str) -> bool:
    # Some spreadsheets swallow a leading apostrophe.
    return text.startswith("'") or bool(_FORMULA.match(text) or _CONSTANT.fullmatch(text)) or _is_numeric(text)


def _is_numeric(text: str) -> bool:
    """Returns whether the text may be read as a number, a date or a time: 007, 1e5, 50%, 3/4, May 5 or 9 pm."""
    words = re.findall(r"[^\W\d_]+", text)
    return any(map(str.isdigit, text)) and all(map(_IN_A_NUMBER.fullmatch, words))
