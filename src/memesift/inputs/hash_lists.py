"""Reads and writes lists of PDQ hashes, in the formats of ThreatExchange's tools.

A list is a table with a header, as `threatexchange dataset --csv` and `threatexchange api ... query` write, or else has
a hash at the start of each line. It may follow its type, as in `pdq f8f8...`, and more fields may follow it.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from io import StringIO
from itertools import chain, islice
from typing import Literal, NamedTuple

from memesift.inputs.formats.lines import as_text, lines
from memesift.inputs.places import Place, opened
from memesift.inputs.text import normalise
from memesift.schema.errors import BadInputError
from memesift.schema.meme import PDQ_BYTES

ListFormat = Literal["text", "csv"]

_HASH = re.compile(r"[0-9a-fA-F]{64}")
_LONG_NUMBER = re.compile(r"[0-9a-fA-F]{32}")
_FIELD = re.compile(r"""[^\s,;|"']+""")
_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 20  # lines
_HASH_COLUMNS = ("signal_str", "indicator", "raw_indicator", "td_raw_indicator", "pdq", "pdq_hash", "hash")
_TYPE_COLUMNS = ("signal_type", "type", "td_indicator_type")
_OPINION_COLUMNS = ("category", "status", "td_status")
_PDQ_TYPES = ("pdq", "hash_pdq")
_OTHER_TYPES = ("pdq_ocr", "vpdq", "tmk", "photo_md5", "video_md5", "url", "url_md5", "raw_text", "trend_query")
_HARMLESS = ("negative_class", "non_malicious")
_CSV_HEADER = "signal_type,signal_str,collab,category,tags\n"
_SHOWN = 70  # characters of a bad value

_Entries = Iterator[tuple[int, str | None]]  # a line's number and its hash, or None for an entry that is left out


class HashList(NamedTuple):
    hashes: bytes
    """The distinct hashes, end to end, in the file's order."""
    left_out: int
    """How many entries are signals of another type, or are marked as harmless."""


def read_hash_list(path: Place) -> HashList:
    """Reads the whole file, or raises a BadInputError that names its first bad line."""
    hashes: dict[bytes, None] = {}
    left_out = 0
    with opened(path) as file, as_text(path, file) as text:
        for number, value in _entries(path, lines(text)):
            if value is None:
                left_out += 1
            elif _HASH.fullmatch(value):
                hashes[bytes.fromhex(value)] = None
            else:
                raise BadInputError(
                    f"{path}, line {number}: {value[:_SHOWN]!r} is not a PDQ hash, which has 64 hexadecimal digits."
                )
    if not hashes:
        reason = " Its entries are of other types, or are marked as harmless." if left_out else ""
        raise BadInputError(f"{path} has no PDQ hashes.{reason}")
    return HashList(b"".join(hashes), left_out)


def hash_list_lines(hashes: bytes, name: str, form: ListFormat) -> Iterator[str]:
    """Yields a list's file. ThreatExchange's `local_file` source reads the text, and its `dataset` writes the CSV."""
    values = (hashes[start : start + PDQ_BYTES].hex() for start in range(0, len(hashes), PDQ_BYTES))
    if form == "text":
        return (f"{value}\n" for value in values)
    csv.writer(rest := StringIO(), lineterminator="\n").writerow([name, "POSITIVE_CLASS", ""])
    return chain([_CSV_HEADER], (f"pdq,{value},{rest.getvalue()}" for value in values))


def _entries(path: Place, file: Iterator[str]) -> _Entries:
    start = list(islice(file, _HEADER_WITHIN))
    if "\0" in "".join(start):
        raise BadInputError(f"{path} is not a text file. Unpack it, or save it as CSV.")
    for number, line in enumerate(start, 1):
        if _LONG_NUMBER.search(line) or len(line) > csv.field_size_limit():
            break  # only a title may come before the header
        for separator in _SEPARATORS:
            names = [_plain(name) for name in next(csv.reader([line], delimiter=separator), [])]
            if any(name in names for name in _HASH_COLUMNS):
                return _table_entries(path, chain(start[number:], file), names, separator, number)
    return _line_entries(chain(start, file))


def _line_entries(file: Iterable[str]) -> _Entries:
    for number, line in enumerate(file, 1):
        first, *others = _FIELD.findall(line) or ["#"]
        if first.lower() in _OTHER_TYPES:
            yield number, None
        elif not first.startswith("#"):
            value, *others = others if others and first.lower() in _PDQ_TYPES else [first, *others]
            # A second hash would be lost in silence, so the whole line is reported.
            yield number, line.strip() if others and _HASH.fullmatch(others[0]) else value


def _table_entries(path: Place, file: Iterable[str], names: list[str], separator: str, header_line: int) -> _Entries:
    value_at, type_at, opinion_at = (
        next((names.index(name) for name in wanted if name in names), None)
        for wanted in (_HASH_COLUMNS, _TYPE_COLUMNS, _OPINION_COLUMNS)
    )
    assert value_at is not None
    needed = 1 + max(value_at, type_at or 0, opinion_at or 0)
    reader, number = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True), header_line + 1
    try:
        for cells in reader:
            if "".join(cells).strip() and not cells[0].startswith("#"):
                if len(cells) < needed:
                    raise csv.Error(f"it has {len(cells)} cells, and the header has {len(names)}")
                kind, opinion = ("" if at is None else _plain(cells[at]) for at in (type_at, opinion_at))
                yield (
                    number,
                    cells[value_at].strip() if kind in ("", *_PDQ_TYPES) and opinion not in _HARMLESS else None,
                )
            number = header_line + reader.line_num + 1
    except csv.Error as error:
        raise BadInputError(f"{path}, line {number}: the row cannot be read ({error}).") from None


@lru_cache(64)
def _plain(name: str) -> str:
    """Returns a column's name, a type or an opinion as ThreatExchange spells it."""
    return "_".join(re.findall(r"[^\W_]+", normalise(name)))
