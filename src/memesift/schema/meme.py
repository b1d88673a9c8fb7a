"""A decoded meme, and a labelled meme for training."""

import hashlib
import threading
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

from memesift_client.replies import TextSource

if TYPE_CHECKING:
    from PIL.Image import Image

PREPROCESSING = 2
"""The version of `inputs.preprocessing` that new models are trained with. Every archive names its own."""
DECODING = 1
"""The version of picture decoding and text normalisation. It is part of the name of every cached feature."""

PDQ_BYTES = 32

_JOINED_CHARACTERS = 500  # taken from each of two joined texts. Each text is also scored whole, by itself
_WITHOUT_ASCII_SYMBOLS = {code: None for code in range(128) if not chr(code).isalnum()}

ReadText = Literal["missing", "always", "never"]
"""The values of the setting `read_text`, which says when the words in a picture are read."""


@dataclass(frozen=True)
class Picture:
    """An upright RGB picture. Its pixels are loaded on demand, because a cached feature needs only the digest."""

    digest: str
    """The SHA-256 of the size and pixels of every frame. It is the same in any lossless format."""
    pixels: Callable[[], "Image"] = field(compare=False)
    """Loads the first view: the whole first frame, on white if it is transparent."""
    pdq: bytes | None = None
    """A 256-bit perceptual hash of its first frame, or of a video's blend. None if it is too plain to have one."""
    stem: str | None = None
    """The file's name in a data set, without its suffix. Precomputed features are found by it."""
    view_count: int = 1
    """How many frames, tiles and backgrounds it is scored on."""
    cut_off: bool = False
    partly_scored: bool = False
    """Whether it is a video with shots, writing or a track that none of its views shows."""
    further_pixels: Callable[[], Sequence["Image"]] = field(default=tuple, compare=False)
    """Loads all the views after the first. They load together, because an animation can only be read from its start."""
    plain_fingerprint: bytes | None = None
    """For a picture that has no `pdq`, the unusable PDQ hash followed by a grey thumbnail."""
    signature: bytes | None = field(default=None, compare=False)
    """What its altered copies are recognised by. See `matching.signatures`."""
    compute_pdq_variants: Callable[[], bytes] = field(default=bytes, compare=False)

    @cached_property
    def pdq_variants(self) -> bytes:
        """PDQ hashes to look up in hash lists, end to end: whole and trimmed, in eight orientations.

        They are computed from the pixels on first use. A picture that was rebuilt from the store has none.
        """
        return self.compute_pdq_variants()

    @property
    def fingerprint(self) -> bytes | None:
        """The hash that matches copies of a quarantined picture. Labels need more certainty, and use only `pdq`."""
        return self.pdq or self.plain_fingerprint

    def views(self) -> list["Picture"]:
        """Returns each view as a picture of its own, whose digest begins with this picture's digest."""
        if self.view_count == 1:
            return [self]
        loaded: dict[int, Image] = {}
        lock = threading.Lock()

        def take(number: int) -> "Image":
            with lock:
                if number not in loaded:
                    loaded.update(enumerate(self.further_pixels(), 1))
                return loaded.pop(number)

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
    """A picture and its words. A model reads only `picture` and `text`, and gets the other words through `wordings`."""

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
        """`text` if the caller sent it, or an empty string if it was read from the picture."""
        return "" if self.text_is_read else self.text

    @property
    def typed(self) -> tuple[str, ...]:
        """The text and the caption that the caller sent. The OpenAI-compatible route cannot tell the two apart."""
        return tuple(filter(None, (self.sent_text, self.caption)))

    @property
    def text_source(self) -> TextSource:
        return "read" if self.reading and self.reading.lines else "caller" if self.text else "none"

    @property
    def wordings(self) -> list["Meme"]:
        """The pairs of a picture and one text on which this meme is scored. The highest score counts.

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
        """A hash of the pixels, text and caption that were sent. It omits what was read, so no reader can change it."""
        return _key(self.picture, f"{self.sent_text}\n{self.caption}" if self.caption else self.sent_text)

    @cached_property
    def text_digest(self) -> str:
        """The prefix of the names of the text's cached features. It lets them be erased without a tokenizer."""
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def pdq(self) -> bytes | None:
        return self.picture.pdq if self.picture else None

    @property
    def whole_pdq(self) -> bytes | None:
        """The PDQ hash of a picture that has one view, or else None. An animation must not match its first frame."""
        return self.picture.pdq if self.picture and self.picture.view_count == 1 else None

    @property
    def reading_pdq(self) -> bytes | None:
        """The hash to compare with that of a picture in which the same words were read.

        PDQ alone is not reliable on a plain picture or one with several views. With equal words in every view, it is.
        """
        if self.picture and self.picture.fingerprint and self.reading and letters(*self.reading.lines):
            return self.picture.fingerprint[:PDQ_BYTES]
        return self.whole_pdq

    @cached_property
    def lookup(self) -> str:
        """An index key that possible copies of this meme share.

        It is a hash of the words if there are words and a PDQ hash to compare afterwards. Otherwise it covers the exact
        pixels too, because PDQ cannot see small print.
        """
        first = self.sent_text or self.caption
        return text_lookup(first) if first and self.pdq else _key(self.picture, first)


def text_lookup(text: str) -> str:
    return hashlib.sha256(f"text:{text}".encode()).hexdigest()


def letters(*texts: str) -> str:
    """Joins the texts without their spaces, punctuation and symbols, which are read differently from copy to copy."""
    if (joined := "".join(texts)).isascii():
        return joined.translate(_WITHOUT_ASCII_SYMBOLS)
    return "".join(each for each in joined if unicodedata.category(each)[0] in "LMN")


def _joined(first: str, second: str) -> str:
    return f"{first[-_JOINED_CHARACTERS:]} {second[:_JOINED_CHARACTERS]}".strip()


def _key(picture: Picture | None, words: str) -> str:
    return hashlib.sha256(f"{picture.digest if picture else ''}:{words}".encode()).hexdigest()


Split = Literal["train", "holdout", "val", "held_back"]
"""The weights are fitted on `train`. Reports and the gate use `val`, the fixed validation set, and `held_back`, a share
of people's labels. A model too slow to cross-validate picks its checkpoint, calibration and thresholds on `holdout`."""

TRAINING_SPLITS: tuple[Split, ...] = ("train", "holdout")

LabelSource = Literal["dataset", "person", "trusted", "candidate", "pool", "judge"]


@dataclass(frozen=True)
class Example:
    """A labelled meme, with its split and the source of its label."""

    meme: Meme
    violates: bool
    split: Split = "train"
    source: LabelSource = "dataset"

    @property
    def is_pseudo(self) -> bool:
        """Whether a model made its label."""
        return self.source in ("candidate", "pool", "judge")
