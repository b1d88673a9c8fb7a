"""Values as CSV cells that a spreadsheet leaves alone, and such cells as values again."""

import re
from collections.abc import Mapping

MARK = {"format": "memesift-1"}
"""In each row that `as_exact_row` writes. In any other file, a leading apostrophe is part of someone's text."""

_FORMULA = re.compile(r"\s*[-+=@\uff0d\uff0b\uff1d\uff20]")  # and their full-width forms
_CONSTANT = re.compile(r"\s*(true|false|#[a-z/0_]+[!?]?)\s*", re.IGNORECASE)
_IN_A_NUMBER = re.compile(r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|[ap]m?|[etz]", re.IGNORECASE)


def as_cell(value: object) -> object:
    """Never a formula. An id such as 007 is left as it is, for the programs that join on it."""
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
    """No text becomes a formula, a number or a date, and `from_exact_row` gives each one back."""
    return {
        name: f"'{value}" if isinstance(value, str) and _would_change(value) else as_cell(value)
        for name, value in fields.items()
    } | MARK


def from_exact_row(cells: Mapping[str, object]) -> dict[str, object]:
    if not MARK.items() <= cells.items():
        return dict(cells)
    return {name: _unmarked(cell) for name, cell in cells.items()}


def _unmarked(cell: object) -> object:
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _would_change(cell[1:]) else cell


def _would_change(text: str) -> bool:
    # Some spreadsheets swallow a leading apostrophe.
    return text.startswith("'") or bool(_FORMULA.match(text) or _CONSTANT.fullmatch(text)) or _is_numeric(text)


def _is_numeric(text: str) -> bool:
    """Whether it may be read as a number, a date or a time: 007, 1e5, 50%, 3/4, May 5 or 9 pm."""
    words = re.findall(r"[^\W\d_]+", text)
    return any(map(str.isdigit, text)) and all(map(_IN_A_NUMBER.fullmatch, words))
