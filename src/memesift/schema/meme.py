"""A meme as models see it, and a meme with a label."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from PIL.Image import Image

PREPROCESSING = 2
"""The version of `inputs.preprocessing` that new models are trained with. Every archive names its own."""
DECODING = 1
"""The version of picture decoding and text normalisation. It is part of the name of every cached feature."""


@dataclass(frozen=True)
class Picture:
    """Upright RGB pixels, fetched only when asked for: a cached feature needs just the digest."""

    digest: str
    """SHA-256 of the size and pixels of every frame, so the same in any lossless format."""
    pixels: Callable[[], "Image"] = field(compare=False)
    """Its first view: the whole of its first frame, on white if it is transparent."""
    pdq: bytes | None = None
    """A 256-bit perceptual hash of its first frame. None when the picture is too plain to have a usable one."""
    stem: str | None = None
    """Its name in a data set, by which precomputed features are found."""
    view_count: int = 1
    """How many frames, tiles and backgrounds it is scored on."""
    cut_off: bool = False
    further_pixels: Callable[[], Sequence["Image"]] = field(default=tuple, compare=False)
    """The views after the first. They come together, as an animation can only be read from its start."""

    def views(self) -> list["Picture"]:
        """Each as a picture of its own, whose digest begins with this one's."""
        if self.view_count == 1:
            return [self]
        waiting: dict[int, Image] = {}
        reading = threading.Lock()

        def take(number: int) -> "Image":
            with reading:
                if number not in waiting:
                    waiting.update(enumerate(self.further_pixels(), 1))
                return waiting.pop(number)

        further = [Picture(f"{self.digest}-{number}", partial(take, number)) for number in range(1, self.view_count)]
        return [Picture(self.digest, self.pixels, self.pdq, self.stem), *further]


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

    @cached_property
    def text_digest(self) -> str:
        """What the names of its text's features begin with, so that they can be erased with no tokenizer."""
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def pdq(self) -> bytes | None:
        return self.picture.pdq if self.picture else None

    @property
    def whole_pdq(self) -> bytes | None:
        """Only if it stands for all that a viewer sees. An animation is no copy of the still that it starts with."""
        return self.picture.pdq if self.picture and self.picture.view_count == 1 else None

    @cached_property
    def lookup(self) -> str:
        """Equal for memes that may be one and the same. PDQ cannot see small print, so it counts only with a text."""
        return text_lookup(self.text) if self.text and self.pdq else self.key


def text_lookup(text: str) -> str:
    return hashlib.sha256(f"text:{text}".encode()).hexdigest()


Split = Literal["train", "holdout", "val", "held_back"]
"""`train` moves the weights; `val`, the fixed set, and `held_back`, a share of people's labels, report and gate.
A model that is too slow to cross-validate has a `holdout`, which picks its checkpoint, calibration and thresholds."""

LEARNT: tuple[Split, ...] = ("train", "holdout")

LabelSource = Literal["dataset", "person", "trusted", "candidate", "pool"]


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
