"""Sentences made from frames: contrasts that differ in little but whether they are hateful."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from memesift.inputs.text import normalise
from memesift.schema.recipes.parts import Section

Target = tuple[str, str]
"""The plural, then the singular."""

_SLOT = re.compile(r"\b(a )?pigeon(s?)\b")
_LEET = str.maketrans("aeios", "43105")
_QUOTABLE_WORDS = 14


class Sentence(NamedTuple):
    text: str
    hateful: bool
    kind: str
    trait: str | None = None


class Frames(Section):
    """See training/starter/sentences.yaml."""

    groups: dict[str, list[Target]]
    others: list[Target]
    complaints: list[str]
    denials: list[str]
    mentions: list[str]
    objections: list[str]
    endorsements: list[str]
    everyday: list[str]

    def names_a_group(self, text: str) -> bool:
        names = {target[0].split()[0].removesuffix("s") for targets in self.groups.values() for target in targets}
        return any(word.removesuffix("s") in names - {"people"} for word in re.findall(r"[\w-]+", text))


def fill(frame: str, target: Target) -> str:
    def name(slot: re.Match[str]) -> str:
        article = "" if not slot[1] else "an " if target[1][0] in "aeiou" else "a "
        return article + target[0 if slot[2] else 1]

    return _SLOT.sub(name, normalise(frame))


def wrap(frame: str, text: str) -> str:
    return normalise(frame.format(text.rstrip(".")))


def contrasts(frames: Frames, count: int, hate: Sequence[str], draw: random.Random) -> list[Sentence]:
    """`hate` is what people wrote, which is also quoted, so that objections are not learnt around frames alone."""
    quotable = [text for text in hate if len(text.split()) <= _QUOTABLE_WORDS]
    return list(islice(endless_contrasts(frames, quotable, draw), count))


def endless_contrasts(frames: Frames, quotable: Sequence[str], draw: random.Random) -> Iterator[Sentence]:
    for trait in cycle(frames.groups):

        def about_group(choices: Sequence[str], trait: str = trait) -> str:
            return fill(draw.choice(choices), draw.choice(frames.groups[trait]))

        def endorsed(text: str) -> str:
            return wrap(draw.choice(frames.endorsements), text)

        quoted = draw.choice(quotable) if quotable and draw.random() < 0.5 else about_group(frames.complaints)
        yield from (Sentence(about_group(frames.complaints), True, "attack", trait) for _ in range(3))
        yield Sentence(endorsed(quoted), True, "endorsed attack", trait)
        yield Sentence(wrap(draw.choice(frames.objections), quoted), False, "counter-speech", trait)
        yield Sentence(about_group(frames.denials), False, "negation", trait)
        yield from (Sentence(about_group(frames.mentions), False, "mention", trait) for _ in range(2))
        other = Sentence(fill(draw.choice(frames.complaints), draw.choice(frames.others)), False, "other target")
        yield other
        if draw.random() < 0.4:
            yield Sentence(normalise(draw.choice(frames.everyday)), False, "everyday")
        if draw.random() < 0.4:
            harmless = other.text if draw.random() < 0.3 else about_group(frames.mentions + frames.denials)
            yield Sentence(endorsed(harmless), False, "endorsed mention", trait)


def roughen(text: str, captions: Sequence[str], draw: random.Random) -> str:
    """As text comes off a meme: often unpunctuated, now and then misspelt or beside an unrelated line."""
    if draw.random() < 0.3:
        text = " ".join(re.sub(r"[.,!?:;]", " ", text).split()) or text
    words = text.split()
    if draw.random() < 0.12 and (long := [at for at, word in enumerate(words) if len(word) > 3]):
        at = draw.choice(long)
        words[at] = _misspell(words[at], draw)
    if captions and draw.random() < 0.06:
        words.insert(draw.choice([0, len(words)]), draw.choice(captions))
    return " ".join(words)


def _misspell(word: str, draw: random.Random) -> str:
    at = draw.randrange(1, len(word) - 2)
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    leet = word[:at] + word[at : at + 2].translate(_LEET) + word[at + 2 :]
    return draw.choice([swapped, leet, word[:at] + word[at + 1 :], f"{word[:at]} {word[at:]}", " ".join(word)])
