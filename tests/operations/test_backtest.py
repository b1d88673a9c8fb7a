"""A backtest counts what a threshold or a version would have changed, and changes nothing."""

from datetime import UTC, datetime, timedelta

import pytest

from memesift.cli.options import open_home
from memesift.operations.overview import overview
from memesift.operations.version_backtest import backtest_version
from memesift.review import quotas
from memesift.schema.backtest import BacktestRequest
from tests.support import memes
from tests.support.commands import run
from tests.support.homes import post_long_ago, query
from tests.support.policies import SUNSHINE, add_policy
from tests.support.traffic import label, post, post_scores, scored_meme

SINCE = "2020-01-01"


@pytest.fixture
def home(starter):
    return open_home()


def backtest(*arguments, since=SINCE):
    return run("backtest", "--since", since, *arguments, "--json").json()


def by_scores(home, scores):
    """Tries a version that gives each meme the score that `scores` has for its text."""
    request = BacktestRequest(since=datetime.now(UTC) - timedelta(days=1), model="starter")
    return backtest_version(home, request, lambda some: [scores[each.text] for each in some])


def moves(found):
    return {(each["before"], each["after"]): each["posts"] for each in found["changes"]}


def test_a_threshold_covers_every_verdict_and_moves_only_what_the_model_decided(either_store, home):
    ids = post_scores(home, [0.1, 0.35, 0.45, 0.55, 0.65, 0.95], version="starter", block=0.9)
    post_scores(home, [0.4], version="7")
    post_scores(home, [0.2], version="starter", warnings=["frames_skipped"])
    label(home, post(home, 1, score=0.05), False)
    home.traffic.record(home.traffic.look_up([scored_meme(1, score=0.4)]))
    for verdict, violates in [(ids[2], True), (ids[3], False)]:
        label(home, verdict, violates)
    stored = query(home, "SELECT count(*) FROM audit_log")

    lower, higher = backtest("--review-threshold", "0.3"), backtest("--review-threshold", "0.99")
    assert (lower["posts"], moves(lower), moves(higher)) == (10, {("allow", "review"): 3}, {("review", "allow"): 2})
    assert (lower["before"], lower["after"]) == (
        {"allow": 6, "review": 3, "block": 1},
        {"allow": 3, "review": 6, "block": 1},
    )
    assert (lower["changed_by_version"], "Other versions" in lower["notes"][1]) == ({"starter": 2, "7": 1}, True)
    assert {each["id"]: each["violates"] for each in higher["flips"]} == {ids[3]: False, ids[4]: None}
    before, after = (lower["agreement"][side] for side in ("before", "after"))
    assert [(each["missed"], each["wrongly_flagged"]) for each in (before, after)] == [(1, 1), (0, 2)]
    assert "3 of the 10 posts" in run("backtest", "--since", SINCE, "--review-threshold", "0.3").ok()
    assert (backtest()["changed"], backtest(since="2999-01-01")["posts"]) == (0, 0)
    assert query(home, "SELECT count(*) FROM audit_log") == stored


def test_a_threshold_counts_every_post_though_it_remembers_only_the_newest_memes(home, monkeypatch):
    monkeypatch.setattr("memesift.operations.backtest._MEMES_FOLLOWED", 2)
    for seed in (3, 1, 2, 3, 4):
        post(home, seed, score=0.4)
    found = backtest("--review-threshold", "0.3")
    assert (found["changed"], [each["posts"] for each in found["flips"]]) == (5, [2, 1])


def test_another_policy_is_tried_on_its_own_scores(either_store, home):
    add_policy(home)
    post_scores(home, [0.4, 0.6])
    [its, *_] = post_scores(home, [0.4, 0.6, 9.1234567890123456e-05], SUNSHINE, "starter")
    found = backtest("--policy", SUNSHINE, "--review-threshold", "0.3")
    assert (found["posts"], found["after"]["review"], [each["id"] for each in found["flips"]]) == (5, 2, [its])


def test_a_quarantined_picture_is_neither_shown_nor_scored(home):
    for seed in (1, 2):
        post(home, seed, decision="review", score=0.6, text=str(seed))
    home.quarantines.add(memes.meme(1).picture, "ann", None)
    assert [each["text"] for each in backtest("--review-threshold", "0.7")["flips"]] == ["2"]
    assert [each.text for each in by_scores(home, {"2": 0}).flips] == ["2"]


def test_a_version_weighs_each_audited_picture_by_the_posts_that_it_stands_for(either_store, home, monkeypatch):
    def posted(seeds, chance, **more):
        monkeypatch.setattr(quotas, "audit_chance", lambda *_: chance)
        home.traffic.record([scored_meme(seed, **more) for seed in seeds])

    monkeypatch.setattr("random.random", lambda: 0.0)
    posted([1], 0.1, text="rare")
    posted([2], 0.5, text="common")
    posted(range(3, 13), 0, text="not kept")
    posted([20, 20, 20], 0, text="viral", decision="review")
    posted([21], 0, text="right", decision="review")
    found = by_scores(home, {"rare": 0.9, "common": 0.1, "viral": 0.1, "right": 0.9})
    assert (found.posts, found.rescored, found.basis) == (16, 4, "kept memes")
    assert moves(found.model_dump()) == {("allow", "review"): 10, ("review", "allow"): 3}
    assert 3 <= found.changed_interval[0] < found.changed < found.changed_interval[1] <= 15
    assert [(each.text, each.posts) for each in found.flips] == [("viral", 3), ("rare", 1)]


def test_a_real_version_is_judged_only_on_labels_that_it_did_not_learn(weak):
    for seed in (1, 301, 303):  # version 1 was trained on the first
        label(weak, post(weak, seed, text=memes.caption(seed), decision="review"), True)
    post(weak, 305)
    found = backtest("--model", "1", "--review-threshold", "1")
    assert (found["posts"], moves(found), found["changed_interval"]) == (4, {("review", "allow"): 3}, [3, 4])
    assert (found["agreement"]["after"]["missed"], found["agreement"]["before"]["missed"]) == (2, 0)
    assert "No kept meme stands for 1 of the posts" in " ".join(found["notes"])


def test_bad_values_name_their_cause(home, monkeypatch):
    monkeypatch.setenv("MEMESIFT_BLOCK_THRESHOLD", "0.8")
    for arguments, cause in {
        "": "Missing option '--since'",
        "--since yesterday": "not a time",
        f"--since {SINCE} --review-threshold nan": "finite number",
        f"--since {SINCE} --review-threshold -0.1": "greater than or equal to 0",
        f"--since {SINCE} --review-threshold 0.9": "above the block threshold",
        f"--since {SINCE} --model 9": "There is no version 9",
        f"--since {SINCE} --policy nobody": "There is no policy",
    }.items():
        ran = run("backtest", *arguments.split())
        assert (bool(ran.code), cause in ran.stderr) == (True, True), ran


def test_the_slider_turns_to_the_homes_own_scores_once_there_are_enough(home):
    post_long_ago(home)
    assert overview(home).dial.basis == "held out"
    post_scores(home, [0.1] * 80 + [0.7] * 20, version="starter")
    post_scores(home, [0.9] * 30, version="7")
    dial = overview(home).dial
    [cut] = [each for each in dial.cuts if each.threshold == 0.5]
    assert (dial.basis, dial.recent, dial.memes_per_day) == ("recent", 100, 130)
    assert (cut.reviewed.low, cut.reviewed.value, cut.reviewed.high) == pytest.approx((0.127, 0.2, 0.292), abs=0.001)
    assert cut.precision.low < cut.precision.value < cut.precision.high
