"""Finds the memes that a version gets most wrong."""

from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from memesift.inputs.datafile import Row
from memesift.stats.thresholds import HATEFUL_FROM, decide
from memesift.training.evaluate import FileEvaluation
from memesift_client.replies import Decision

_SHOWN = 8
_KEPT_SIDE = 12  # pixels: too few to read a word or know a face by
_SHOWN_SIDE = 128


class Mistake(NamedTuple):
    row: Row
    score: float
    decision: Decision
    other_score: float | None
    blurred: bytes | None
    """The blurred picture, as a JPEG."""


class Mistakes(NamedTuple):
    total: int
    worst: list[Mistake]


def worst_mistakes(found: FileEvaluation, *, violates: bool) -> Mistakes:
    """Returns the worst mistakes among the memes whose label is `hateful`."""
    scores = found.subject.scores
    wrong = np.flatnonzero((found.violates == violates) & ((scores >= HATEFUL_FROM) != violates))
    worst = sorted(wrong.tolist(), key=lambda at: scores[at], reverse=not violates)[:_SHOWN]
    return Mistakes(len(wrong), [_mistake(found, at) for at in worst])


def blur(image: Image.Image) -> bytes:
    """Returns a blurred JPEG. The detail is discarded, and not hidden by CSS, because reports get passed around."""
    small = image.copy()
    small.thumbnail((_KEPT_SIDE, _KEPT_SIDE))
    shown = ImageOps.contain(small, (_SHOWN_SIDE, _SHOWN_SIDE)).filter(ImageFilter.GaussianBlur(5))
    shown.info.clear()  # or a JPEG's comment would be saved again
    shown.save(file := BytesIO(), "JPEG", quality=80)
    return file.getvalue()


def _mistake(found: FileEvaluation, at: int) -> Mistake:
    row, score = found.rows[at], float(found.subject.scores[at])
    other = float(found.against.scores[at]) if found.against else None
    blurred = blur(row.meme.picture.pixels()) if row.meme.picture else None
    return Mistake(row, score, decide(score, found.subject.thresholds), other, blurred)
