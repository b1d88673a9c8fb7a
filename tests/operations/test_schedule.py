import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.operations.schedule import parse_interval, retraining
from tests.support.service import wait_until


@given(st.integers(0, 300), st.integers(0, 99), st.integers(1, 999))
def test_the_parts_of_an_interval_add_up(days, hours, seconds):
    assert parse_interval(f"{days}d {hours}H{seconds}s") == (days * 24 + hours) * 3600 + seconds


@pytest.mark.parametrize("text", ["", "6", "h", "0s", "-1h", "5ms", "6 months", "999d"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="not an interval"):
        parse_interval(text)


def test_a_turn_that_fails_does_not_end_the_schedule(home, caplog):
    with retraining(0.1, home.settings, ["--no-such-flag"]):
        wait_until(lambda: caplog.text.count("failed") >= 2)
    assert "The next will still run" in caplog.text


def test_a_retrain_gives_way_to_all_else():
    """It stops where its work would begin, because a busy machine gives such a process almost no time."""
    script = (
        "import os; from memesift.cli import app, options;"
        "options.open_home = lambda: print(os.nice(0), flush=True) or os._exit(0); app.main(['retrain'])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "19\n"
