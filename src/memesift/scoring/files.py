"""Scores a data file, a few rows at a time."""

import csv
import json
import logging
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from memesift.inputs.cells import as_cell as as_cell
from memesift.inputs.datafile import BadRow, Row, Rows
from memesift.scoring.progress import track
from memesift.scoring.scorer import Score, Scorer
from memesift.store.blobs import written_aside

log = logging.getLogger(__name__)

_ROWS_IN_MEMORY = 32
_CSV_COLUMNS = ("id", "score", "hateful", "decision", "source", "model_version", "warnings", "error")


class ScoredRow(NamedTuple):
    row: Row
    score: Score


def score_rows(scorer: Scorer, rows: Rows) -> Iterator[ScoredRow | BadRow]:
    """In the file's order. Each bad row is also logged."""
    checked = track(rows.checked(scorer.model.check), f"Scoring {rows.path.name}", len(rows))
    while chunk := list(islice(checked, _ROWS_IN_MEMORY)):
        scores = iter(scorer.score([row.meme for row in chunk if isinstance(row, Row)]))
        for row in chunk:
            if isinstance(row, BadRow):
                log.warning("%s", row)
            yield row if isinstance(row, BadRow) else ScoredRow(row, next(scores))


def write_verdicts(scorer: Scorer, rows: Rows, output: Path) -> int:
    """Writes a line for each row, as CSV or JSON Lines by the file's suffix. Returns how many rows were bad."""
    bad = 0
    with written_aside(output) as aside, aside.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, _CSV_COLUMNS, extrasaction="ignore") if output.suffix.lower() == ".csv" else None
        if table:
            table.writeheader()
        for fields in _as_fields(scorer, score_rows(scorer, rows)):
            bad += "error" in fields
            if table:
                table.writerow({name: as_cell(value) for name, value in fields.items()})
            else:
                file.write(json.dumps(fields) + "\n")
    return bad


def _as_fields(scorer: Scorer, results: Iterable[ScoredRow | BadRow]) -> Iterator[dict[str, Any]]:
    for result in results:
        if isinstance(result, BadRow):
            yield {"id": result.id, "error": result.error.problem().model_dump() | {"detail": str(result)}}
        else:
            yield scorer.verdict(result.row.meme, result.score).model_dump() | {"id": result.row.id}
