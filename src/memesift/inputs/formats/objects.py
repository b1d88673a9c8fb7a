"""JSON objects, one a line or all in an array."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice, starmap

from memesift.inputs.columns import Layout
from memesift.inputs.places import Place
from memesift.inputs.records import Record
from memesift.schema.errors import BadInputError

_ADVICE = "Save an object for each meme, one a line or all in an array."


def json_lines_records(path: Place, lines: Iterable[str], layout: Layout) -> Iterator[Record]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    first_two = list(islice(filled, 2))
    if first_two[0][1].strip() == "{":
        raise BadInputError(f"{path} spreads an object over several lines. {_ADVICE}")
    if len(first_two) == 1 and _is_a_whole_table(_line_record(*first_two[0]), layout):
        raise BadInputError(f"{path} is one object that holds all its memes. {_ADVICE}")
    return starmap(_line_record, chain(first_two, filled))


def json_array_records(path: Place, text: str) -> Iterator[Record]:
    """After a fault in an array, nothing says where its next item starts. So the whole file is refused."""
    try:
        items = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise BadInputError(f"{path}:{error.lineno}: Not valid JSON at column {error.colno}: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(items, list):
        raise BadInputError(f"{path} holds no JSON object. {_ADVICE}")
    return (_record(number, item) for number, item in enumerate(items, 1))


def _line_record(number: int, line: str) -> Record:
    try:
        # Files that were joined have the start of each, byte-order mark and all.
        return _record(number, json.loads(line.lstrip("\ufeff"), strict=False))
    except (ValueError, RecursionError) as error:
        return Record(number, fault=f"The line is not valid JSON: {getattr(error, 'msg', error)}.")


def _record(number: int, item: object) -> Record:
    if not isinstance(item, dict):
        return Record(number, fault="The row is not a JSON object.")
    # pandas writes a missing value as NaN, the one value unequal to itself.
    return Record(number, {name: None if cell != cell else cell for name, cell in item.items()})


def _is_a_whole_table(record: Record, layout: Layout) -> bool:
    """As in {"memes": [...]}, or the {"text": {"0": ...}} that pandas writes unless told otherwise."""
    roles = layout.find_columns(record.cells)
    names = [roles[role] for role in ("img", "text") if role in roles] or record.cells
    return any(isinstance(record.cells[name], list | dict) for name in names)
