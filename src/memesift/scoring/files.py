"""Scores a data file's rows in this process, a few at a time."""

import logging
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import torch

from memesift.inputs import remote
from memesift.inputs.datafile import Rows
from memesift.inputs.places import RemotePath
from memesift.inputs.records import Record
from memesift.inputs.rows import BadRow, Row, RowReader
from memesift.schema.meme import Meme
from memesift.scoring.batch import error_fields
from memesift.scoring.early_exit import score_as_served
from memesift.scoring.journal import Fields
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.progress import track
from memesift.scoring.scorer import Score, Scorer

log = logging.getLogger(__name__)

_CHUNK_ROWS = {"cpu": 32, "cuda": 128}  # rows


class ScoredRow(NamedTuple):
    row: Row
    score: Score


def score_rows(scorer: Scorer, rows: Rows) -> Iterator[ScoredRow | BadRow]:
    """Yields the rows with their scores, in the file's order. Each bad row is also logged."""
    for result in track(_scored(scorer, rows.reader, rows.records), f"Scoring {rows.path.name}", len(rows)):
        if isinstance(result, BadRow):
            log.warning("%s", result)
        yield result


@dataclass(frozen=True)
class OneProcess:
    """The default `BatchEngine`, and what each Dask worker runs."""

    policies: PolicySet

    @property
    def terms(self) -> str:
        hate, available = self.policies.hate, self.policies.available
        precisions = ",".join(dict.fromkeys(each.model.engine.precision for each in (hate, *available.values())))
        thresholds = {name: (each.thresholds, *each.early_exits) for name, each in available.items()}
        return f"{precisions} {thresholds} {hate.review_no_text} {hate.reader.terms}"

    def verdicts(self, reader: RowReader, records: Iterable[Record]) -> Generator[Fields, None, None]:
        for chunk in _decoded(self.policies.hate, reader, records):
            verdicts = iter(self.policies.verdicts(_memes_of(chunk)))
            for row in chunk:
                yield error_fields(row) if isinstance(row, BadRow) else next(verdicts).model_dump() | {"id": row.id}

    def usable(self, reader: RowReader, records: Iterable[Record]) -> Generator[Record, None, None]:
        return (record for record in records if isinstance(reader.read(record, self.policies.hate.model.check), Row))


def _scored(scorer: Scorer, reader: RowReader, records: Iterable[Record]) -> Iterator[ScoredRow | BadRow]:
    for chunk in _decoded(scorer, reader, records):
        scores = iter(score_as_served(scorer, _memes_of(chunk)))
        yield from (row if isinstance(row, BadRow) else ScoredRow(row, next(scores)) for row in chunk)


def _decoded(scorer: Scorer, reader: RowReader, records: Iterable[Record]) -> Iterator[list[Row | BadRow]]:
    size, unread = _CHUNK_ROWS[scorer.model.engine.device.type], iter(records)
    read = partial(reader.read, check=scorer.model.check, meme_reader=scorer.reader)
    downloaders = remote.AT_ONCE if isinstance(reader.pictures, RemotePath) else 0  # threads that wait for the network
    with ThreadPoolExecutor(max(torch.get_num_threads(), downloaders)) as decoders:
        next_chunk = decoders.map(read, list(islice(unread, size)))
        while chunk := list(next_chunk):
            next_chunk = decoders.map(read, list(islice(unread, size)))  # decoded while this one is scored
            yield chunk


def _memes_of(chunk: Iterable[Row | BadRow]) -> list[Meme]:
    return [row.meme for row in chunk if isinstance(row, Row)]
