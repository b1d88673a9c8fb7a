"""Exports labels, judgements, kept memes and verdicts as data files, which `train`, `data import` and `score` read."""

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
from memesift.judge.kept_answers import kept_answers
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Meme
from memesift.schema.policy import HATE
from memesift.schema.words import words_of
from memesift.store.blobs import make_private
from memesift.store.memes import Memes
from memesift.store.scratch import scratch_folder

Fields = dict[str, Any]
Entry = tuple[Meme, Fields]

_SAID = {"probability", "reason", "answered_at"}


class Exported(NamedTuple):
    rows: int
    without_picture: int


def labels(home: Home, policy: str) -> Iterator[Entry]:
    for meme, label, _ in home.labels.standing(policy):
        about = label.model_dump(
            mode="json", include={"policy", "revision", "label_id", "who", "source", "reason", "created_at"}
        )
        yield meme, {"id": meme.key, "label": int(label.violates)} | about


def judgements(home: Home, policy: str) -> Iterator[Entry]:
    """Returns the judge's answers about the kept memes that no person has labelled."""
    if not (model := home.settings.judge_model):
        raise BadInputError("There is no judge whose answers to export. Set judge_model.")
    about = {"policy": policy, "who": model, "source": "judge"}
    return (
        (meme, {"id": meme.key, "label": int(said.violates)} | about | said.model_dump(mode="json", include=_SAID))
        for meme, said, _ in kept_answers(home.engine, home.memes, model, home.policies.get(policy))
    )


def candidates(home: Home) -> Iterator[Entry]:
    return ((meme, {"id": meme.key, "sender": sender}) for meme, sender in home.traffic.kept())


def verdicts(
    home: Home, policy: str, version: str | None, since: datetime | None, until: datetime | None, *, flat: bool
) -> Iterator[Entry]:
    """Yields a period's verdicts, or only those that `version` scored under `policy`.

    With `flat`, every row has two columns for each policy that was ever enabled. Otherwise it has the map `policies`.
    """
    names = [each.name for each in home.policies.all() if each.enabled or each.disabled_at]
    indexed = version if policy == HATE else None
    for meme, verdict, sender, created_at, country, full_scores in home.verdicts.given(indexed, since, until):
        if version and not (policy in verdict.policies and verdict.policies[policy].model_version == version):
            continue
        # Without `hateful`, which a reader would take for a label.
        given = verdict.model_dump(exclude={"hateful", "warnings", "policies"})
        policies = {name: each.model_dump() for name, each in verdict.policies.items()}
        for name, score in full_scores.items():
            policies[name]["full_score"] = score
        given |= _as_columns(policies, names) if flat else {"policies": policies}
        given |= {"label_id": verdict.label_id, "sender": sender, "country": country}
        yield meme, given | {"created_at": created_at.isoformat()}


def _as_columns(policies: dict[str, Fields], names: Iterable[str]) -> Fields:
    return {f"{name}.{field}": policies.get(name, {}).get(field) for name in names for field in ("score", "decision")}


def is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def write(home: Home, entries: Iterable[Entry], path: Path) -> Exported:
    """Writes CSV or JSON Lines, according to the suffix, in a file that only its owner can read.

    Deletes any picture of an earlier export that has since been put in quarantine.
    """
    folder, counts = path.with_name(f"{path.stem}-pictures"), Counter[str]()

    def as_row(meme: Meme, fields: Fields) -> Fields:
        row = fields | dict(words_of(meme)) | _picture(home.memes, meme, folder)
        counts.update(rows=1, without_picture=int("picture_needed" in row))
        return row

    make_private(folder)
    with scratch_folder(path.parent, home.settings.home) as scratch:
        (written := scratch / path.name).touch(0o600)
        write_rows = _write_csv if is_csv(path) else _write_json_lines
        write_rows(starmap(as_row, entries), written)
        written.replace(path)
    for earlier in folder.glob("*"):
        if home.quarantines.has_file(earlier.name):
            earlier.unlink()
    return Exported(counts["rows"], counts["without_picture"])


def _picture(memes: Memes, meme: Meme, folder: Path) -> Fields:
    """Copies the meme's picture. One that was not kept is still named, so its meme is not scored as text alone."""
    if meme.picture is None:
        return {"img": None}
    named: Fields = {"img": f"{folder.name}/{meme.picture.digest}"}
    if (image := memes.image(meme)) is None:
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
