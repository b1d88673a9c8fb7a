import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.errors import HomeError
from memesift.training.schedule import parse_interval, repeat


@given(st.integers(0, 300), st.integers(0, 99), st.integers(1, 999))
def test_the_parts_of_an_interval_add_up(days, hours, seconds):
    assert parse_interval(f"{days}d {hours}H{seconds}s") == (days * 24 + hours) * 3600 + seconds


@pytest.mark.parametrize("text", ["", "6", "h", "0s", "-1h", "5ms", "6 months", "999d"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="not an interval"):
        parse_interval(text)


def test_a_turn_that_fails_does_not_end_the_schedule():
    failures = [KeyboardInterrupt(), RuntimeError(), HomeError("busy")]

    def turn():
        raise failures.pop()

    with pytest.raises(KeyboardInterrupt):
        repeat(turn, 0.001)
