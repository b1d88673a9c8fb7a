"""What the starter learns from, beyond labelled files."""

import random
from collections.abc import Callable, Sequence

from memesift.decisions.copies import are_copies
from memesift.schema.meme import Example, Meme
from memesift.training.starter.sentences import Frames, Sentence, contrasts, roughen

_SHORT_CAPTION_WORDS = 14


def everyday_memes(pool: Sequence[Meme], labelled: Sequence[Example], frames: Frames) -> list[Meme]:
    """The unlabelled memes that count as harmless: one whose text names no group can hardly attack one.

    Left out too are those like a `labelled` one, which the mix needs to be new to the text encoder.
    """
    memes = [example.meme for example in labelled]
    texts, copies = {meme.text for meme in memes}, are_copies(pool, of=memes)
    fresh = (meme for meme, copy in zip(pool, copies, strict=True) if not copy and meme.text not in texts)
    return [meme for meme in fresh if not frames.names_a_group(meme.text)]


def corpus(
    labelled: Sequence[Sentence],
    captions: Sequence[str],
    frames: Frames,
    made: int,
    fits: Callable[[str], bool],
    seed: int,
) -> list[Sentence]:
    """All that the text encoder learns from. `captions` are those of `everyday_memes`."""
    draw = random.Random(seed)
    short = [text for text in captions if len(text.split()) <= _SHORT_CAPTION_WORDS]
    sentences = [
        *labelled,
        *contrasts(frames, made, [each.text for each in labelled if each.hateful], draw),
        *(Sentence(text, False, "caption") for text in captions),
    ]
    return [each._replace(text=roughen(each.text, short, draw)) for each in sentences if fits(each.text)]
