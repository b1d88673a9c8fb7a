import pytest

from memesift.judge import files
from memesift.judge.files import BudgetSpentError, JudgeGaveUpError, ask_each
from memesift.judge.protocol import JudgeDownError, JudgeNonsenseError, JudgeRateLimitedError
from memesift.schema.hash_list import ListRule
from tests.support import memes
from tests.support.judges import ScriptedJudge

MEMES = [memes.meme(seed) for seed in range(3)]


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setattr(files.time, "sleep", (pauses := []).append)
    return pauses


def failing_first(*errors):
    waiting = list(errors)

    def decide(_):
        if waiting:
            raise waiting.pop(0)
        return 0.9

    return ScriptedJudge(decide)


def answered(home, judge, per_day=100):
    return [meme for meme, _ in ask_each(home.engine, judge, home.policies.get("hate"), MEMES, per_day)]


def test_it_waits_out_a_fault_at_no_cost_and_passes_over_nonsense(home, pauses):
    judge = failing_first(JudgeRateLimitedError("Busy.", retry_after=30), JudgeNonsenseError("Odd."))
    assert (answered(home, judge), pauses, home.judging.status().spent) == (MEMES[1:], [30], 3)


@pytest.mark.parametrize("errors", [[JudgeDownError("Gone.")] * 5, [JudgeRateLimitedError("Gone.", retry_after=900)]])
def test_it_gives_up_on_a_lasting_fault_and_names_it(home, errors):
    with pytest.raises(JudgeGaveUpError, match=r"Gone\. Its answers so far are kept"):
        answered(home, failing_first(*errors))


def test_it_stops_at_the_days_budget(home):
    with pytest.raises(BudgetSpentError, match="2 requests for today"):
        answered(home, judge := ScriptedJudge(), per_day=2)
    assert judge.asked == MEMES[:2]


def test_a_quarantined_or_listed_picture_is_never_sent(home):
    home.quarantines.add(MEMES[0].picture, "ann", None)
    home.hash_lists.save(
        ListRule(name="known", policy="hate", action="block", distance=0), MEMES[1].picture.pdq_variants[:32]
    )
    assert answered(home, judge := ScriptedJudge()) == judge.asked == MEMES[2:]
