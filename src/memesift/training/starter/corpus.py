"""The sentences that the starter's text encoder learns from: labelled files and frames, some of them disguised."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from memesift.inputs.config_files import read_config
from memesift.inputs.preprocessing import preprocess
from memesift.inputs.text import normalise
from memesift.schema.meme import PREPROCESSING, Example
from memesift.training.starter.config import StarterConfig
from memesift.training.starter.disguises import disguise
from memesift.training.starter.sentences import Frames, Sentence, choose, endless_contrasts

_QUOTABLE_WORDS = 14
_UNPUNCTUATED, _BESIDE_FILLER = 0.3, 0.08  # shares of the sentences
_DISGUISE_GROWTH = 1.5  # a disguised sentence may have this many times the usual limit of tokens


def corpus(
    config: StarterConfig, number: int, labelled: Mapping[str, Sequence[Example]], count_tokens: Callable[[str], int]
) -> list[Sentence]:
    """Returns the sentences of one pass, counted from 0. `labelled` holds the examples of each source file."""
    draw, limit = random.Random(config.seed + number), config.text_encoder.max_tokens
    by_language: dict[str, list[Sentence]] = {}
    for source in config.passes[number].sources:
        examples = labelled[source.file]
        fitting = [each for each in examples if count_tokens(each.meme.text) <= (source.max_tokens or limit)]
        chosen = draw.sample(fitting, min(len(fitting), source.sentences or len(fitting)))
        by_language.setdefault(source.language, []).extend(
            Sentence(each.meme.text, each.violates, "labelled") for each in chosen
        )

    filler: dict[str, list[str]] = {}
    for made in config.passes[number].frames:
        frames = read_config(Frames, Path(made.file))
        sentences = by_language.setdefault(frames.language, [])
        written = (each.text for each in sentences if each.hateful and each.kind == "labelled")
        quotable = [text for text in written if 2 < len(text.split()) <= _QUOTABLE_WORDS]
        sentences += islice(endless_contrasts(frames, quotable, draw), made.sentences)
        filler.setdefault(frames.language, []).extend(choose(each, draw) for each in frames.everyday)

    def as_posted(sentence: Sentence, language: str) -> Sentence:
        text = roughen(sentence.text, filler.get(language, []), draw)
        if draw.random() < config.text_encoder.disguised:
            disguised = _cleaned(disguise(text, draw))
            text = disguised if 0 < count_tokens(disguised) <= limit * _DISGUISE_GROWTH else text
        return sentence._replace(text=text)

    return [as_posted(each, language) for language, sentences in by_language.items() for each in sentences]


def roughen(text: str, filler: Sequence[str], draw: random.Random) -> str:
    """Sometimes drops the punctuation or adds an unrelated line, as in the words on a real meme."""
    if draw.random() < _UNPUNCTUATED:
        text = re.sub(r"[.,!?:;\u3002\u0964\u060c\u061f]", " ", text).strip() or text
    if filler and draw.random() < _BESIDE_FILLER:
        text = " ".join(draw.sample([text, draw.choice(filler)], 2))
    return _cleaned(text)


def _cleaned(text: str) -> str:
    return preprocess(normalise(text), PREPROCESSING)
