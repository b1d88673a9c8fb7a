"""Finds problems in a set of data files, before any training and with no model."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from pydantic import BaseModel, Field

from memesift.inputs.datafile import BadRow, Rows
from memesift.inputs.text import normalise
from memesift.matching.overlap import Overlap, count_shared, find_overlap, mixed
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Meme
from memesift.schema.submission import storable
from memesift.scoring.progress import track

_MAX_SPLITS = 20


class Fault(BaseModel):
    file: str
    line: int
    id: str | int | None
    code: str
    detail: str
    where: str = Field(exclude=True)


class Location(BaseModel):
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
    """How many memes of `split` have a copy in `other`."""
    same_memes: int
    """How many of those have the same words too."""


class CheckResult(BaseModel):
    rows: int
    splits: list[Balance]
    missing_pictures: list[Fault]
    bad_rows: list[Fault]
    """The rows that are bad for any cause but a missing picture."""
    leaks: list[Leak]
    copies_across_splits: list[list[Location]]
    conflicting_labels: list[list[Location]]
    repeated_rows: int

    @property
    def is_clean(self) -> bool:
        return not (self.missing_pictures or self.bad_rows or self.copies_across_splits or self.conflicting_labels)


class _Usable(NamedTuple):
    location: Location
    meme: Meme


def check_files(files: Sequence[Rows], split_column: str | None) -> CheckResult:
    """Each file is a split, unless `split_column` divides it. A single file is divided by any `split` column."""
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
                location = Location(file=file, line=row.line, id=row.id, split=split, hateful=row.violates, where=where)
                usable.append(_Usable(location, row.on_disk().meme))

    locations = [each.location for each in usable]
    splits = [location.split for location in locations]
    names = list(dict.fromkeys(splits))
    if len(names) > _MAX_SPLITS + len(files):
        raise BadInputError(f"The column {split_column!r} has {len(names)} values. Name the splits' one with --split.")
    overlap = find_overlap([each.meme for each in usable])
    across = Overlap(mixed(overlap.copies, splits), mixed(overlap.repeats, splits))
    conflicts = mixed(overlap.repeats, [location.hateful for location in locations])
    return CheckResult(
        rows=sum(map(len, files)),
        splits=[_balance(name, [each for each in usable if each.location.split == name]) for name in names],
        missing_pictures=[fault for fault in faults if fault.code == "missing_picture"],
        bad_rows=[fault for fault in faults if fault.code != "missing_picture"],
        leaks=_leaks(across, splits),
        copies_across_splits=[[locations[at] for at in group] for group in across.copies],
        conflicting_labels=[[locations[at] for at in group] for group in conflicts],
        repeated_rows=sum(len(group) - 1 for group in overlap.repeats),
    )


def _split(cell: object) -> str:
    return "" if cell is None else normalise(storable(str(cell)))


def _balance(split: str, usable: Sequence[_Usable]) -> Balance:
    labels = [each.location.hateful for each in usable]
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
    """Counts leaked memes in the smaller split of each pair, which is the one that a model is evaluated on."""
    leaks = []
    for other, split in combinations(sorted(dict.fromkeys(splits), key=splits.count, reverse=True), 2):
        copies, same_memes = (count_shared(groups, splits, split, other) for groups in across)
        if copies:
            leaks.append(Leak(split=split, other=other, copies=copies, same_memes=same_memes))
    return leaks
