"""Gathers the report's parts, and fills its template."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from memesift.home import Home
from memesift.matching.label_rules import are_among
from memesift.operations.pages.templates import render
from memesift.schema.meme import TRAINING_SPLITS
from memesift.schema.policy import word_for_violating
from memesift.stats.metrics import FEW, calibration_error_by_chance, too_few
from memesift.stats.rates import cut_at
from memesift.stats.thresholds import HATEFUL_FROM, effective_targets, settings_for
from memesift.store.blobs import atomic_write
from memesift.store.versions import Versions
from memesift.training.evaluate import FileEvaluation
from memesift.training.report.mistakes import worst_mistakes
from memesift.training.report.plots import draw
from memesift.training.report.slices import slice_tables

_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, HATEFUL_FROM, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def write_report(home: Home, found: FileEvaluation, slice_by: Sequence[str], path: Path) -> None:
    subject, card = found.subject, found.subject.version.card
    thresholds = sorted({*_THRESHOLDS, *(threshold for _, threshold in subject.thresholds if threshold is not None)})
    page = render(
        "memesift.training.report",
        "report.html",
        found=found,
        made=datetime.now(UTC),
        policy=card.policy,
        violating=word_for_violating(card.policy),
        few=FEW,
        too_few=too_few(found.violates),
        learnt=_count_learnt(home.versions, found),
        ece_by_chance=calibration_error_by_chance(subject.scores),
        plots=draw(found),
        hateful_from=HATEFUL_FROM,
        base_rate=effective_targets(card.recipe, settings_for(card.policy, home.settings)).base_rate,
        cuts=[cut_at(threshold, subject.scores, found.violates) for threshold in thresholds],
        tables=slice_tables(found, slice_by),
        missed=worst_mistakes(found, violates=True),
        false_alarms=worst_mistakes(found, violates=False),
    )
    with atomic_write(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _count_learnt(versions: Versions, found: FileEvaluation) -> dict[str, int]:
    """Counts, for each version, the file's memes that it trained on."""
    memes, counts = [row.meme for row in found.rows], {}
    for name in (each.version.version for each in (found.subject, found.against) if each):
        learnt = (example.meme for example in versions.examples(name) if example.split in TRAINING_SPLITS)
        counts[name] = int(are_among(memes, learnt).sum())
    return counts
