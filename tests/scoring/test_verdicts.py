"""A verdict's `hateful` agrees with its `decision`."""

import pytest

from memesift.schema.card import Calibration, Thresholds
from memesift.scoring.scorer import Score, Scorer
from tests.support import memes


@pytest.mark.parametrize(
    ("review", "score", "expected"),
    [
        (0.8, 0.6, (False, "allow")),
        (0.8, 0.8, (True, "review")),
        (0.3, 0.4, (False, "review")),
        (0.3, 0.5, (True, "review")),
    ],
)
def test_a_meme_is_hateful_from_a_half_unless_its_score_is_allowed(review, score, expected):
    verdict = Scorer(None, Calibration(), Thresholds(review=review), "1").verdict(memes.meme(1), Score(score, score))
    assert (verdict.hateful, verdict.decision) == expected
