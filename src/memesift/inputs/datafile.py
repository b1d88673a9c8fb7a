"""A data file's rows as memes. Every row comes out, as a `Row` or as a `BadRow` that says why not."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memesift.inputs.columns import Layout, plain
from memesift.inputs.formats import read_records
from memesift.inputs.memes import decode_meme
from memesift.inputs.pictures import read_again
from memesift.inputs.records import Record
from memesift.schema import limits
from memesift.schema.errors import BadInputError, MemesiftError, MissingPictureError, TooLargeError
from memesift.schema.meme import Meme
from memesift.schema.verdict import Submission, storable

log = logging.getLogger(__name__)

_PICTURE_FOLDERS = ("", "images", "img")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+e\+\d\d", re.IGNORECASE)
_EXACT_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Row:
    line: int
    id: str | int
    meme: Meme
    image: bytes | None
    """The picture's file, as it is on disk."""
    hateful: bool | None
    """None when labels were not asked for."""
    picture_file: Path | None
    cells: Mapping[str, object] = field(default_factory=dict, compare=False)
    """Under the file's own column names."""
    read_image: Callable[[], bytes] | None = field(default=None, compare=False)
    """Reads `image` again, from its own file or from the data file that holds it."""

    def on_disk(self) -> "Row":
        """With its picture out of memory, to be read again when it is needed."""
        if self.read_image is None or self.meme.picture is None:
            return self
        picture = read_again(self.meme.picture, self.read_image)
        return replace(self, meme=replace(self.meme, picture=picture), image=None)


@dataclass(frozen=True)
class BadRow:
    path: Path
    line: int
    id: str | int | None
    error: MemesiftError

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.error}"


class Rows:
    """The rows of one file. Pictures are decoded as the rows are iterated, so only one is in memory."""

    def __init__(self, path: Path, layout: Layout, *, labelled: bool | None) -> None:
        """With `labelled` None, labels are read if the file has any."""
        self.path = path
        self._layout = layout
        self._records = read_records(path, layout)
        self.columns = list(dict.fromkeys(name for record in self._records for name in record.cells))
        self.roles = layout.find_columns(self.columns)
        self.labelled = layout.has_labels(self._cells("label")) if labelled is None else labelled
        self._check_columns()

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[Row | BadRow]:
        return self.checked(lambda _: None)

    def checked(self, check: Callable[[Meme], object]) -> Iterator[Row | BadRow]:
        """A row is also bad if `check` raises a BadInputError for its meme."""
        return (read() for read in self.unread(check))

    def unread(self, check: Callable[[Meme], object]) -> Iterator[Callable[[], Row | BadRow]]:
        """A call for each row, which does the decoding. It may be made in another thread, or not at all."""
        return (partial(self._row, record, check) for record in self._records)

    @property
    def identity(self) -> str:
        """Equal for two readings of the same rows, with their pictures in the same place."""
        return f"{self._records.digest} {self.roles} {(self._layout.images or self.path.parent).resolve()}"

    def column(self, name: str) -> str | None:
        """The file's own spelling of a column's name."""
        return name if name in self.columns else next((c for c in self.columns if plain(c) == plain(name)), None)

    def list_columns(self) -> str:
        return f"Its columns are: {', '.join(map(repr, self.columns))}."

    def _cells(self, role: str) -> Iterator[object]:
        return (record.cells.get(self.roles[role]) for record in (self._records if role in self.roles else ()))

    def _check_columns(self) -> None:
        names, found, listing = self.columns, self.roles, self.list_columns()
        if not names:
            fault = next((f" Line {record.line}: {record.fault}" for record in self._records), "")
            raise BadInputError(f"{self.path} has no rows that can be read.{fault}")
        needed = set(self._layout.columns) - {"label"} | ({"label"} if self.labelled else set())
        if not found.keys() & {"img", "text"}:
            needed.add("text")
        for role in sorted(needed - found.keys()):
            name = self._layout.columns.get(role, role)
            raise BadInputError(f"{self.path} has no column {name!r}. {listing} Name one with --column {role}=NAME.")
        if self.labelled and self._layout.would_erase_hate(self._cells("label")):
            raise BadInputError(
                f"--positive matches no label in {self.path}, whose hateful memes would all be misread."
            )
        if set(names) - set(found.values()):
            for role in sorted({"img", "text"} - found.keys()):
                log.warning("%s is read with no %r. %s Name one with --column %s=NAME.", self.path, role, listing, role)
        if rounded := next(filter(_ROUNDED_NUMBER.fullmatch, map(str, map(_whole, self._cells("id")))), None):
            log.warning("%s has ids such as %s, which have lost digits. Keep ids as text.", self.path, rounded)

    def _row(self, record: Record, check: Callable[[Meme], object]) -> Row | BadRow:
        cells = {role: _whole(record.cells[name]) for role, name in self._layout.find_columns(record.cells).items()}
        if record.fault:
            row_id = _row_id(cells, record.line) if cells else None
            return BadRow(self.path, record.line, row_id, BadInputError(record.fault))
        row_id = _row_id(cells, record.line)
        try:
            hateful = self._layout.is_hateful(cells.get("label")) if self.labelled else None
            name, was_kept = _picture_name(cells.get("img")), not record.cells.get("picture_needed")
            path = self._find_picture(name, was_kept=was_kept) if name and not record.picture else None
            read_image = partial(read_picture_file, path) if path else record.picture
            image = read_image() if read_image else None
            meme = decode_meme(Submission.parse({"image": image, "text": cells.get("text")}), Path(name).stem or None)
            check(meme)
        except (BadInputError, TooLargeError) as error:
            return BadRow(self.path, record.line, row_id, error)
        return Row(record.line, row_id, meme, image, hateful, path, record.cells, read_image)

    def _find_picture(self, name: str, *, was_kept: bool) -> Path:
        root = self._layout.images or self.path.parent
        places = [root / folder / name for folder in _PICTURE_FOLDERS]
        if self._layout.images:  # --images may name the very folder that the paths start with
            places.append(root / Path(name).name)
        for path in places:
            try:
                if path.is_file():
                    return path
            except OSError as error:
                raise BadInputError(f"The picture {name[:80]!r} cannot be read: {error.strerror}.") from None
        if not was_kept:
            raise MissingPictureError(f"The picture was not kept, so it was not exported. Put yours at {root / name}.")
        if name.startswith(("http://", "https://")):
            raise MissingPictureError("memesift never fetches a URL. Download the picture, and give --images DIR.")
        raise MissingPictureError(f"The picture {name!r} is not in {root}. Name its folder with --images DIR.")


def read_picture_file(path: Path) -> bytes:
    """Reads just far enough for a file over the limit to be refused."""
    try:
        with path.open("rb") as file:
            return file.read(limits.PICTURE_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"The picture {path} cannot be read: {error.strerror}.") from None


def _row_id(cells: dict[str, object], line: int) -> str | int:
    """The row's own id, or else its picture's name, or else its line number."""
    for cell in (cells.get("id"), cells.get("img")):
        if cell not in (None, ""):
            return cell if isinstance(cell, int) else storable(str(cell))
    return line


def _picture_name(cell: object) -> str:
    return "" if cell is None else storable(str(cell)).strip().replace("\\", "/")


def _whole(cell: object) -> object:
    """pandas and spreadsheets turn the id 7 into 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_IN_A_FLOAT else cell
