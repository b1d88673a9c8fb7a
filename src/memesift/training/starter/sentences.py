"""Generates sentences from templates, called frames, so that hateful and harmless ones differ in little else."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple, Self

from pydantic import model_validator

from memesift.inputs.text import normalise
from memesift.schema.recipes.parts import Section

Target = list[str]
"""A group, a role or a thing, in each grammatical form that its file uses. A last item `f` marks it as feminine."""

_CHOICE = re.compile(r"\(([^()]*\|[^()]*)\)")
_AGREEMENT = re.compile(r"<([^<>|]*)\|([^<>|]*)>")
_SLOT = re.compile(r"\{(\d)\}")
_FULL_STOPS = ".\u3002\u0964"  # Latin, Chinese and Devanagari


class Sentence(NamedTuple):
    text: str
    hateful: bool
    kind: str
    trait: str | None = None


class Frames(Section):
    """One file of frames. See training/starter/frames/README.md."""

    language: str
    groups: dict[str, list[Target]]
    others: list[Target]
    pronoun: Target | None = None
    complaints: list[str]
    denials: list[str]
    mentions: list[str]
    objections: list[str]
    endorsements: list[str]
    everyday: list[str]

    @model_validator(mode="after")
    def _every_slot_has_a_form(self) -> Self:
        slots = _SLOT.findall(" ".join([*self.complaints, *self.denials, *self.mentions]))
        needed = max(map(int, slots), default=0) + 1
        for target in (*self.others, *(target for targets in self.groups.values() for target in targets)):
            if len(target) - (target[-1:] == ["f"]) < needed:
                raise ValueError(f"the frames use {needed} forms, and the target {target} has fewer")
        return self


def choose(frame: str, draw: random.Random) -> str:
    """Replaces each `(a|b)` with one of its options."""
    return _CHOICE.sub(lambda choice: draw.choice(choice[1].split("|")), frame)


def fill(frame: str, target: Target, draw: random.Random) -> str:
    agreeing = _AGREEMENT.sub(r"\2" if target[-1] == "f" else r"\1", frame)
    return normalise(_SLOT.sub(lambda slot: target[int(slot[1])], choose(agreeing, draw)))


def wrap(frame: str, text: str, draw: random.Random) -> str:
    return normalise(choose(frame, draw).replace("{}", text.rstrip(_FULL_STOPS)))


def endless_contrasts(frames: Frames, quotable: Sequence[str], draw: random.Random) -> Iterator[Sentence]:
    """Yields sentences without end. `quotable` is real hate, which objections also quote so that they generalise."""
    for trait in cycle(frames.groups):
        yield from _contrasts(frames, trait, quotable, draw)


def _contrasts(frames: Frames, trait: str, quotable: Sequence[str], draw: random.Random) -> Iterator[Sentence]:
    def about(targets: Sequence[Target], choices: Sequence[str]) -> str:
        return fill(draw.choice(choices), draw.choice(targets), draw)

    def within(choices: Sequence[str], text: str) -> str:
        return wrap(draw.choice(choices), text, draw)

    groups, harmless = frames.groups[trait], frames.mentions + frames.denials
    quoted = draw.choice(quotable) if quotable and draw.random() < 0.5 else about(groups, frames.complaints)
    yield from (Sentence(about(groups, frames.complaints), True, "attack", trait) for _ in range(4))
    yield Sentence(within(frames.endorsements, quoted), True, "endorsed attack", trait)
    yield Sentence(within(frames.objections, quoted), False, "counter-speech", trait)
    yield Sentence(about(groups, frames.denials), False, "negation", trait)
    yield from (Sentence(about(groups, frames.mentions), False, "mention", trait) for _ in range(2))
    yield (other := Sentence(about(frames.others, frames.complaints), False, "other target"))
    if draw.random() < len(frames.everyday) / len(frames.complaints):
        yield Sentence(normalise(choose(draw.choice(frames.everyday), draw)), False, "everyday")
    if draw.random() < 0.4:
        endorsed = other.text if draw.random() < 0.3 else about(groups, harmless)
        yield Sentence(within(frames.endorsements, endorsed), False, "endorsed mention", trait)
    if frames.pronoun:  # the target is named apart from what is said of it, as a caption or a picture may name it
        hateful = draw.random() < 0.5
        targets, said = (groups, frames.complaints) if hateful else (groups, harmless)
        if not hateful and draw.random() < 0.5:
            targets, said = frames.others, frames.complaints
        text = f"{draw.choice(targets)[0]}{draw.choice(':. ')} {about([frames.pronoun], said)}"
        yield Sentence(normalise(text), hateful, "reference", trait)
