"""Scores a data file, a few rows at a time."""

import csv
import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from operator import call
from pathlib import Path
from typing import Any, NamedTuple

import torch

from memesift.inputs.cells import as_cell as as_cell
from memesift.inputs.datafile import BadRow, Row, Rows
from memesift.scoring.journal import Journal
from memesift.scoring.progress import track
from memesift.scoring.scorer import Score, Scorer
from memesift.store.blobs import written_aside

log = logging.getLogger(__name__)

_AT_ONCE = {"cpu": 32, "cuda": 128}  # rows
_CSV_COLUMNS = ("id", "score", "hateful", "decision", "source", "model_version", "warnings", "error")


class ScoredRow(NamedTuple):
    row: Row
    score: Score


def score_rows(scorer: Scorer, rows: Rows, skip: int = 0) -> Iterator[ScoredRow | BadRow]:
    """In the file's order. Each bad row is also logged."""
    size = _AT_ONCE[scorer.model.engine.device.type]
    unread = track(islice(rows.unread(scorer.model.check), skip, None), f"Scoring {rows.path.name}", len(rows), skip)
    with ThreadPoolExecutor(torch.get_num_threads()) as decoders:
        coming = decoders.map(call, list(islice(unread, size)))
        while chunk := list(coming):
            coming = decoders.map(call, list(islice(unread, size)))  # decoded while this one is scored
            scores = iter(scorer.score([row.meme for row in chunk if isinstance(row, Row)]))
            for row in chunk:
                if isinstance(row, BadRow):
                    log.warning("%s", row)
                yield row if isinstance(row, BadRow) else ScoredRow(row, next(scores))


def write_verdicts(scorer: Scorer, rows: Rows, output: Path, model: str) -> int:
    """Writes a line for each row, as CSV or JSON Lines by the file's suffix. Returns how many rows were bad.

    After a kill, a call with the same rows, `model` and settings goes on from where the last stopped.
    """
    run = f"{rows.identity} {model} {scorer.model.engine.precision} {scorer.thresholds} {scorer.review_no_text}"
    with Journal.beside(output, hashlib.sha256(os.fsencode(run)).hexdigest()) as journal:
        earlier = enumerate(zip(journal, rows.unread(scorer.model.check), strict=False))
        mended = (number for number, (fields, read) in earlier if "error" in fields and isinstance(read(), Row))
        journal.keep(next(mended, None))
        if journal.rows:
            log.info("Resuming after row %d of %d. To start afresh, delete %s.", journal.rows, len(rows), journal.path)
        for fields in _as_fields(scorer, score_rows(scorer, rows, skip=journal.rows)):
            journal.add(fields)
        return _write(journal, output)


def _write(verdicts: Iterable[dict[str, Any]], output: Path) -> int:
    bad = 0
    with written_aside(output) as aside, aside.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, _CSV_COLUMNS, extrasaction="ignore") if output.suffix.lower() == ".csv" else None
        if table:
            table.writeheader()
        for fields in verdicts:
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
