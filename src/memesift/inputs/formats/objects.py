"""Reads JSON objects, either one a line or all in an array."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from memesift.inputs.columns import Layout
from memesift.inputs.formats.annotations import flattened
from memesift.inputs.places import Place
from memesift.inputs.records import Record
from memesift.schema.errors import BadInputError

_ADVICE = "Save an object for each meme, one a line or all in an array."
_DATA_URL = re.compile(r"data:[^,]*;base64,")


def json_lines_records(path: Place, lines: Iterable[str], layout: Layout) -> Iterator[Record]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    first_two = list(islice(filled, 2))
    if first_two[0][1].strip() == "{":
        raise BadInputError(f"{path} spreads an object over several lines. {_ADVICE}")
    if len(first_two) == 1 and _is_a_whole_table(_line_record(*first_two[0], layout), layout):
        raise BadInputError(f"{path} is one object that holds all its memes. {_ADVICE}")
    return (_line_record(number, line, layout) for number, line in chain(first_two, filled))


def json_array_records(path: Place, text: str, layout: Layout) -> Iterator[Record]:
    """Refuses the whole file for any syntax error, as nothing shows where an array's next item starts."""
    try:
        items = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise BadInputError(f"{path}:{error.lineno}: Not valid JSON at column {error.colno}: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(items, list):
        raise BadInputError(f"{path} holds no JSON object. {_ADVICE}")
    return (_record(number, item, layout) for number, item in enumerate(items, 1))


def _line_record(number: int, line: str, layout: Layout) -> Record:
    try:
        # Files that were concatenated may each have a byte-order mark.
        return _record(number, json.loads(line.lstrip("\ufeff"), strict=False), layout)
    except (ValueError, RecursionError) as error:
        return Record(number, fault=f"The line is not valid JSON: {getattr(error, 'msg', error)}.")


def _record(number: int, item: object, layout: Layout) -> Record:
    if not isinstance(item, dict):
        return Record(number, fault="The row is not a JSON object.")
    # pandas writes a missing value as NaN, the one value unequal to itself.
    cells = {name: None if cell != cell else cell for name, cell in flattened(item, layout).items()}
    column = layout.find_columns(cells).get("img", "")
    if not (column and isinstance(url := cells[column], str) and (start := _DATA_URL.match(url))):
        return Record(number, cells)
    cells[column] = None
    try:
        picture = base64.b64decode(url[start.end() :])
    except ValueError:
        picture = b""
    if not picture:
        return Record(number, cells, "The picture's data URL is empty, or is not valid base64.")
    return Record(number, cells, picture=lambda: picture)


def _is_a_whole_table(record: Record, layout: Layout) -> bool:
    """Detects a table in one object, such as {"memes": [...]} or pandas' default {"text": {"0": ...}}."""
    roles = layout.find_columns(record.cells)
    names = [roles[role] for role in ("img", "text") if role in roles] or record.cells
    return any(isinstance(record.cells[name], list | dict) for name in names)
