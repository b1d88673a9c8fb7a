"""A meme as models see it, and a meme with a label."""

import hashlib
import threading
import unicodedata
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

PDQ_BYTES = 32

_AROUND_THE_JOIN = 500  # characters from each side. The rest of a long text is scored in its own wording

TextSource = Literal["caller", "read", "none"]
ReadText = Literal["missing", "always", "never"]
"""When the words in a picture are read."""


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
    plain_fingerprint: bytes | None = None
    """Only if it has no `pdq`: the PDQ hash that was not usable, followed by a grey thumbnail."""

    @property
    def fingerprint(self) -> bytes | None:
        """What a quarantine knows its copies by. A label needs more certainty, and goes by `pdq` alone."""
        return self.pdq or self.plain_fingerprint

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
class PictureText:
    """What the reader found in a picture."""

    as_read: str
    """One line for each view that has words which no earlier view had."""
    lines: tuple[str, ...]
    """The same lines, normalised."""
    unreadable: bool = False
    """Whether the picture has prominent writing that could not be read."""
    reader: str = ""
    """The identity of the reader. Another reader's result is not reused."""


@dataclass(frozen=True)
class Meme:
    """A model looks only at `picture` and `text`. It is shown the other words through `wordings`."""

    picture: Picture | None
    text: str
    """The words in the picture, normalised: those that the caller sent, or else those that were read."""
    text_as_sent: str
    caption: str = ""
    """The post's own words, normalised."""
    caption_as_sent: str = ""
    reading: PictureText | None = None
    """None if the picture was not read."""
    text_is_read: bool = False

    @property
    def sent_text(self) -> str:
        """`text`, if it is the caller's."""
        return "" if self.text_is_read else self.text

    @property
    def typed(self) -> tuple[str, ...]:
        """The words that the caller sent, in whichever field. OpenAI's callers cannot say which field they mean."""
        return tuple(filter(None, (self.sent_text, self.caption)))

    @property
    def text_source(self) -> TextSource:
        return "read" if self.reading and self.reading.lines else "caller" if self.text else "none"

    @property
    def wordings(self) -> list["Meme"]:
        """The pairs of a picture and one text on which it is scored. The highest score counts.

        Each source of words is scored by itself, so that harmless words in one never excuse an attack in another. The
        caption is also scored with no picture, and joined to the picture's words in both orders, for an attack that
        is split between them.
        """
        if not (self.caption or self.reading):
            return [self]
        lines = self.reading.lines if self.reading else ()
        in_the_picture = list(filter(None, (self.text, " ".join(lines))))
        texts = [*([self.text] if self.picture else []), *in_the_picture, *lines]
        texts += [self.caption] if self.caption else []
        # OpenAI's callers often send the picture's own words, which arrive here as a caption that adds nothing.
        repeats_the_picture = letters(self.caption) in filter(None, map(letters, in_the_picture))
        adds_words = self.caption and not repeats_the_picture
        for words in in_the_picture if adds_words else ():
            texts += [_joined(self.caption, words), _joined(words, self.caption)]
        pairs = [Meme(self.picture, text, text) for text in dict.fromkeys(texts)]
        return [*pairs, Meme(None, self.caption, self.caption)] if self.picture and adds_words else pairs

    @cached_property
    def key(self) -> str:
        """Equal for memes that were sent the same. What was read plays no part, so a new reader changes no key."""
        return _key(self.picture, f"{self.sent_text}\n{self.caption}" if self.caption else self.sent_text)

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

    @property
    def reading_pdq(self) -> bytes | None:
        """The hash by which it is compared with a picture that reads the same.

        Equal words in every view make up for what PDQ lacks on a plain picture, or on one with several views.
        """
        if self.picture and self.picture.fingerprint and self.reading and letters(*self.reading.lines):
            return self.picture.fingerprint[:PDQ_BYTES]
        return self.whole_pdq

    @cached_property
    def lookup(self) -> str:
        """Equal for memes that may be one and the same. PDQ cannot see small print, so it counts only with a text."""
        first = self.sent_text or self.caption
        return text_lookup(first) if first and self.pdq else _key(self.picture, first)


def text_lookup(text: str) -> str:
    return hashlib.sha256(f"text:{text}".encode()).hexdigest()


def letters(*texts: str) -> str:
    """Leaves out spaces, punctuation and symbols, which are what a reader gets differently from copy to copy."""
    return "".join(each for text in texts for each in text if unicodedata.category(each)[0] in "LMN")


def _joined(first: str, second: str) -> str:
    return f"{first[-_AROUND_THE_JOIN:]} {second[:_AROUND_THE_JOIN]}".strip()


def _key(picture: Picture | None, words: str) -> str:
    return hashlib.sha256(f"{picture.digest if picture else ''}:{words}".encode()).hexdigest()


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
