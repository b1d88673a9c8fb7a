"""An admin's review budget or threshold is stored, logged and undone, and reaches workers and `score`."""

import numpy as np
import pytest

from memesift.cli.options import open_home
from memesift.operations.thresholds import set_threshold, thresholds_in_force
from memesift.operations.versions import rollback
from memesift.registry.model_store import add_version
from memesift.schema.submission import Submission
from memesift.schema.threshold_choice import ThresholdChangedError, ThresholdRequest
from memesift.schema.version import VersionChangedError
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from tests.support.commands import run
from tests.support.homes import post_long_ago
from tests.support.policies import SUNSHINE, add_policy
from tests.support.traffic import post_scores

SCORES = np.arange(100) / 100


@pytest.fixture
def home(starter):
    post_long_ago(home := open_home())
    return home


def thresholds(*arguments):
    return run("thresholds", *arguments, "--json").json()


def review(*arguments):
    return thresholds(*arguments)["thresholds"]["review"]


def publish_another(home, tmp_path):
    (files := tmp_path / "files").mkdir()
    add_version(home, files, home.versions.get().card, [], "", live=True)


def test_each_change_is_logged_and_an_undo_brings_back_the_one_before(either_store, home):
    post_scores(home, SCORES, version="starter")
    assert review("set", "--review-threshold", "0.3") == 0.3
    assert review("set", "--reviews-per-day", "10") == pytest.approx(0.89)  # of the 100 memes of the last day
    assert [review("reset"), review("undo"), review("undo"), review("undo")] == pytest.approx([0.5, 0.89, 0.3, 0.5])
    assert "nothing to undo" in run("thresholds", "undo").stderr
    logged = [each for each in home.audit_log.entries() if each.action.startswith("threshold")]
    assert [each.action for each in logged] == ["threshold.set"] * 3 + ["threshold.undone"] * 3
    assert (logged[1].details["reviews_per_day"], logged[1].details["memes_per_day"]) == (10, 100)


def test_a_budget_in_a_homes_first_day_needs_the_daily_traffic(starter):
    post_scores(open_home(), SCORES, version="starter")
    assert "give the memes per day too" in run("thresholds", "set", "--reviews-per-day", "10").stderr
    assert review("set", "--reviews-per-day", "240", "--memes-per-day", "2400") == pytest.approx(0.89)


def test_every_worker_and_the_score_command_follow_a_change_at_once(home):
    def decisions():
        served = [worker.run([Submission(text="warm")], record=False).results[0].decision for worker in workers]
        return {*served, run("score", "--text", "warm", "--json").json()["decision"]}

    workers = [Pipeline(Scorer.from_home(home), home.settings, home) for _ in range(2)]
    assert decisions() == {"allow"}
    thresholds("set", "--review-threshold", "0")
    assert decisions() == {"review"}
    thresholds("undo")
    assert decisions() == {"allow"}
    post_scores(home, SCORES / 1e9, version="starter")
    thresholds("set", "--reviews-per-day", "5")
    assert decisions() == {"review"}


def test_a_budget_follows_a_new_version_once_that_has_scored_enough(home, tmp_path):
    post_scores(home, SCORES, version="starter")
    thresholds("set", "--reviews-per-day", "200", "--memes-per-day", "1000")
    publish_another(home, tmp_path)
    assert (review("show"), "keeps its own threshold" in run("thresholds", "show").ok()) == (0.5, True)
    post_scores(home, SCORES / 2, version="1")
    assert (review("show"), thresholds("show")["notices"]) == (pytest.approx(0.79 / 2), [])


def test_a_fixed_threshold_stays_with_its_version_and_returns_with_a_rollback(home, tmp_path):
    thresholds("set", "--reviews-per-day", "200", "--memes-per-day", "1000")
    thresholds("set", "--review-threshold", "0.9")
    publish_another(home, tmp_path)
    post_scores(home, SCORES, version="1")
    assert (review("show"), "was set for version starter" in run("thresholds", "show").ok()) == (0.5, True)
    assert review("set", "--review-threshold", "0.2") == 0.2
    rollback(home)
    assert review("show") == 0.9


def test_a_rules_threshold_ends_with_its_revision_and_an_urgent_policy_has_no_budget(home):
    its = "--policy", SUNSHINE
    add_policy(home)
    assert thresholds("set", "--review-threshold", "0.7", *its)["thresholds"] == {"review": 0.7, "block": None}
    add_policy(home, rule="a cat")
    assert (review("show", *its), review("show")) == (0.5, 0.5)
    post_scores(home, SCORES, SUNSHINE, "starter")
    assert review("set", "--reviews-per-day", "20", *its) == pytest.approx(0.79)
    add_policy(home, priority="urgent")
    post_scores(home, SCORES, SUNSHINE, "starter")
    assert (review("show", *its), "now urgent" in run("thresholds", "show", *its).ok()) == (0.5, True)
    assert "is urgent" in run("thresholds", "set", "--reviews-per-day", "20", *its).stderr


def test_a_setting_outranks_an_admins_choice_and_says_so(home, monkeypatch):
    monkeypatch.setenv("MEMESIFT_REVIEW_THRESHOLD", "0.4")
    shown = thresholds("set", "--review-threshold", "0.7")
    assert (shown["thresholds"]["review"], "`review_threshold` outranks" in shown["notices"][0]) == (0.4, True)
    assert thresholds_in_force(home, "hate").review == 0.7  # this home was opened without the setting


def test_a_bad_or_outdated_request_names_its_cause_and_changes_nothing(home, monkeypatch):
    monkeypatch.setenv("MEMESIFT_BLOCK_THRESHOLD", "0.8")
    for arguments, cause in {
        "": "Give --reviews-per-day or",
        "--review-threshold nan": "finite number",
        "--review-threshold 1.5": "less than or equal to 1",
        "--review-threshold 0.9": "above the block threshold, 0.8",
        "--review-threshold 0.2 --reviews-per-day 5": "not both",
        "--review-threshold 0.2 --policy nobody": "There is no policy",
        "--reviews-per-day 0": "greater than or equal to 1",
        "--reviews-per-day 5": "too little traffic",
        "--reviews-per-day 5 --memes-per-day 5": "all 5 memes",
    }.items():
        ran = run("thresholds", "set", *arguments.split())
        assert (bool(ran.code), cause in ran.stderr) == (True, True), ran
    with pytest.raises(VersionChangedError):
        set_threshold(home, "hate", ThresholdRequest(), live="7")
    with pytest.raises(ThresholdChangedError):
        set_threshold(home, "hate", ThresholdRequest(), latest=7)
    assert home.threshold_choices.standing() == {}
