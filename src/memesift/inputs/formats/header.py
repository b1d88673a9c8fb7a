"""Finds the header row of a table. A title and notes may stand above it."""

from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from memesift.inputs.columns import USUAL_NAMES, Layout, plain
from memesift.inputs.places import Place
from memesift.schema.errors import BadInputError

T = TypeVar("T")

HEADER_WITHIN = 50  # rows that are not blank
_SURELY_A_HEADER = 3  # roles that it names


class Header(NamedTuple, Generic[T]):
    position: T
    names: Sequence[str]
    roles: dict[str, str]

    def is_repeated_by(self, cells: Sequence[object]) -> bool:
        """Returns whether a row repeats the header, as in joined files. With one role, such a row may be data."""
        return len(self.roles) > 1 and all(
            str(cell or "").lstrip("\ufeff").strip('" ') == name.strip()
            for cell, name in zip(cells, self.names, strict=False)
        )


def find_header(rows: Iterable[tuple[T, Sequence[str]]], layout: Layout) -> Header[T] | None:
    """Returns the first of the rows that name the most roles. One of the roles must be the text or the picture."""
    best = None
    for position, names in rows:
        roles = layout.find_columns(names)
        if roles.keys() & {"img", "text"} and (best is None or len(roles) > len(best.roles)):
            best = Header(position, names, roles)
            if len(roles) >= _SURELY_A_HEADER:  # a line of someone's text, further down, must not take its place
                break
    return best


def no_header(path: Place) -> BadInputError:
    return BadInputError(
        f"{path} has no header with a text or picture column. Name the columns {', '.join(USUAL_NAMES)}, "
        "or say which is which with --column text=NAME and --column img=NAME."
    )


def check_distinct(path: Place, names: Sequence[str], layout: Layout) -> None:
    for name in layout.find_columns(names).values():
        if [plain(other) for other in names].count(plain(name)) > 1:
            raise BadInputError(f"{path} has more than one column named {name!r}. Rename or remove the others.")
