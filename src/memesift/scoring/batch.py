"""Scores a data file into a file of verdicts, with either engine, and resumes after a kill."""

import hashlib
import logging
import os
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Protocol

from memesift.inputs.datafile import Rows
from memesift.inputs.places import Place
from memesift.inputs.records import Record
from memesift.inputs.rows import BadRow, RowReader
from memesift.schema.errors import UnscorableError
from memesift.scoring.journal import Fields, Journal
from memesift.scoring.outputs import write_output
from memesift.scoring.progress import track

log = logging.getLogger(__name__)


class BatchEngine(Protocol):
    @property
    def terms(self) -> str:
        """A description of everything that affects a verdict, besides the row and the version."""

    def verdicts(self, reader: RowReader, records: Iterable[Record]) -> Generator[Fields, None, None]:
        """Yields a verdict or an error for each record, in order."""

    def usable(self, reader: RowReader, records: Iterable[Record]) -> Generator[Record, None, None]:
        """Yields the records that are not bad rows, in order, without scoring them."""


def write_verdicts(engine: BatchEngine, rows: Rows[Place], output: Place, model: str, journals: Path) -> int:
    """Writes a verdict or an error for each row. Returns how many rows were bad.

    After a kill, a call with the same rows, `model` and settings goes on from where the last stopped.
    The journal of an output on S3 is kept in `journals`.
    """
    run = hashlib.sha256(os.fsencode(f"{rows.identity} {model} {engine.terms}")).hexdigest()
    with Journal.of(output, run, journals) as journal:
        journal.keep(_first_fixed_row(engine, rows, journal))
        if done := journal.rows:
            log.info("Resuming after row %d of %d. To start afresh, delete %s.", done, len(rows), journal.path)
        bad = sum("error" in fields for fields in journal)
        with closing(engine.verdicts(rows.reader, islice(rows.records, done, None))) as verdicts:
            for fields in track(verdicts, f"Scoring {rows.path.name}", len(rows), done):
                if "error" in fields:
                    bad += 1
                    log.warning("%s", fields["error"]["detail"])
                journal.add(fields)
        write_output(journal, output)
        return bad


def error_fields(row: BadRow) -> Fields:
    return {"id": row.id, "error": row.error.problem().model_dump() | {"detail": str(row)}}


def _first_fixed_row(engine: BatchEngine, rows: Rows[Place], journal: Journal) -> int | None:
    """Returns the index of the first bad row that is now good. A row that killed its workers is not tried again."""
    earlier = zip(journal, rows.records, strict=False)
    bad = (
        record for fields, record in earlier if "error" in fields and fields["error"]["code"] != UnscorableError.code
    )
    with closing(engine.usable(rows.reader, bad)) as fixed:
        first = next(fixed, None)
    return next(at for at, record in enumerate(rows.records) if record.line == first.line) if first else None
