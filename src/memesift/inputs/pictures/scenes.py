"""Chooses the samples of a video that are scored, so that each shot and each piece of writing is in one of them.

A shot is what lies between two cuts. Writing is found without OCR, as sharp edges that face in all four directions
within a small cell and stay in place for three samples. That is true of a caption, and seldom of what moves behind it.
The arithmetic is in integers, so the choice is the same on every machine.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_CELL = 8  # pixels on a side, so that a cell's edges in one direction are the bits of one uint64
_SHARP, _FAINT = 40, 16  # levels between neighbouring pixels. The gap keeps compression noise from counting as change
_MIN_WRITING = 12  # edges in each direction. A word of three small letters has about 20
_THUMBNAIL_SIDE = 16
_MIN_DIFFERENCE = 8**2  # the mean squared difference between the thumbnails of samples that look different
_CUT = 3  # times the mean of the differences one sample earlier and one later, which motion causes too

SampleT = TypeVar("SampleT")
Planes = Sequence[NDArray[np.uint8]]
"""A sample's brightness, and then its colour. Their sides are multiples of 32 and of 8, the same in all samples."""
Edges = NDArray[np.uint64]  # (4 directions, cells)


class Choice(NamedTuple, Generic[SampleT]):
    chosen: list[SampleT]
    skipped: list[int]
    """The positions of samples with a shot or writing that is in none of the chosen, for lack of room."""


class _Look(NamedTuple):
    thumbnail: NDArray[np.int32]
    sharp: Edges
    faint: Edges


@dataclass(eq=False)
class _Candidate(Generic[SampleT]):
    position: int
    sample: SampleT
    look: _Look
    shot: int
    sharpness: int
    held: Edges
    """The edges that stay in place around it, and those of the samples that it has replaced."""
    stands_for_a_shot: bool

    def __post_init__(self) -> None:
        self._find_written_cells()

    def replace(self, other: "_Candidate[SampleT]") -> None:
        """Takes over what it shows of the other, so that a chain of small changes cannot lose that."""
        self.held = self.held | (other.held & self.look.faint)
        self.stands_for_a_shot |= other.stands_for_a_shot
        self._find_written_cells()

    def writing_missing_from(self, look: _Look) -> int:
        return _writing(self._written & ~look.faint.take(self._cells, axis=1))

    def _find_written_cells(self) -> None:
        """Few cells have edges in all directions, and comparing only those saves most of the time."""
        self._cells = np.flatnonzero(self.held.all(axis=0))
        self._written = self.held.take(self._cells, axis=1)


class _Loss(NamedTuple):
    """What is lost if one sample is scored in place of another. The fields are in the order of their importance."""

    writing: int
    shot: bool
    difference: int


_NOTHING = _Loss(0, False, 0)


def choose_samples(samples: Iterable[tuple[SampleT, Planes]], limit: int) -> Choice[SampleT]:
    """Chooses in one pass, with about `limit` samples in memory, by dropping whichever is missed least."""
    kept: list[_Candidate[SampleT]] = []
    skipped: list[int] = []
    last_skipped: deque[_Candidate[SampleT]] = deque(maxlen=limit)
    for candidate in _candidates(samples):
        kept.append(candidate)
        while len(kept) > 1:
            pairs = ((_loss(one, other), one, other) for one in kept for other in kept if one is not other)
            loss, dropped, heir = min(pairs, key=lambda each: (each[0], each[1].sharpness, -each[1].position))
            if loss != _NOTHING and len(kept) <= limit:
                break
            kept.remove(dropped)
            if not _matters(loss):
                heir.replace(dropped)
            elif all(_matters(_loss(dropped, earlier)) for earlier in last_skipped):
                skipped.append(dropped.position)
                last_skipped.append(dropped)
    return Choice([each.sample for each in kept], sorted(skipped))


def _loss(dropped: _Candidate[SampleT], heir: _Candidate[SampleT]) -> _Loss:
    writing, difference = dropped.writing_missing_from(heir.look), _difference(dropped.look, heir.look)
    if difference < _MIN_DIFFERENCE:
        difference = 0
    shot = bool(difference) and dropped.stands_for_a_shot and dropped.shot != heir.shot
    return _Loss(writing if writing >= _MIN_WRITING else 0, shot, difference)


def _matters(loss: _Loss) -> bool:
    return bool(loss.writing or loss.shot)


def _candidates(samples: Iterable[tuple[SampleT, Planes]]) -> Iterator[_Candidate[SampleT]]:
    shot = 0
    for position, window in enumerate(_windows((sample, _look(planes)) for sample, planes in samples)):
        sample, (_, before, look, after, _) = window[2][0], (looks := [each for _, each in window])
        steps = [_difference(one, other) for one, other in pairwise(looks)]
        cut_before, cut_after = (
            steps[at] >= max(_MIN_DIFFERENCE, _CUT * (steps[at - 1] + steps[at + 1]) // 2) for at in (1, 2)
        )
        shot += cut_before
        if look is before or look is after:  # a player shows the first frame and the last for as long as it is stopped
            held, lasts = look.sharp, True
        else:
            held, lasts = before.sharp & look.sharp & after.sharp, not (cut_before or cut_after)
        yield _Candidate(position, sample, look, shot, _writing(held), held, lasts)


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


def _look(planes: Planes) -> _Look:
    images = [Image.fromarray(each) for each in planes]
    thumbnail = np.stack([np.asarray(each.resize((_THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX)) for each in images])
    reduced = [np.asarray(images[0].reduce(factor)) for factor in (2, 4)]  # in which large letters fit a cell
    gradients = [_gradients(each) for each in (*planes, *reduced)]
    sharp, faint = (np.hstack([_by_cell(each >= level) for each in gradients]) for level in (_SHARP, _FAINT))
    return _Look(thumbnail.astype(np.int32), sharp, faint)


def _gradients(plane: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Returns by how much each pixel is darker than its neighbour in each of the four directions."""
    padded = np.pad(plane, 1, "edge")
    neighbours = np.stack([padded[1:-1, 2:], padded[1:-1, :-2], padded[2:, 1:-1], padded[:-2, 1:-1]])
    return np.maximum(neighbours, plane) - plane


def _by_cell(edges: NDArray[np.bool_]) -> Edges:
    directions, height, _ = edges.shape
    rows = np.packbits(edges).reshape(directions, height // _CELL, _CELL, -1)
    return np.ascontiguousarray(rows.swapaxes(2, 3)).view(np.uint64).reshape(directions, -1)


def _writing(edges: Edges) -> int:
    """Counts each cell's edges in the direction that has fewest, so that an outline or a horizon counts for nothing."""
    return int(np.bitwise_count(edges).min(axis=0).sum())


def _difference(one: _Look, other: _Look) -> int:
    return int(np.square(one.thumbnail - other.thumbnail).sum()) // one.thumbnail.size
