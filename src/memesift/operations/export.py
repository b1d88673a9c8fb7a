"""Labels, kept memes and verdicts as data files, which `train`, `data import` and `score` read."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from memesift.schema.meme import Meme
from memesift.store.blobs import written_aside
from memesift.store.home import Home

Entry = tuple[Meme, dict[str, Any]]


class Exported(NamedTuple):
    rows: int
    without_picture: int


def labels(home: Home) -> Iterator[Entry]:
    for meme, label in home.labels.standing():
        about = label.model_dump(mode="json", include={"label_id", "who", "source", "reason", "created_at"})
        yield meme, {"id": meme.key, "label": int(label.hateful)} | about


def candidates(home: Home) -> Iterator[Entry]:
    return ((meme, {"id": meme.key, "sender": sender}) for meme, sender in home.traffic.kept())


def verdicts(home: Home, version: str | None, since: datetime | None, until: datetime | None) -> Iterator[Entry]:
    for meme, verdict, sender, created_at in home.verdicts.given(version, since, until):
        # Without `hateful`, which a reader would take for a label.
        given = verdict.model_dump(exclude={"hateful", "warnings"})
        yield meme, given | {"sender": sender, "created_at": created_at.isoformat()}


def write(home: Home, entries: Iterable[Entry], path: Path) -> Exported:
    """A picture that was not kept is still named, so that its meme is not scored as a text alone."""
    folder, rows, lacking = path.with_name(f"{path.stem}-pictures"), 0, 0
    with written_aside(path) as aside, aside.open("w", encoding="utf-8") as file:
        for meme, fields in entries:
            fields["text"] = meme.text_as_sent
            if meme.picture:
                fields["img"] = f"{folder.name}/{meme.picture.digest}"
                if image := home.memes.image(meme):
                    folder.mkdir(exist_ok=True)
                    (folder / meme.picture.digest).write_bytes(image)
                else:
                    fields["picture_needed"] = True
            rows, lacking = rows + 1, lacking + ("picture_needed" in fields)
            file.write(json.dumps(fields) + "\n")
    return Exported(rows, lacking)
