"""Computes a version's metrics on slices of a file."""

from collections.abc import Sequence
from typing import NamedTuple

from memesift.schema.meme import Meme
from memesift.stats.metrics import auroc, evaluate, too_few
from memesift.stats.rates import Cut, cut_at
from memesift.stats.slices import MAX_SLICES, Slices, by_value, slice_cells
from memesift.training.evaluate import FileEvaluation

_MAX_DEFAULT_COLUMNS = 6


class Slice(NamedTuple):
    name: str
    cut: Cut
    """The rates at the review threshold."""
    auroc: float | None
    interval: tuple[float, float] | None
    other_auroc: float | None


def slice_tables(found: FileEvaluation, columns: Sequence[str]) -> list[tuple[str, list[Slice]]]:
    """Returns a table for each column. With none given, it uses columns with few values, and the memes' contents."""
    tables = [(name, slice_cells(_cells(found, name))) for name in dict.fromkeys(columns)] or _default_tables(found)
    return [(title, [_measure(found, *each) for each in slices]) for title, slices in tables]


def _default_tables(found: FileEvaluation) -> list[tuple[str, Slices]]:
    roles, tables = {name: role for role, name in found.file.roles.items()}, []
    for name in found.file.columns:
        if name.strip() and roles.get(name) in (None, "label"):
            slices, least = by_value(_cells(found, name)), 3 if name in roles else 2  # labels may come in grades
            if least <= len(slices) <= min(MAX_SLICES, len(found.rows) // 2):
                tables.append((name, slices))
    made_of = [(title, by_value([kind(row.meme) for row in found.rows])) for title, kind in _KINDS.items()]
    return tables[:_MAX_DEFAULT_COLUMNS] + [(title, sorted(slices)) for title, slices in made_of if len(slices) > 1]


def _contents(meme: Meme) -> str:
    return "text only" if meme.picture is None else "picture and text" if meme.text or meme.caption else "picture only"


def _length(meme: Meme) -> str:
    words = len(f"{meme.text} {meme.caption}".split())
    return "0 to 9 words" if words < 10 else "10 to 24 words" if words < 25 else "25 words or more"


_KINDS = {"Contents": _contents, "Length of text": _length}


def _cells(found: FileEvaluation, column: str) -> list[object]:
    return [row.cells.get(column) for row in found.rows]


def _measure(found: FileEvaluation, name: str, rows: list[int]) -> Slice:
    scores, violates = found.subject.scores[rows], found.violates[rows]
    cut = cut_at(found.subject.thresholds.review, scores, violates)
    if violates.all() or not violates.any():
        return Slice(name, cut, None, None, None)
    interval = None if too_few(violates) else evaluate(scores, violates).intervals["auroc"]
    other = auroc(found.against.scores[rows], violates) if found.against else None
    return Slice(name, cut, auroc(scores, violates), interval, other)
