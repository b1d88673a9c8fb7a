"""What is wrong with a set of data files, found before any training and with no model."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from pydantic import BaseModel, Field

from memesift.inputs.datafile import BadRow, Rows
from memesift.inputs.text import normalise
from memesift.matching.overlap import Overlap, count_shared, find_overlap, mixed
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Meme
from memesift.schema.verdict import storable
from memesift.scoring.progress import track

_MOST_SPLITS = 20


class Fault(BaseModel):
    file: str
    line: int
    id: str | int | None
    code: str
    detail: str
    where: str = Field(exclude=True)


class Place(BaseModel):
    file: str
    line: int
    id: str | int
    split: str
    hateful: bool | None
    where: str = Field(exclude=True)


class Balance(BaseModel):
    split: str
    memes: int
    hateful: int
    not_hateful: int
    unlabelled: int
    text_only: int
    picture_only: int


class Leak(BaseModel):
    split: str
    other: str
    copies: int
    """The memes of `split` that have a copy in `other`."""
    same_memes: int
    """Those of them whose words are the same too."""


class Checked(BaseModel):
    rows: int
    splits: list[Balance]
    missing_pictures: list[Fault]
    bad_rows: list[Fault]
    """For any other cause."""
    leaks: list[Leak]
    copies_across_splits: list[list[Place]]
    conflicting_labels: list[list[Place]]
    repeated_rows: int

    @property
    def is_clean(self) -> bool:
        return not (self.missing_pictures or self.bad_rows or self.copies_across_splits or self.conflicting_labels)


class _Usable(NamedTuple):
    place: Place
    meme: Meme


def check_files(files: Sequence[Rows], split_column: str | None) -> Checked:
    """Each file is a split, unless `split_column` parts it. A lone file is parted by its `split`, if it has one."""
    if split_column and not any(rows.column(split_column) for rows in files):
        raise BadInputError(f"{files[0].path} has no column {split_column!r} for --split. {files[0].list_columns()}")
    split_column = split_column or ("split" if len(files) == 1 else None)
    usable: list[_Usable] = []
    faults: list[Fault] = []
    for rows in files:
        file, column = storable(str(rows.path)), rows.column(split_column) if split_column else None
        for row in track(rows, f"Reading {rows.path.name}", len(rows)):
            where = storable(rows.reader.where(row.line, row.id))
            if isinstance(row, BadRow):
                code, detail = row.error.code, storable(str(row.error))
                faults.append(Fault(file=file, line=row.line, id=row.id, code=code, detail=detail, where=where))
            else:
                split = _split(None if column is None else row.cells.get(column)) or file
                place = Place(file=file, line=row.line, id=row.id, split=split, hateful=row.hateful, where=where)
                usable.append(_Usable(place, row.on_disk().meme))

    places = [each.place for each in usable]
    splits = [place.split for place in places]
    names = list(dict.fromkeys(splits))
    if len(names) > _MOST_SPLITS + len(files):
        raise BadInputError(f"The column {split_column!r} has {len(names)} values. Name the splits' one with --split.")
    overlap = find_overlap([each.meme for each in usable])
    across = Overlap(mixed(overlap.copies, splits), mixed(overlap.repeats, splits))
    conflicts = mixed(overlap.repeats, [place.hateful for place in places])
    return Checked(
        rows=sum(map(len, files)),
        splits=[_balance(name, [each for each in usable if each.place.split == name]) for name in names],
        missing_pictures=[fault for fault in faults if fault.code == "missing_picture"],
        bad_rows=[fault for fault in faults if fault.code != "missing_picture"],
        leaks=_leaks(across, splits),
        copies_across_splits=[[places[at] for at in group] for group in across.copies],
        conflicting_labels=[[places[at] for at in group] for group in conflicts],
        repeated_rows=sum(len(group) - 1 for group in overlap.repeats),
    )


def _split(cell: object) -> str:
    return "" if cell is None else normalise(storable(str(cell)))


def _balance(split: str, usable: Sequence[_Usable]) -> Balance:
    labels = [each.place.hateful for each in usable]
    return Balance(
        split=split,
        memes=len(usable),
        hateful=labels.count(True),
        not_hateful=labels.count(False),
        unlabelled=labels.count(None),
        text_only=sum(each.meme.picture is None for each in usable),
        picture_only=sum(not each.meme.typed for each in usable),
    )


def _leaks(across: Overlap, splits: list[str]) -> list[Leak]:
    """Counted in the smaller split of each pair, which is the one that a model is judged on."""
    leaks = []
    for other, split in combinations(sorted(dict.fromkeys(splits), key=splits.count, reverse=True), 2):
        copies, same_memes = (count_shared(groups, splits, split, other) for groups in across)
        if copies:
            leaks.append(Leak(split=split, other=other, copies=copies, same_memes=same_memes))
    return leaks
