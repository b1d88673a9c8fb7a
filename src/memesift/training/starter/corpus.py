"""All that the text encoder learns from."""

import random
from collections.abc import Callable, Sequence

from memesift.training.starter.sentences import Frames, Sentence, contrasts, roughen

_SHORT_CAPTION_WORDS = 14


def corpus(
    labelled: Sequence[Sentence],
    captions: Sequence[str],
    frames: Frames,
    made: int,
    fits: Callable[[str], bool],
    seed: int,
) -> list[Sentence]:
    """`captions` have no labels. One that names no group can hardly attack one, so it counts as harmless."""
    draw = random.Random(seed)
    everyday = [text for text in captions if text and not frames.names_a_group(text)]
    short = [text for text in everyday if len(text.split()) <= _SHORT_CAPTION_WORDS]
    sentences = [
        *labelled,
        *contrasts(frames, made, [each.text for each in labelled if each.hateful], draw),
        *(Sentence(text, False, "caption") for text in everyday),
    ]
    return [each._replace(text=roughen(each.text, short, draw)) for each in sentences if fits(each.text)]
