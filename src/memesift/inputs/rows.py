"""Turns a record into a `Row`, or into a `BadRow` with its error."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from memesift.inputs.columns import Layout, plain
from memesift.inputs.formats.annotations import label_studio_paths, name_before_upload
from memesift.inputs.memes import decode_meme
from memesift.inputs.pictures import read_again
from memesift.inputs.places import Place, RemotePath
from memesift.inputs.readings import NO_READER, MemeReader
from memesift.inputs.records import Record
from memesift.schema import limits
from memesift.schema.errors import BadInputError, MemesiftError, MissingPictureError, TooLargeError
from memesift.schema.meme import Meme
from memesift.schema.submission import Submission, storable

_PICTURE_FOLDERS = ("", "images", "img")
_EXACT_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Row:
    line: int
    id: str | int
    meme: Meme
    image: bytes | None
    """The picture's file, as it is on disk."""
    violates: bool | None
    """None when labels were not asked for."""
    picture_file: Place | None
    cells: Mapping[str, object] = field(default_factory=dict, compare=False)
    """The row's cells, under the file's own column names."""
    read_image: Callable[[], bytes] | None = field(default=None, compare=False)
    """Reads `image` again, from its own local file or from the data file that holds it."""

    def on_disk(self) -> "Row":
        """Returns the row without its picture in memory. The picture is read again when it is needed."""
        if self.read_image is None or self.image is None or self.meme.picture is None:
            return self
        read = partial(_read_unchanged, self.read_image, hashlib.sha256(self.image).digest(), self.picture_file)
        meme = replace(self.meme, picture=read_again(self.meme.picture, read))
        return replace(self, meme=meme, image=None, read_image=read)


@dataclass(frozen=True)
class BadRow:
    where: str
    line: int
    id: str | int | None
    error: MemesiftError

    def __str__(self) -> str:
        return f"{self.where}: {self.error}"


@dataclass(frozen=True)
class RowReader:
    """Turns records into rows. It never opens the data file, so it works on a machine that has only the pictures."""

    path: Place
    layout: Layout
    labelled: bool
    is_folder: bool = False
    """Whether `path` is a folder of pictures, and not a data file."""
    uploaded_twice: frozenset[str] = frozenset()
    """The original names that several Label Studio uploads share. A file of such a name is ambiguous."""

    @property
    def pictures(self) -> Place:
        return self.path if self.is_folder else self.layout.images or self.path.parent

    def where(self, line: int, row_id: str | int | None) -> str:
        """Returns the row's location, for messages."""
        return f"{self.path}/{row_id}" if self.is_folder else f"{self.path}:{line}"

    def with_absolute_paths(self) -> Self:
        """Returns a reader with absolute paths, for a process with another working directory."""
        images = self.layout.images
        return replace(
            self, path=_absolute(self.path), layout=replace(self.layout, images=images and _absolute(images))
        )

    def needs_pictures(self, records: Iterable[Record]) -> bool:
        return any(_picture_name(self._cells(record).get("img")) and not record.picture for record in records)

    def read(
        self, record: Record, check: Callable[[Meme], object], meme_reader: MemeReader = NO_READER
    ) -> Row | BadRow:
        """Decodes a record. The row is also bad if `check` raises a BadInputError for its meme."""
        if record.fault:
            return self.refuse(record, BadInputError(record.fault))
        cells = self._cells(record)
        path: Place | None
        image: bytes | None
        try:
            if self.is_folder and self.labelled and cells.get("label") is None:
                raise BadInputError("The picture is in no class folder, so it has no label.")
            if self.labelled and _is_a_judges(record):
                raise BadInputError(
                    "Its `source` is judge, so a model made its label, which cannot stand for a person's. "
                    "If a person has checked it, change its `source`."
                )
            violates = self.layout.violates(cells.get("label")) if self.labelled else None
            name, was_kept = _picture_name(cells.get("img")), not record.cells.get("picture_needed")
            if self.is_folder:
                path, image = self._picture_in_folder(str(cells["img"]))
            elif name and not record.picture:
                path, image = self._find_picture(name, was_kept=was_kept)
            else:
                path, image = None, record.picture() if record.picture else None
            sent = Submission.parse({"image": image, "text": cells.get("text"), "caption": cells.get("caption")})
            meme = meme_reader.read(decode_meme(sent, Path(name).stem or None))
            for wording in meme.wordings:
                check(wording)
        except (BadInputError, TooLargeError) as error:
            return self.refuse(record, error)
        read_image = partial(read_picture_file, path) if isinstance(path, Path) else record.picture
        return Row(record.line, _row_id(cells, record.line), meme, image, violates, path, record.cells, read_image)

    def refuse(self, record: Record, error: MemesiftError) -> BadRow:
        cells = self._cells(record)
        row_id = None if record.fault and not cells else _row_id(cells, record.line)
        return BadRow(self.where(record.line, row_id), record.line, row_id, error)

    def _cells(self, record: Record) -> dict[str, object]:
        return {
            role: restore_integer(record.cells[name]) for role, name in self.layout.find_columns(record.cells).items()
        }

    def _picture_in_folder(self, name: str) -> tuple[Place, bytes]:
        if (image := _read_if_there(path := self.path / name, name)) is None:
            raise MissingPictureError("The picture has gone, or is a link to nothing.")
        return path, image

    def _find_picture(self, name: str, *, was_kept: bool) -> tuple[Place, bytes]:
        root = self.pictures
        if isinstance(root, RemotePath):
            name = name.removeprefix(f"{root}/")
        names, original = [name, *label_studio_paths(name)], name_before_upload(name)
        if original and original not in self.uploaded_twice:
            names.append(original)
        places = [root / folder / each for each in names for folder in _PICTURE_FOLDERS]
        if self.layout.images:  # --images may name the very folder that the paths start with
            places.append(root / Path(name).name)
        for path in dict.fromkeys(places):
            if (image := _read_if_there(path, name)) is not None:
                return path, image
        if not was_kept:
            raise MissingPictureError(f"The picture was not kept, so it was not exported. Put yours at {root / name}.")
        if name.startswith(("http://", "https://")):
            raise MissingPictureError("memesift never fetches a URL. Download the picture, and give --images DIR.")
        raise MissingPictureError(f"The picture {name!r} is not in {root}. Name its folder with --images DIR.")


def _is_a_judges(record: Record) -> bool:
    return any(plain(name) == "source" and plain(str(cell)) == "judge" for name, cell in record.cells.items())


def _read_if_there(path: Place, name: str) -> bytes | None:
    if isinstance(path, RemotePath):
        return path.read_start(limits.PICTURE_BYTES + 1)
    try:
        return read_picture_file(path) if path.is_file() else None
    except OSError as error:
        raise BadInputError(f"The picture {name[:80]!r} cannot be read: {error.strerror}.") from None


def read_picture_file(path: Path) -> bytes:
    """Reads just far enough for a file over the limit to be refused."""
    try:
        with path.open("rb") as file:
            return file.read(limits.PICTURE_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"The picture {path} cannot be read: {error.strerror}.") from None


def _read_unchanged(read: Callable[[], bytes], sha256: bytes, path: Place | None) -> bytes:
    if hashlib.sha256(image := read()).digest() != sha256:
        raise BadInputError(f"The picture {path} has changed since it was read. Run the command again.")
    return image


def _absolute(place: Place) -> Place:
    return place.absolute() if isinstance(place, Path) else place


def _row_id(cells: dict[str, object], line: int) -> str | int:
    """Returns the row's own id, or else its picture's name, or else its line number."""
    for cell in (cells.get("id"), cells.get("img")):
        if cell not in (None, ""):
            return cell if isinstance(cell, int) else storable(str(cell))
    return line


def _picture_name(cell: object) -> str:
    return "" if cell is None else storable(str(cell)).strip().replace("\\", "/")


def restore_integer(cell: object) -> object:
    """Turns a float such as 7.0 back into the integer that pandas or a spreadsheet made it from."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_IN_A_FLOAT else cell
