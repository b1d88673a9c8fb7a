"""A retrained version sends people as many posts as the version that it replaces."""

import shutil

import numpy as np
import pytest

from memesift.home import Home
from memesift.operations.overview import overview
from memesift.registry import archive
from memesift.registry.model_store import add_version, archive_path
from memesift.schema.card import Thresholds
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from tests.support import memes
from tests.support.commands import import_labels, run
from tests.support.homes import let_days_pass
from tests.support.prepared import once_per_run, working_in

LABELLED, POSTED = range(300, 400), range(1000, 1120)
"""Half of each are hateful, so a threshold that is set for recall sends half of the traffic to review."""


def reviewed(seeds=POSTED):
    scorer, posts = Scorer.from_home(Home(Settings.load())), list(map(memes.meme, seeds))
    return np.mean([each.decision == "review" for each in PolicySet.of_hate(scorer).verdicts(posts)])


def publish_at_load(home, share):
    """Publishes the live model again, with a threshold that sends `share` of the posts to review."""
    scores = [each.calibrated for each in Scorer.from_home(home).score(list(map(memes.meme, POSTED)))]
    card = home.versions.get().card.model_copy(update={"thresholds": Thresholds(review=np.quantile(scores, 1 - share))})
    with archive.unpacked(archive_path(home, "1")) as folder:
        shutil.rmtree(folder / "MAR-INF")
        (folder / "memesift_handler.py").unlink()
        add_version(home, folder, card, home.versions.examples("1"), "", live=True)


@pytest.fixture(scope="module")
@once_per_run
def _busy_home(tmp_path_factory, _weak_home, _built_starter):
    folder = shutil.copytree(_weak_home, tmp_path_factory.mktemp("busy") / "home")
    foreign = [Submission(text=f"Сегодня на улице очень хорошая погода, storm {day}") for day in range(30)]
    with working_in(folder, _built_starter):
        publish_at_load(Home(Settings.load()), 0.1)
        home = Home(Settings.load(sample_rate=1, max_sampled=100_000))
        Pipeline(Scorer.from_home(home), home.settings, home).run([*map(memes.submission, POSTED), *foreign])
        import_labels(folder.parent / "new.jsonl", LABELLED)
    return folder


@pytest.fixture
def busy(_busy_home, starter, tmp_path):
    """A home with new labels, whose live version 2 has sent a tenth of the English posts to review.

    A fifth of its traffic is Russian, which goes to review at any threshold.
    """
    shutil.copytree(_busy_home, tmp_path / "home", dirs_exist_ok=True)
    return Home(Settings.load())


def retrain():
    return run("retrain", "--json").json()


def test_a_promotion_keeps_the_review_load_and_states_the_recall_at_it(busy, monkeypatch):
    turn = retrain()
    assert (turn["outcome"], reviewed()) == ("promoted", pytest.approx(0.1, abs=0.01))
    load, recall = turn["gate"]["reviewed"], turn["gate"]["recall"]
    assert list(load.values()) == pytest.approx([0.08, 0.08], abs=0.01)
    assert recall["challenger"] == reviewed(range(101, 160, 2))
    assert f"send {load['challenger']:.1%} of traffic to review" in turn["reason"]
    assert f"catch {recall['challenger']:.1%} of" in turn["reason"]
    dial = overview(busy).dial
    [shown] = [cut.reviewed.value for cut in dial.cuts if cut.threshold == dial.thresholds.review]
    assert shown == pytest.approx(0.08, abs=0.03)

    again = run("models", "repeat", turn["version"], "--json").json()
    assert again["card"]["thresholds"] == dial.thresholds.model_dump()

    monkeypatch.setenv("MEMESIFT_REVIEWS_PER_DAY", "240")
    monkeypatch.setenv("MEMESIFT_MEMES_PER_DAY", "1000")
    assert 0.2 < reviewed() <= 0.3  # a budget is met on the same sample


def test_a_meme_that_is_posted_a_hundred_times_is_one_review(busy):
    home, harmless = Home(Settings.load(sample_rate=1, max_sampled=100_000)), POSTED[::2]
    scorer = Scorer.from_home(home)
    scores = [each.calibrated for each in scorer.score(list(map(memes.meme, harmless)))]
    assert max(scores) >= scorer.thresholds.review
    Pipeline(scorer, home.settings, home).run([memes.submission(harmless[np.argmax(scores)])] * 100)
    assert (retrain()["outcome"], reviewed()) == ("promoted", pytest.approx(0.1, abs=0.01))


def test_a_new_version_keeps_the_load_of_an_admins_fixed_threshold_and_not_its_score(busy):
    scores = [each.calibrated for each in Scorer.from_home(busy).score(list(map(memes.meme, POSTED)))]
    run("thresholds", "set", "--review-threshold", np.quantile(scores, 0.7)).ok()
    assert (retrain()["outcome"], reviewed()) == ("promoted", pytest.approx(0.3, abs=0.01))
    assert run("thresholds", "show", "--json").json()["choice"] is None


def test_the_operators_threshold_stands_and_the_turn_says_what_it_does(busy, monkeypatch):
    monkeypatch.setenv("MEMESIFT_REVIEW_THRESHOLD", "0.5")
    turn = retrain()
    assert turn["gate"]["reviewed"]["challenger"] == pytest.approx(0.8 * reviewed(), abs=0.01)
    assert (reviewed() > 0.4, "review_threshold" in turn["reason"]) == (True, True)


def test_with_no_recent_traffic_the_load_is_estimated_from_labels(busy):
    let_days_pass(busy, 8)
    turn = retrain()
    assert (turn["gate"]["sampled"], "estimated from the labels" in turn["reason"]) == (0, True)
    assert turn["gate"]["reviewed"]["challenger"] <= turn["gate"]["reviewed"]["live"] + 0.02
    assert reviewed(POSTED[1::2]) > 0.9
