"""The job that the leader sends to the followers before each fit. Pictures and features go through the home."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel

from memesift.inputs.pictures import known_picture
from memesift.models.protocol import Model
from memesift.schema.card import Precision
from memesift.schema.meme import Example, LabelSource, Meme, PictureText, Split
from memesift.schema.recipes import Recipe
from memesift.store.files import PictureFiles
from memesift.training.distributed.context import DistributedContext


class _Picture(NamedTuple):
    digest: str
    view_count: int
    stem: str | None


class _Example(NamedTuple):
    picture: _Picture | None
    text: str
    caption: str
    lines_read: tuple[str, ...] | None
    violates: bool
    split: Split
    source: LabelSource


class JobSpec(BaseModel):
    recipe: Recipe
    encoder: str
    device: str
    precision: Precision
    rows: list[_Example]

    def examples(self, pictures: PictureFiles) -> list[Example]:
        return [Example(_meme(pictures, row), row.violates, row.split, row.source) for row in self.rows]


def send_job(distributed: DistributedContext, model: Model, examples: Sequence[Example]) -> None:
    if distributed.size > 1:
        job = JobSpec(
            recipe=model.recipe,
            encoder=model.encoder.identity,
            device=model.engine.device.type,
            precision=model.engine.precision,
            rows=list(map(_row, examples)),
        )
        distributed.broadcast(job.model_dump_json().encode())


def stop_followers(distributed: DistributedContext) -> None:
    distributed.broadcast(b"")


def receive_job(distributed: DistributedContext) -> JobSpec | None:
    """Returns the next job, or None when the leader has no more."""
    return JobSpec.model_validate_json(message) if (message := distributed.broadcast()) else None


def _row(example: Example) -> _Example:
    meme, picture = example.meme, example.meme.picture
    named = _Picture(picture.digest, picture.view_count, picture.stem) if picture else None
    lines = meme.reading.lines if meme.reading else None
    return _Example(named, meme.text, meme.caption, lines, example.violates, example.split, example.source)


def _meme(pictures: PictureFiles, row: _Example) -> Meme:
    reading = None if row.lines_read is None else PictureText("\n".join(row.lines_read), row.lines_read)
    meme = Meme(None, row.text, row.text, row.caption, row.caption, reading)
    if row.picture is None:
        return meme
    digest, view_count, stem = row.picture
    picture = known_picture(partial(pictures.get, digest), digest, None, view_count)
    return replace(meme, picture=replace(picture, stem=stem))
