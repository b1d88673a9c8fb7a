"""Evaluates a version on labelled memes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memesift.home import Home
from memesift.inputs.datafile import Row, Rows
from memesift.matching.near_duplicates import group_copies
from memesift.operations.thresholds import thresholds_of
from memesift.schema.card import UNMEASURED, Evaluation, Thresholds
from memesift.schema.early_exit import usable_exits
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example, Meme
from memesift.schema.policy import HATE
from memesift.schema.version import Version
from memesift.scoring.early_exit import score_as_served
from memesift.scoring.files import ScoredRow, score_rows
from memesift.scoring.loader import load_version
from memesift.scoring.progress import track
from memesift.scoring.scorer import Score, Scorer
from memesift.stats.comparison import Difference, difference
from memesift.stats.metrics import evaluate
from memesift.training.datasets import is_barred

_AT_ONCE = 256


def score_all(scorer: Scorer, memes: Sequence[Meme], what: str, *, as_served: bool = False) -> list[Score]:
    """Returns the full model's scores. With `as_served`, a meme that stops early gets its estimate."""
    waiting, scores = track(memes, what, len(memes)), []
    while chunk := list(islice(waiting, _AT_ONCE)):
        scores += score_as_served(scorer, chunk) if as_served else scorer.score(chunk)
    return scores


def evaluate_examples(scorer: Scorer, examples: Sequence[Example]) -> Evaluation:
    if not examples:
        return UNMEASURED
    memes = [each.meme for each in examples]
    scores = [score.calibrated for score in score_all(scorer, memes, "Validating", as_served=True)]
    return evaluate(np.array(scores), np.array([each.violates for each in examples]))


@dataclass(frozen=True)
class VersionResult:
    """One version's results on the rows of a file."""

    version: Version
    thresholds: Thresholds
    scores: NDArray[np.float64]
    evaluation: Evaluation


@dataclass(frozen=True)
class FileEvaluation:
    file: Rows
    rows: list[Row]
    """The usable rows, in the order of every array here."""
    violates: NDArray[np.bool_]
    subject: VersionResult
    against: VersionResult | None = None
    difference: Difference | None = None

    @property
    def skipped(self) -> int:
        return len(self.file) - len(self.rows)


def evaluate_file(home: Home, version: Version, file: Rows, features: Path | None) -> FileEvaluation:
    scorer, rows, scores = _scorer(home, version, features), [], []
    barred = home.quarantines.pictures()
    for result in score_rows(scorer, file):
        if isinstance(result, ScoredRow) and not is_barred(barred, file, result.row):
            rows.append(result.row.on_disk())
            scores.append(result.score)
    if not rows:
        raise BadInputError(f"No row of {file.path} can be used.")
    violates = np.array([row.violates for row in rows], bool)
    return FileEvaluation(file, rows, violates, _result(version, scorer, scores, violates))


def evaluate_against(home: Home, version: Version, evaluated: FileEvaluation, features: Path | None) -> FileEvaluation:
    """Adds another version's results on the same rows."""
    features = features if version.card.recipe.reads_precomputed_features else None
    scorer, memes = _scorer(home, version, features), [row.meme for row in evaluated.rows]
    for row in evaluated.rows:
        try:
            scorer.model.check(row.meme)
        except BadInputError as error:
            raise BadInputError(
                f"Version {version.version} cannot score {evaluated.file.path}:{row.line}: {error}"
            ) from None
    scores = score_all(scorer, memes, f"Scoring with {version.version}", as_served=True)
    other = _result(version, scorer, scores, evaluated.violates)
    change = difference(other.scores, evaluated.subject.scores, evaluated.violates, group_copies(memes))
    return replace(evaluated, against=other, difference=change)


def _scorer(home: Home, version: Version, features: Path | None) -> Scorer:
    """Returns the version's scorer as the service would run it, where a policy takes the shortcut of `hate`."""
    scorer = replace(load_version(home, version, features=features), thresholds=thresholds_of(home, version.card))
    if version.card.policy == HATE or not scorer.early_exits:
        return scorer
    hate = home.versions.get().card
    shortcuts = usable_exits(hate.early_exits, home.settings.early_exit) if hate.encoder == version.card.encoder else {}
    return scorer.taking(next(iter(shortcuts), None))


def _result(version: Version, scorer: Scorer, scores: Sequence[Score], violates: NDArray[np.bool_]) -> VersionResult:
    calibrated = np.array([score.calibrated for score in scores])
    return VersionResult(version, scorer.thresholds, calibrated, evaluate(calibrated, violates))
