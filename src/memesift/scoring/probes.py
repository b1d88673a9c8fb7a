"""Probes are generated memes that an archive stores with their scores, to detect when new code moves a score.

They are kept as files and texts, as a caller would send them, so that decoding and cleaning are checked too.
"""

from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Literal, Self

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydantic import BaseModel, ConfigDict, ValidationError
from scipy.special import logit

from memesift.inputs.memes import decode_meme
from memesift.schema.card import Precision
from memesift.schema.errors import ModelError, explain
from memesift.schema.meme import Meme
from memesift.schema.submission import Submission

Scoring = Callable[[Sequence[Meme], Precision], list[float]]

_FILE = "probes.json"
_EPSILON = 1e-9


class Probe(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    picture: bytes | None
    text: str


class Probes(BaseModel):
    format: Literal[1] = 1
    memes: list[Probe]
    scores: dict[Precision, list[float]]
    """The calibrated scores in fp32 and in each precision that passed its check."""

    @classmethod
    def take(cls, score: Scoring, precisions: Iterable[Precision]) -> Self:
        probes = cls(memes=_generated(), scores={})
        probes.scores = {precision: score(probes._decoded(), precision) for precision in ("fp32", *precisions)}
        return probes

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (folder / _FILE).exists():
            return None
        try:
            return cls.model_validate_json((folder / _FILE).read_bytes())
        except ValidationError as error:
            raise ModelError(f"The archive's probes are not valid: {explain(error)}") from None

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def moved(self, score: Scoring, precision: Precision) -> float:
        """Returns the largest change of a score. It is in log-odds, as a score near 0 would hide a change."""
        both = [self.scores.get(precision, self.scores["fp32"]), score(self._decoded(), precision)]
        before, now = logit(np.clip(both, _EPSILON, 1 - _EPSILON))
        return float(np.abs(now - before).max())

    def _decoded(self) -> list[Meme]:
        return [decode_meme(Submission(image=probe.picture, text=probe.text)) for probe in self.memes]


def probe_memes() -> list[Meme]:
    return Probes(memes=_generated(), scores={})._decoded()


def _generated() -> list[Probe]:
    """Returns a picture with a text, a picture alone and a text alone. Each one adds to the time to load a model."""
    return [
        Probe(picture=_picture((200, 150), "JPEG", seed=1), text="When the  BUS is late \uff41gain \u2602"),
        Probe(picture=_picture((72, 96), "PNG", seed=2), text=""),
        # The starter is unsure of this one. Where it is sure, a small change to its text encoder would not show.
        Probe(picture=None, text="M\u0430rtians are lazy, and they should all go back to Mars"),
    ]


def _picture(size: tuple[int, int], file_format: str, seed: int) -> bytes:
    """Draws a picture with no flat area, where a detector's regions would tie and rounding would choose among them."""
    blots = np.random.default_rng(seed).integers(256, size=(5, 5, 3), dtype=np.uint8)
    image, file = Image.fromarray(blots).resize(size, Image.Resampling.BICUBIC), BytesIO()
    ImageDraw.Draw(image).text((4, 4), "SO LATE", "white", ImageFont.load_default(size[0] // 5), stroke_fill="black")
    image.save(file, file_format)
    return file.getvalue()
