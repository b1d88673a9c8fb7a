"""Reads the paper's data from the folders of Hateful Memes and Memotion."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Row, Rows
from memesift.inputs.formats import read_records
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Meme
from memesift.store.quarantine_copies import HiddenPictures
from memesift.training.datasets import is_barred, read_lazily

_PAPERS_SIZES = {"train": 8500, "dev_unseen": 540, "test_unseen": 2000, "picks": 328, "more_dev": 100, "pool": 6664}


@dataclass(frozen=True)
class PaperData:
    train: list[Row]
    dev_unseen: list[Row]
    test_unseen: list[Row]
    picks: list[Row]
    more_dev: list[Row]
    """The rows of dev_seen that are not in dev_unseen."""
    pool: list[Row]
    """Memotion, without the picks."""
    reviewed: list[Row] | None
    """The rows of the pool that people found hateful."""

    def departures(self) -> list[str]:
        found = [
            f"`{name}` has {size:,} usable memes, where the published sets give {papers:,}."
            for name, papers in _PAPERS_SIZES.items()
            if (size := len(getattr(self, name))) != papers
        ]
        if self.test_unseen[0].violates is None:
            found.append("test_unseen.jsonl has no labels, so there are no test figures. The CSV files can be scored.")
        if self.reviewed is None:
            return [
                *found,
                "The stage `reviewed` was not run: it needs --reviewed, as the paper does not list its 282.",
            ]
        return [*found, f"The stage `reviewed` adds your {len(self.reviewed)} reviewed memes, for the paper's 282."]


def read_data(
    hateful_memes: Path,
    memotion: Path,
    reviewed: Path | None,
    check: Callable[[Meme], object],
    quarantined: HiddenPictures,
) -> PaperData:
    names = ("train.jsonl", "dev_seen.jsonl", "dev_unseen.jsonl", "test_unseen.jsonl")
    files = [_find(hateful_memes, name) for name in names]
    files += [_find(memotion, "label_memotion.jsonl"), _find(memotion, "labels.csv", "pool.csv")]
    labelled = [True, True, True, _has_labels(files[3]), True, False]
    opened = [Rows(path, Layout(), labelled=each) for path, each in zip(files, labelled, strict=True)]
    train, dev_seen, dev_unseen, test, picks, pool = (
        [row for row in read_lazily(rows, check) if not is_barred(quarantined, rows, row)] for rows in opened
    )
    unseen, picked = {_name(row) for row in dev_unseen}, {_name(row) for row in picks}
    pool = [row for row in pool if _name(row) not in picked]
    more_dev = [row for row in dev_seen if _name(row) not in unseen]
    return PaperData(train, dev_unseen, test, picks, more_dev, pool, _confirmed(reviewed, pool) if reviewed else None)


def _find(folder: Path, *names: str) -> Path:
    if path := next((folder / name for name in names if (folder / name).is_file()), None):
        return path
    raise BadInputError(f"{folder} has no {' or '.join(names)}.")


def _has_labels(path: Path) -> bool:
    return any("label" in Layout().find_columns(record.cells) for record in read_records(path, Layout()))


def _name(row: Row) -> str:
    """Identifies a row by its picture's name, because ids are spelt differently from file to file."""
    return row.picture_file.stem if row.picture_file else row.meme.key


def _confirmed(path: Path, pool: list[Row]) -> list[Row]:
    """Returns the rows of the pool whose pictures the file names. If it has labels, only the hateful ones count."""
    layout, by_name, labelled, confirmed = Layout(), {_name(row): row for row in pool}, _has_labels(path), {}
    for record in read_records(path, layout):
        columns = layout.find_columns(record.cells)
        cells = {role: record.cells[name] for role, name in columns.items()}
        if not labelled and (unknown := [name for name in record.cells if name and name not in columns.values()]):
            raise BadInputError(
                f"If the column {unknown[0]!r} of {path} has the labels, name it `label`. If not, drop it."
            )
        name = Path(str(cells.get("img") or cells.get("id") or "").strip().replace("\\", "/")).stem
        try:
            if record.fault or name not in by_name:
                raise BadInputError(record.fault or f"{name!r} is not a picture of the pool. Name it under `img`.")
            if not labelled or _is_hateful(cells.get("label")):
                confirmed[name] = by_name[name]
        except BadInputError as error:
            raise BadInputError(f"{path}:{record.line}: {error}") from None
    if not confirmed:
        raise BadInputError(f"{path} names no hateful meme, so its stage would add nothing. Leave out --reviewed.")
    return list(confirmed.values())


def _is_hateful(label: object) -> bool:
    try:
        return Layout().violates(label)
    except BadInputError:
        raise BadInputError(f"The label must be 1 or 0, not {label or ''!r}.") from None
