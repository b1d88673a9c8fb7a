import pytest

from memesift.judge import files
from memesift.judge.files import BudgetSpentError, JudgeGaveUpError, ask_each
from memesift.judge.protocol import JudgeDownError, JudgeNonsenseError, JudgeRateLimitedError
from memesift.schema.hash_list import ListRule
from memesift.schema.judgement import Answer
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


def answered(home, judge, per_day=100, asked=MEMES):
    outcomes = ask_each(home.engine, judge, home.policies.get("hate"), asked, per_day)
    return [meme for meme, outcome in outcomes if isinstance(outcome, Answer)]


def test_it_waits_out_a_fault_at_no_cost_and_passes_over_nonsense(home, pauses):
    judge = failing_first(JudgeRateLimitedError("Busy.", retry_after=30), JudgeNonsenseError("Odd."))
    assert (answered(home, judge), pauses, home.judging.status().spent) == (MEMES[1:], [30], 3)


@pytest.mark.parametrize("errors", [[JudgeDownError("Gone.")] * 5, [JudgeRateLimitedError("Gone.", retry_after=900)]])
def test_it_gives_up_on_a_lasting_fault_and_names_it(home, errors):
    with pytest.raises(JudgeGaveUpError, match=r"Gone\. Its answers so far are kept"):
        answered(home, failing_first(*errors))


def test_it_gives_up_a_meme_that_keeps_failing_and_goes_on(home):
    assert answered(home, failing_first(*[JudgeDownError("Status 500.")] * 3)) == MEMES[1:]


def test_it_stops_for_nonsense_only_if_many_memes_in_a_row_get_it(home):
    errors = [JudgeNonsenseError("Odd.")] * 20
    assert len(answered(home, failing_first(*errors[1:]), asked=MEMES * 7)) == 2
    with pytest.raises(JudgeGaveUpError, match="Odd"):
        answered(home, failing_first(*errors), asked=MEMES * 7)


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
