"""Exports labels, kept memes and verdicts as data files, which `train`, `data import` and `score` read."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any, NamedTuple

from memesift.home import Home
from memesift.inputs.cells import MARK, as_exact_row
from memesift.schema.meme import Meme
from memesift.schema.words import words_of
from memesift.store.blobs import make_private
from memesift.store.scratch import scratch_folder

Fields = dict[str, Any]
Entry = tuple[Meme, Fields]


class Exported(NamedTuple):
    rows: int
    without_picture: int


def labels(home: Home) -> Iterator[Entry]:
    for meme, label, _ in home.labels.standing():
        about = label.model_dump(mode="json", include={"label_id", "who", "source", "reason", "created_at"})
        yield meme, {"id": meme.key, "label": int(label.violates)} | about


def candidates(home: Home) -> Iterator[Entry]:
    return ((meme, {"id": meme.key, "sender": sender}) for meme, sender in home.traffic.kept())


def verdicts(home: Home, version: str | None, since: datetime | None, until: datetime | None) -> Iterator[Entry]:
    for meme, verdict, sender, created_at in home.verdicts.given(version, since, until):
        # Without `hateful`, which a reader would take for a label.
        given = verdict.model_dump(exclude={"hateful", "warnings", "policies"})
        yield meme, given | {"label_id": verdict.label_id, "sender": sender, "created_at": created_at.isoformat()}


def write(home: Home, entries: Iterable[Entry], path: Path) -> Exported:
    """Writes CSV or JSON Lines, according to the suffix, in a file that only its owner can read.

    Deletes any picture of an earlier export that has since been put in quarantine.
    """
    folder, counts = path.with_name(f"{path.stem}-pictures"), Counter[str]()

    def as_row(meme: Meme, fields: Fields) -> Fields:
        row = fields | dict(words_of(meme)) | _picture(home, meme, folder)
        counts.update(rows=1, without_picture=int("picture_needed" in row))
        return row

    make_private(folder)
    with scratch_folder(path.parent, home.settings.home) as scratch:
        (written := scratch / path.name).touch(0o600)
        write_rows = _write_csv if path.suffix.lower() == ".csv" else _write_json_lines
        write_rows(starmap(as_row, entries), written)
        written.replace(path)
    for earlier in folder.glob("*"):
        if home.quarantines.has_file(earlier.name):
            earlier.unlink()
    return Exported(counts["rows"], counts["without_picture"])


def _picture(home: Home, meme: Meme, folder: Path) -> Fields:
    """Copies the meme's picture. One that was not kept is still named, so its meme is not scored as text alone."""
    if meme.picture is None:
        return {"img": None}
    named: Fields = {"img": f"{folder.name}/{meme.picture.digest}"}
    if (image := home.memes.image(meme)) is None:
        return named | {"picture_needed": True}
    folder.mkdir(0o700, exist_ok=True)
    (file := folder / meme.picture.digest).touch(0o600)
    file.write_bytes(image)
    return named


def _write_csv(rows: Iterator[Fields], path: Path) -> None:
    first = list(islice(rows, 1))
    names = dict.fromkeys([*(first[0] if first else ["id", "text", "img"]), "picture_needed", *MARK])
    # Excel takes a file for UTF-8 only by its byte-order mark. Quotes keep a text whole where `;` also separates cells.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.DictWriter(file, list(names), quoting=csv.QUOTE_NONNUMERIC)
        table.writeheader()
        table.writerows(map(as_exact_row, chain(first, rows)))


def _write_json_lines(rows: Iterator[Fields], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
