"""A version's figures on labelled memes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memesift.home import Home
from memesift.inputs.datafile import Row, Rows
from memesift.matching.near_duplicates import group_copies
from memesift.schema.card import Evaluation, Thresholds
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example, Meme
from memesift.schema.recipes import reads_precomputed_features
from memesift.schema.version import Version
from memesift.scoring.files import ScoredRow, score_rows
from memesift.scoring.progress import track
from memesift.scoring.scorer import Score, Scorer
from memesift.stats.comparison import Difference, difference
from memesift.stats.metrics import evaluate
from memesift.training.datasets import is_barred

_AT_ONCE = 256


def score_all(scorer: Scorer, memes: Sequence[Meme], what: str) -> list[Score]:
    waiting, scores = track(memes, what, len(memes)), []
    while some := list(islice(waiting, _AT_ONCE)):
        scores += scorer.score(some)
    return scores


def evaluate_examples(scorer: Scorer, examples: Sequence[Example]) -> Evaluation:
    scores = [score.calibrated for score in score_all(scorer, [each.meme for each in examples], "Validating")]
    return evaluate(np.array(scores), np.array([each.hateful for each in examples]))


@dataclass(frozen=True)
class Measured:
    """One version on the rows of a file."""

    version: Version
    thresholds: Thresholds
    scores: NDArray[np.float64]
    evaluation: Evaluation


@dataclass(frozen=True)
class Measurement:
    file: Rows
    rows: list[Row]
    """Those that can be used, in the order of every array here."""
    hateful: NDArray[np.bool_]
    subject: Measured
    against: Measured | None = None
    difference: Difference | None = None

    @property
    def skipped(self) -> int:
        return len(self.file) - len(self.rows)


def evaluate_file(home: Home, version: Version, file: Rows, features: Path | None) -> Measurement:
    scorer, rows, scores = Scorer.from_home(home, version.version, features=features), [], []
    barred = home.quarantines.pictures()
    for result in score_rows(scorer, file):
        if isinstance(result, ScoredRow) and not is_barred(barred, file, result.row):
            rows.append(result.row.on_disk())
            scores.append(result.score)
    if not rows:
        raise BadInputError(f"No row of {file.path} can be used.")
    hateful = np.array([row.hateful for row in rows], bool)
    return Measurement(file, rows, hateful, _measured(version, scorer, scores, hateful))


def evaluate_against(home: Home, version: Version, found: Measurement, features: Path | None) -> Measurement:
    """Adds another version's figures on the very same rows."""
    features = features if reads_precomputed_features(version.card.recipe) else None
    scorer, memes = Scorer.from_home(home, version.version, features=features), [row.meme for row in found.rows]
    for row in found.rows:
        try:
            scorer.model.check(row.meme)
        except BadInputError as error:
            raise BadInputError(
                f"Version {version.version} cannot score {found.file.path}:{row.line}: {error}"
            ) from None
    other = _measured(version, scorer, score_all(scorer, memes, f"Scoring with {version.version}"), found.hateful)
    change = difference(other.scores, found.subject.scores, found.hateful, group_copies(memes))
    return replace(found, against=other, difference=change)


def _measured(version: Version, scorer: Scorer, scores: Sequence[Score], hateful: NDArray[np.bool_]) -> Measured:
    calibrated = np.array([score.calibrated for score in scores])
    return Measured(version, scorer.thresholds, calibrated, evaluate(calibrated, hateful))
