"""A meme as models see it, and a meme with a label."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from PIL.Image import Image

PREPROCESSING = 1
"""The version of what `inputs` does to a text and a picture. Every archive names the one it was trained with."""


@dataclass(frozen=True)
class Picture:
    """Upright RGB pixels, fetched only when asked for: a cached feature needs just the digest."""

    digest: str
    """SHA-256 of the size and pixels, so the same in any lossless format."""
    pixels: Callable[[], "Image"] = field(compare=False)
    pdq: bytes | None = None
    """A 256-bit perceptual hash. None when the picture is too plain to have a usable one."""
    stem: str | None = None
    """Its name in a data set, by which precomputed features are found."""


@dataclass(frozen=True)
class Meme:
    picture: Picture | None
    text: str
    """Normalised."""
    text_as_sent: str

    @cached_property
    def key(self) -> str:
        """Equal for memes that a model cannot tell apart."""
        digest = self.picture.digest if self.picture else ""
        return hashlib.sha256(f"{digest}:{self.text}".encode()).hexdigest()


Split = Literal["train", "holdout", "val"]
"""`train` moves the weights; `val` reports and gates. A model that is too slow to cross-validate has a `holdout`,
which picks its checkpoint, calibration and thresholds."""

LabelSource = Literal["dataset", "person", "candidate", "pool"]


@dataclass(frozen=True)
class Example:
    """One row of the training metadata."""

    meme: Meme
    hateful: bool
    split: Split = "train"
    source: LabelSource = "dataset"

    @property
    def is_pseudo(self) -> bool:
        """Whether a model made its label."""
        return self.source in ("candidate", "pool")
