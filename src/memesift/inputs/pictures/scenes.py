"""Chooses what is scored of a video, so that each shot is in a frame, and each piece of writing in a frame or a strip.

A shot is what lies between two cuts. Sharp edges count as writing if they stay in place for three samples. That is
true of a caption, and seldom of what moves behind it. The choice is the same on every machine.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from memesift.inputs.pictures.edges import MIN_WRITING, Edges, Look, Planes, Writing
from memesift.inputs.pictures.moving_writing import MovingWriting
from memesift.inputs.pictures.strips import MAX_COLLAGES, Collage, Strip, Strips

_MIN_DIFFERENCE = 8**2  # the mean squared difference between the thumbnails of samples that look different
_CUT = 3  # times the mean of the differences one sample earlier and one later, which motion causes too
_STRIPS_FOR_A_FRAME = 3  # this many cost as much to read and score as a frame does

SampleT = TypeVar("SampleT")


class Choice(NamedTuple, Generic[SampleT]):
    chosen: list[SampleT]
    collages: list[Collage]
    skipped: list[int]
    """The positions of samples with a shot or writing that is in neither of those, for lack of room."""


@dataclass(eq=False)
class _Candidate(Generic[SampleT]):
    position: int
    sample: SampleT
    look: Look
    shot: int
    held: Edges
    """The edges that may be writing: its own, and those of the samples that it has replaced."""
    stands_for_a_shot: bool

    def __post_init__(self) -> None:
        self.writing = Writing.of(self.held, self.look.size)
        self.sharpness = self.writing.amount

    def replace(self, other: "_Candidate[SampleT]", has_other_writing: bool) -> None:
        """Takes over what it shows of the other, so that a chain of small changes cannot lose that."""
        shown = self.look.sharp if has_other_writing else self.look.faint  # other words share faint edges by chance
        self.held = self.held | (other.held & shown)
        self.stands_for_a_shot |= other.stands_for_a_shot
        self.writing = Writing.of(self.held, self.look.size)


class _Loss(NamedTuple):
    """What is lost if one sample is scored in place of another. A shot comes first, as no strip can make up for it."""

    shot: bool
    writing: int
    difference: int


_NOTHING = _Loss(False, 0, 0)


class _Drop(NamedTuple, Generic[SampleT]):
    loss: _Loss
    dropped: _Candidate[SampleT]
    heir: _Candidate[SampleT]


def choose_samples(
    samples: Iterable[tuple[SampleT, Planes]], limit: int, pixels_of: Callable[[SampleT], Image.Image]
) -> Choice[SampleT]:
    """Chooses up to `limit` samples and collages in one pass, by dropping whichever sample is missed least."""
    kept: list[_Candidate[SampleT]] = []
    strips, skipped, last_skipped = Strips(), set[int](), deque[_Candidate[SampleT]](maxlen=limit)

    def strips_for(drop: _Drop[SampleT]) -> list[Strip]:
        loss, dropped, heir = drop
        if loss.shot or not loss.writing:
            return []
        return strips.needed_for(dropped.position, dropped.look, dropped.writing, heir.look)

    def carry_out(drop: _Drop[SampleT]) -> None:
        loss, dropped, heir = drop
        kept.remove(dropped)
        if not loss.shot:
            strips.add(strips_for(drop), partial(pixels_of, dropped.sample))
            heir.replace(dropped, bool(loss.writing))
        elif all(_loss(dropped, earlier)[:2] != _NOTHING[:2] for earlier in last_skipped):
            skipped.add(dropped.position)
            last_skipped.append(dropped)

    for candidate in _candidates(samples):
        kept.append(candidate)
        while (drop := _least_missed(kept)) and (drop.loss == _NOTHING or len(kept) > limit):
            carry_out(drop)
    strips.forget_shown_by([each.look for each in kept])
    while drop := _least_missed(kept):
        if drop.loss.shot and len(kept) == limit:  # a clock may tick too seldom to be known for one
            strips.forget_if_only_ticks()
        collages = strips.collages()[:MAX_COLLAGES]
        is_spare = not drop.loss.shot and len(strips.collages(*strips_for(drop))) <= len(collages)
        to_save = sum(map(len, collages)) // _STRIPS_FOR_A_FRAME if is_spare else 0
        if len(kept) + len(collages) + to_save <= limit:
            break
        carry_out(drop)

    for number, collage in enumerate(laid_out := strips.collages()):
        skipped.update(strip.position for strip, _ in collage if number >= MAX_COLLAGES or strip.pixels is None)
    return Choice([each.sample for each in kept], laid_out[:MAX_COLLAGES], sorted(skipped))


def _least_missed(kept: list[_Candidate[SampleT]]) -> _Drop[SampleT] | None:
    drops = (_Drop(_loss(one, other), one, other) for one in kept for other in kept if one is not other)
    return min(drops, key=lambda each: (each.loss, each.dropped.sharpness, -each.dropped.position), default=None)


def _loss(dropped: _Candidate[SampleT], heir: _Candidate[SampleT]) -> _Loss:
    writing, difference = dropped.writing.missing_from(heir.look).amount, _difference(dropped.look, heir.look)
    if difference < _MIN_DIFFERENCE:
        difference = 0
    shot = bool(difference) and dropped.stands_for_a_shot and dropped.shot != heir.shot
    return _Loss(shot, writing if writing >= MIN_WRITING else 0, difference)


def _candidates(samples: Iterable[tuple[SampleT, Planes]]) -> Iterator[_Candidate[SampleT]]:
    shot, moving = 0, MovingWriting()
    for position, window in enumerate(_windows((sample, Look.of(planes)) for sample, planes in samples)):
        sample, (earliest, before, look, after, latest) = window[2][0], (looks := [each for _, each in window])
        steps = [_difference(one, other) for one, other in pairwise(looks)]
        cut_before, cut_after = (
            steps[at] >= max(_MIN_DIFFERENCE, _CUT * (steps[at - 1] + steps[at + 1]) // 2) for at in (1, 2)
        )
        shot += cut_before
        if look is before or look is after:  # a player shows the first frame and the last for as long as it is stopped
            beside, beyond = (after, latest) if look is before else (before, earliest)
            held, lasts, in_place = look.sharp, True, beside.sharp & beyond.sharp
            if _difference(look, beside) >= _MIN_DIFFERENCE and not (cut_before or cut_after):  # the footage moves
                held = (held & in_place) | moving.new_in(look, beside, in_place)
        else:
            around = before.sharp & after.sharp
            in_place = (earliest.sharp & before.sharp) | around | (after.sharp & latest.sharp)
            held, lasts = (around & look.sharp) | moving.new_in(look, after, in_place), not (cut_before or cut_after)
        yield _Candidate(position, sample, look, shot, held, lasts)


def _windows(items: Iterable[SampleT]) -> Iterator[tuple[SampleT, ...]]:
    """Yields each item with the two before it and the two after it. The first and the last stand in past the ends."""
    window: deque[SampleT] = deque(maxlen=5)
    for item in items:
        window.extend([item] if window else [item] * 3)
        if len(window) == 5:
            yield tuple(window)
    for _ in range(2):
        window.append(window[-1])
        if len(window) == 5:
            yield tuple(window)


def _difference(one: Look, other: Look) -> int:
    return int(np.square(one.thumbnail - other.thumbnail).sum()) // one.thumbnail.size
