from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given
from hypothesis import strategies as st

from memesift.judge.pacing import allowance, pause_after
from memesift.judge.protocol import JudgeDownError, JudgeNonsenseError, JudgeRateLimitedError

MIDNIGHT = datetime(2026, 1, 1, tzinfo=UTC)


@given(st.integers(0, 10**6), st.integers(0, 86_398))
def test_the_allowance_grows_through_the_day_to_the_whole_budget(per_day, second):
    now, later, last = (MIDNIGHT + timedelta(seconds=each) for each in (second, second + 1, 86_399.999))
    spare, *awaited = (allowance(per_day, at, is_awaited=n > 0) for n, at in enumerate([now, now, later, last]))
    assert 0 <= spare <= awaited[0] <= awaited[1] <= awaited[2] == per_day
    assert awaited[0] - spare >= per_day // 4


def test_the_first_hour_in_utc_gets_little_more_than_the_reserve():
    one = (MIDNIGHT + timedelta(hours=1)).astimezone(timezone(timedelta(hours=-5)))
    assert [allowance(1000, one, is_awaited=each) for each in (True, False)] == [282, 31]
    assert allowance(5, one, is_awaited=True) == 5


def test_the_pause_doubles_up_to_a_limit_and_obeys_the_server():
    def seconds(error, failures):
        return pause_after(error, failures).total_seconds()

    for failures, most in ((1, 2), (4, 16), (10**6, 300)):
        assert most / 2 <= seconds(JudgeDownError(""), failures) <= most
    assert [seconds(JudgeRateLimitedError("", asked), 1) for asked in (90, float("inf"))] == [90, 3600]
    assert seconds(JudgeNonsenseError(""), 4) == 0 < seconds(JudgeNonsenseError(""), 5)
