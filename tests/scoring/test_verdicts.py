"""A verdict's `hateful` agrees with its `decision`."""

from types import SimpleNamespace

import pytest

from memesift.inputs.memes import decode_meme
from memesift.operations.reviews import history
from memesift.schema.card import Calibration, Thresholds
from memesift.schema.label import PostSelector
from memesift.schema.submission import Submission
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.scorer import Score, Scorer
from tests.support import memes, videos
from tests.support.homes import query
from tests.support.traffic import post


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
    scorer = Scorer(SimpleNamespace(can_judge=lambda meme: True), Calibration(), Thresholds(review=review), "1")
    verdict = PolicySet.of_hate(scorer).verdict(memes.meme(1), {"hate": Score(score, score)})
    assert (verdict.hateful, verdict.decision) == expected


@pytest.mark.parametrize(("shots", "expected"), [(6, ("allow", [])), (7, ("review", ["frames_skipped"]))])
def test_a_video_with_more_shots_than_are_scored_is_never_allowed(shots, expected):
    scorer = Scorer(SimpleNamespace(can_judge=lambda meme: True), Calibration(), Thresholds(review=0.5), "1")
    meme = decode_meme(Submission(image=videos.encoded(videos.shots(*range(shots))), text="Hello"))
    verdict = PolicySet.of_hate(scorer).verdict(meme, {"hate": Score(0.1, 0.1)})
    assert (verdict.decision, verdict.warnings) == expected
    assert verdict.is_unjudged == bool(verdict.warnings)


def test_a_verdict_that_was_stored_as_hateful_and_allowed_is_read_as_not_hateful(home):
    verdict = post(home, 1, score=0.6, decision="allow")
    query(home, "UPDATE verdicts SET hateful = true")
    assert not history(home, PostSelector(id=verdict)).hateful
    assert [each.verdict.hateful for each in home.verdicts.given(None, None, None)] == [False]
