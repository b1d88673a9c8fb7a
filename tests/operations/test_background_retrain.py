"""The Retrain button's run is seen, refused and cancelled from any replica. A stand-in takes the command's place."""

import subprocess

import pytest

from memesift.cli.options import open_home
from memesift.operations import background_retrain
from memesift.operations.background_retrain import retrain_in_background
from memesift.operations.retrain_runs import latest_runs
from memesift.schema.retrain import RetrainBusyError, RunEndedError
from tests.support.commands import run
from tests.support.policies import SUNSHINE, add_policy
from tests.support.service import wait_until


@pytest.fixture
def home(starter):
    return open_home()


@pytest.fixture
def started(monkeypatch):
    """The arguments of each command that was started, with a process that sleeps in its place."""

    def start_retrain(settings, arguments, output):
        commands.append((arguments, subprocess.Popen(["sleep", "120"])))
        return commands[-1][1]

    commands = []
    monkeypatch.setattr(background_retrain, "start_retrain", start_retrain)
    yield commands
    for _, process in commands:
        process.kill()


def test_another_replica_sees_the_run_is_refused_a_second_and_cancels_it(either_store, home, started):
    add_policy(home)
    retrain_in_background(home, SUNSHINE)
    [(arguments, process)], [seen] = started, latest_runs(other := open_home(), 5, SUNSHINE)
    assert (arguments, seen.is_running, seen.stage) == ([f"--policy={SUNSHINE}", "--run=1"], True, "starting")
    with pytest.raises(RetrainBusyError, match=f"for {SUNSHINE}"):
        retrain_in_background(other, "hate")
    assert "Another retrain is running" in run("retrain").stderr

    other.retrain_runs.of(SUNSHINE).cancel(seen.number)
    assert process.wait(60) < 0
    assert "cancelled by" in run("models", "runs", "--policy", SUNSHINE).ok()
    assert [each.action for each in home.audit_log.entries()][-2:] == ["retrain.started", "retrain.cancelled"]
    with pytest.raises(RunEndedError):
        other.retrain_runs.of(SUNSHINE).cancel(seen.number)
    wait_until(lambda: run("retrain", "--policy", "hate").code == 0)


def test_a_process_that_dies_is_a_failed_run(home, started):
    retrain_in_background(home, "hate")
    started[0][1].kill()
    wait_until(lambda: not latest_runs(home, 1)[0].is_running)
    assert "exit status -9" in latest_runs(home, 1)[0].error


def test_the_command_finishes_the_record_that_was_made_for_it(home, started):
    retrain_in_background(home, "hate")
    [pressed] = latest_runs(home, 5)
    run("retrain", *started[0][0]).ok()
    [ended] = latest_runs(home, 5)
    assert (ended.started_at, ended.turn.outcome) == (pressed.started_at, "skipped")
    assert "already ended" in run("retrain", *started[0][0]).stderr
    assert latest_runs(home, 5) == [ended]
