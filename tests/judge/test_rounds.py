import pytest

from memesift.store import judgements
from memesift.store.policies import get_policy
from tests.support.traffic import post

pytestmark = pytest.mark.usefixtures("either_store")


def judgement_of(home, verdict, model="fake", policy="hate"):
    with home.engine.connect() as connection:
        meme = home.verdicts.find(verdict, None).meme
        return judgements.about(connection, model, get_policy(connection, policy), [meme])[0]


def test_a_flagged_post_is_judged_once_through_the_server(judge_server, home):
    verdict = post(home, 1, decision="review", text="Hail on Monday")
    assert judge_server.requests == []
    assert len(home.judging.run_round(home.judge)) == 1
    assert home.judging.run_round(home.judge) == []
    [request], stored = judge_server.requests, judgement_of(home, verdict)
    assert request.picture.format == "JPEG"
    assert "hail on monday" in request.words["text"].lower()
    assert (stored.probability, stored.from_logprobs) == (pytest.approx(0.9), True)
    assert (stored.reason, stored.purpose) == ("It is about the weather.", "flagged")
