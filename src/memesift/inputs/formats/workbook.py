"""Reads xlsx. A spreadsheet turns typed text into numbers, dates and formulas, which is undone where possible."""

import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from itertools import islice
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from memesift.inputs.cells import from_exact_row
from memesift.inputs.columns import Layout
from memesift.inputs.formats.header import HEADER_WITHIN, Header, check_distinct, find_header, no_header
from memesift.inputs.places import Place
from memesift.inputs.records import Record
from memesift.schema.errors import BadInputError

log = logging.getLogger(__name__)

_AS_IT_IS = re.compile(r"General|@|0", re.IGNORECASE)
_DIGITS = re.compile(r"(?P<whole>0+)(\.(?P<decimals>0+))?(?P<percent>%?)")


class _Cell(NamedTuple):
    value: str | int | float | None = None
    problem: str | None = None
    """Describes the cell's content if the text that was typed cannot be recovered from it."""


_Row = tuple[int, list[_Cell]]


def workbook_records(path: Place, file: IO[bytes], layout: Layout) -> Iterator[Record]:
    book = _Workbook(path, file)
    sheet, header = _choose_sheet(path, book, layout)
    check_distinct(path, header.names, layout)
    if book.has_pictures:
        log.warning("The pictures inside %s are not read. A row names its picture's file in the column img.", path)
    scored = [header.names.index(header.roles[role]) for role in ("img", "text") if role in header.roles]
    for number, row in book.rows(sheet):
        cells = row + [_Cell()] * (len(header.names) - len(row))
        if number <= header.position or header.is_repeated_by([cell.value for cell in cells]):
            continue
        faults = (
            f"Cell {get_column_letter(at + 1)}{number} holds {cells[at].problem}. Format it as text, and type it again."
            for at in scored
            if cells[at].problem
        )
        named = {name: cell.value for name, cell in zip(header.names, cells, strict=False)}
        yield Record(number, from_exact_row(named), next(faults, None))


def _choose_sheet(path: Place, book: "_Workbook", layout: Layout) -> tuple[str, Header[int]]:
    """Returns the one sheet of memes. A sheet of notes with a cell that says "text" is not mistaken for it."""
    found = {}
    for sheet in book.sheets:
        first_rows = islice(book.rows(sheet), HEADER_WITHIN)
        if header := find_header(((number, _names(row)) for number, row in first_rows), layout):
            found[sheet] = header
    if not found:
        raise no_header(path)
    likely = [sheet for sheet, header in found.items() if len(header.roles) > 1] or list(found)
    if len(likely) > 1:
        raise BadInputError(
            f"{path} has memes on several sheets: {', '.join(map(repr, likely))}. "
            "Hide all but one, or save each as a file of its own."
        )
    if len(book.sheets) > 1:
        log.info("%s: reading the sheet %r.", path, likely[0])
    return likely[0], found[likely[0]]


def _names(row: Sequence[_Cell]) -> list[str]:
    return ["" if cell.value is None else str(cell.value) for cell in row]


class _Workbook:
    """openpyxl gives a cell's formula or its result, never both, so the file is opened once for each."""

    def __init__(self, path: Place, file: IO[bytes]) -> None:
        self._path = path
        try:
            with ZipFile(file) as parts, warnings.catch_warnings(action="ignore"):  # of styles that it passes over
                self._results, self._formulas = (
                    load_workbook(file, read_only=True, data_only=each, keep_links=False) for each in (True, False)
                )
                self.has_pictures = any(name.startswith("xl/media/") for name in parts.namelist())
                self._never_calculated = b'fullCalcOnLoad="1"' in parts.read("xl/workbook.xml")
        except Exception as error:  # openpyxl raises many kinds on damaged data
            raise self._unreadable(error) from None
        self.sheets = [sheet.title for sheet in self._results.worksheets if sheet.sheet_state == "visible"]

    def rows(self, sheet: str) -> Iterator[_Row]:
        """Yields the rows that are not blank, with their numbers."""
        both = zip(_all_rows(self._results[sheet]), _all_rows(self._formulas[sheet]), strict=True)
        try:
            for number, (results, formulas) in enumerate(both, 1):
                row = [self._cell(result, formula) for result, formula in zip(results, formulas, strict=True)]
                if any(cell.problem for cell in row) or "".join(_names(row)).strip():
                    yield number, row
        except Exception as error:
            raise self._unreadable(error) from None

    def _cell(self, result: Any, formula: Any) -> _Cell:
        # A program that writes a formula leaves its result out, or puts 0 there.
        placeholders = (None, 0) if self._never_calculated else (None,)
        if formula.data_type == "f" and result.data_type == "n" and result.value in placeholders:
            return _Cell(None, "a formula that no spreadsheet has worked out")
        match result.value:
            case None:
                return _Cell()
            case str() if result.data_type == "e":
                return _Cell(None, f"the error {result.value}")
            case str():
                return _Cell(unescape(result.value))
            case bool():
                return _Cell(str(result.value).upper())
            case date() | time() | timedelta():
                return _Cell(str(result.value).removesuffix(" 00:00:00"), "a date or a time")
        return _number(result.value, result.number_format)

    def _unreadable(self, error: Exception) -> BadInputError:
        return BadInputError(f"{self._path} is not an xlsx workbook, or is damaged ({error}). Save it as xlsx or CSV.")


def _all_rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state a wrong size, and openpyxl would stop there
    rows: Iterator[Any] = sheet.iter_rows()
    return rows


def _number(value: float, form: str) -> _Cell:
    """Formats a number as the sheet shows it: 1234 in the format 00000 is 01234, and 1 in the format 0% is 100%."""
    if _AS_IT_IS.fullmatch(form):
        return _Cell(value)
    if not (digits := _DIGITS.fullmatch(form)):
        return _Cell(value, f"a number in the format {form}")
    places = len(digits["decimals"] or "")
    shown = f"{value:.{places}{digits['percent'] or 'f'}}"
    return _Cell(shown.zfill(len(form)) if len(digits["whole"]) > 1 else shown)
