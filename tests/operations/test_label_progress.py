from unittest import mock

from memesift.cli.options import open_home
from memesift.operations import label_progress
from memesift.operations.label_progress import LabelCounter
from tests.support.commands import run
from tests.support.policies import SUNSHINE, add_policy, label_all


def test_the_count_follows_each_label_and_says_what_a_retrain_would_say(starter, monkeypatch):
    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "2")
    add_policy(home := open_home())
    counter = LabelCounter(home)
    none = counter.progress(SUNSHINE)
    label_all(home, range(300, 340, 2))
    one_class = counter.progress(SUNSHINE)
    assert (none.violating.labels, one_class.violating.labels, one_class.harmless) == (0, 20, none.harmless)
    assert one_class.violating.needed < none.violating.needed == none.harmless.needed
    assert one_class.too_few == run("retrain", "--policy", SUNSHINE, "--json").json()["reason"]
    assert counter.progress("hate").violating.labels == 0

    label_all(home, range(301, 400, 2)[: one_class.harmless.needed])
    label_all(home, range(340, 400, 2)[: one_class.violating.needed + 1])
    assert counter.progress(SUNSHINE).too_few is None
    assert "would have trained" in run("retrain", "--policy", SUNSHINE, "--dry-run").ok()
    run("data", "revoke", "--who", "ann").ok()
    assert counter.progress(SUNSHINE) == none


def test_a_large_set_is_counted_again_after_three_times_as_long_as_its_count_took(starter, monkeypatch):
    monkeypatch.setattr(label_progress, "_ALWAYS_CURRENT", -1)
    monkeypatch.setattr(label_progress, "time", clock := mock.Mock())
    clock.thread_time.side_effect, clock.monotonic.return_value = [0, 0.5, 1, 1.5], 0
    add_policy(home := open_home())
    (counter := LabelCounter(home)).progress(SUNSHINE)
    label_all(home, [300])
    for clock.monotonic.return_value, labels in [(1.4, 0), (1.6, 1)]:
        assert counter.progress(SUNSHINE).violating.labels == labels
