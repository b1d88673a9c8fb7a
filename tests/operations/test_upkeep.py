import asyncio
import threading

import numpy as np
import pytest
from sqlalchemy import Engine, event

from memesift.home import Home
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import request_review
from memesift.operations.upkeep import Upkeep
from memesift.schema.meme import Example
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.review import ReviewRequest
from memesift.schema.settings import Settings
from memesift.serving.gateway.upkeep import run_upkeep
from tests.support import memes
from tests.support.commands import run
from tests.support.homes import blobs, let_days_pass, post_with_features, query, refs, traces
from tests.support.traffic import label, post, scored_meme, told, with_picture_stored

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr("memesift.operations.retention._AT_ONCE", 2)
    monkeypatch.setattr("memesift.operations.upkeep.PAUSE", 0)


def after(home, days):
    let_days_pass(home, days)
    return Upkeep(home).run()


def with_pictures(home, seeds):
    return [seed for seed in seeds if home.memes.has_picture_stored(scored_meme(seed).meme)]


def capped(home, less):
    return Home(Settings.load(max_disk_gb=(Upkeep(home).used() - less) / 10**9))


def test_each_kind_of_post_stays_for_its_own_time(home):
    kinds = {"plain": {}, "candidate": {"pseudo_label": True}, "held": {"decision": "review"}}
    kinds |= {"blocked": {"decision": "block"}, "appealed": {}, "reported": {}, "labelled": {}, "barred": {}}
    for seed, (name, more) in enumerate(kinds.items()):
        post_with_features(home, seed, ref=name, text=f"words of the {name}", **more)
    request_review(home, ReviewRequest(ref="appealed", kind="appeal", image=memes.picture(4)))
    request_review(home, ReviewRequest(ref="reported", image=memes.picture(5)))
    label(home, home.verdicts.find(None, "labelled").verdict.id, False, image=memes.picture(6))
    quarantine(home, QuarantineRequest(ref="barred"))

    after(home, 6)
    assert with_pictures(home, range(8)) == [1, 2, 3, 4, 5, 6]
    assert after(home, 23)[:3] == (0, 2, False)
    assert (refs(home), with_pictures(home, range(8))) == ({*kinds}, [3, 4, 5, 6])
    assert after(home, 2).posts == 3
    assert refs(home) == {"blocked", "appealed", "reported", "labelled", "barred"}
    assert after(home, 148)[:2] == (0, 0)
    assert after(home, 2)[:2] == (3, 3)
    assert (refs(home), with_pictures(home, range(8))) == ({"labelled", "barred"}, [6])
    assert len(blobs(home)) == 1
    assert traces(home, *(f"words of the {name}" for name in kinds.keys() - refs(home))) == []
    assert traces(home, "words of the labelled")


def test_a_post_that_a_label_on_its_copy_blocks_stays_as_a_blocked_one(home):
    for seed, hateful in enumerate([True, False]):
        post(home, seed, ref=f"copy {hateful}")
        label(home, post(home, seed, ref=f"labelled {hateful}"), hateful)
    after(home, 31)
    assert refs(home) == {"labelled True", "labelled False", "copy True"}
    after(home, 150)
    assert refs(home) == {"labelled True", "labelled False"}


def test_an_appeal_has_its_own_time_however_late_it_comes(home):
    post(home, 1, decision="block", ref="late")
    after(home, 179)
    request_review(home, ReviewRequest(ref="late", kind="appeal"))
    after(home, 170)
    assert home.review_queue.ask("a").kind == "appeal"
    assert with_pictures(home, [1]) == [1]


def test_a_meme_stays_as_long_as_its_latest_post_and_a_shared_file_as_long_as_any_meme(home):
    post(home, 1, ref="old")
    post_with_features(home, 2, pseudo_label=True, text="one caption")
    post_with_features(home, 3, pseudo_label=True, text="a shared caption")
    let_days_pass(home, 29)
    post(home, 1, ref="new")
    sharing = post_with_features(home, 2, pseudo_label=True, text="A shared caption")
    after(home, 2)
    assert home.verdicts.find(None, "new").meme.text == "hello"
    assert refs(home) == {"new", None}
    assert all(map(home.features.has, sharing.features))
    assert len(blobs(home)) == 1 + len(sharing.features)


def test_retention_outranks_a_longer_wait_and_nobody_is_left_waiting():
    home = Home(Settings.load(retention_days=2))
    post(home, 1, decision="review", ref="first")
    post(home, 2, decision="review", ref="alone")
    let_days_pass(home, 1)
    second = post(home, 1, decision="review", ref="second")
    after(home, 1.5)
    assert told(home) == [("alone", "expired", None), ("first", "expired", None)]
    assert with_pictures(home, [1, 2]) == [1]
    assert home.review_queue.ask("a").id == second


def test_a_meme_that_a_version_learnt_from_keeps_the_post_by_which_it_can_be_forgotten(weak):
    after(weak, 400)  # the features of its probes go
    post(weak, 900, pseudo_label=True, ref="first")
    post(weak, 900, ref="again")
    second = weak.versions.get().model_copy(update={"version": "2", "live": False})
    weak.versions.add(second, "", [Example(scored_meme(900).meme, True, source="candidate")])
    trained_on = blobs(weak)
    after(weak, 400)
    assert (refs(weak), blobs(weak)) == ({"first"}, trained_on)
    assert run("data", "forget", "--ref", "first", "--json").json()["versions"] == ["2"]


def test_files_that_no_meme_claims_go_in_time(home):
    label(home, post_with_features(home, 1, decision="review").verdict.id, True)
    claimed = blobs(home)
    with_picture_stored(home, memes.meme(2), memes.picture(2))
    home.features.put(f"picture/{memes.meme(3).picture.digest}", np.ones(2, np.float32))
    assert [(after(home, days), len(blobs(home) - claimed))[1] for days in (6, 2, 23)] == [2, 1, 0]
    assert blobs(home) == claimed


@pytest.mark.embedded
def test_links_count_for_nothing_against_the_cap(home, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (weights := tmp_path / "elsewhere" / "weights").write_bytes(bytes(10**6))
    before = Upkeep(home).used()
    for name, target in {"file": weights, "folder": weights.parent, "dangling": tmp_path / "gone"}.items():
        (home.settings.home / name).symlink_to(target)
    assert Upkeep(home).used() == before


def test_the_cap_evicts_the_oldest_candidates_first_and_labels_never(home):
    post(home, 0, decision="block")
    post(Home(Settings.load(sample_rate=1)), 1)
    for seed in (2, 3, 4):
        post(home, seed, pseudo_label=True)
    label(home, post(home, 5, pseudo_label=True), True)
    post(home, 6, decision="review", pseudo_label=True)
    barred = quarantine(home, QuarantineRequest(id=post(home, 7, decision="block")))

    assert not Upkeep(capped(home, less=-1)).run().evicted
    left = []
    for _ in range(5):
        done = Upkeep(capped(home, less=1)).run()
        assert (done.pictures, done.evicted, done.over_cap) == (1, True, False)
        left.append(with_pictures(home, range(7)))
    assert left == [[0, 1, 3, 4, 5, 6], [0, 1, 4, 5, 6], [0, 1, 5, 6], [0, 5, 6], [5, 6]]
    assert [each.meme.key for each in home.traffic.kept() if home.memes.has_picture_stored(each.meme)] == [
        scored_meme(6).meme.key
    ]

    done = Upkeep(Home(Settings.load(max_disk_gb=1e-9))).run()
    assert (done.posts, done.pictures, done.over_cap) == (0, 0, True)
    assert len(home.labels.examples()[0]) == len(home.quarantines.files(barred.quarantine_id)) == 1
    assert [home.review_queue.ask("a").kind, home.review_queue.ask("a")] == ["flagged", None]


@pytest.mark.embedded
def test_the_cap_takes_old_posts_last_and_only_as_many_as_it_must(home, monkeypatch):
    post(home, 0, decision="block", ref="blocked")
    for number in range(10):
        post(home, 1, text=f"{number} {'long ' * 3000}", ref=str(number))
    let_days_pass(home, 8)
    # Between three and four posts' worth, as a text is stored again for searching.
    assert not Upkeep(capped(home, less=len(memes.picture(0)) + 110_000)).run().over_cap
    assert refs(home) == {"blocked", *"456789"}
    monkeypatch.setenv("MEMESIFT_MAX_DISK_GB", "1e-9")
    post(home, 1, ref="new")
    assert run("data", "tidy", "--json").json()["over_cap"]
    assert refs(home) == {"blocked", "new"}


@pytest.mark.embedded
def test_no_table_that_grows_with_traffic_is_scanned_under_the_write_lock(home):
    for seed in range(6):
        post(home, seed, decision=["allow", "review", "block"][seed % 3], pseudo_label=True)
    label(home, post(home, 9), True)
    let_days_pass(home, 200)
    plans = []

    def explain(connection, cursor, statement, parameters, context, many):
        if cursor.connection.in_transaction:
            plan = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters[0] if many else parameters)
            plans.extend(row[3] for row in plan)

    event.listen(Engine, "before_cursor_execute", explain)
    try:
        assert Upkeep(home).run().posts == 6
    finally:
        event.remove(Engine, "before_cursor_execute", explain)
    scanned = {plan.split()[1] for plan in plans if plan.startswith("SCAN")}
    assert any(plan.startswith("SEARCH quarantines") for plan in plans)
    assert scanned.isdisjoint(["verdicts", "memes", "labels", "reviews", "examples", "candidates", "quarantines"])


def test_a_round_stops_when_asked_and_the_service_finishes_it(home):
    for seed in range(5):
        post(home, seed)
    let_days_pass(home, 31)
    (stopping := threading.Event()).set()
    assert Upkeep(home).run(stopping).posts == 0

    async def serve():
        upkeep = asyncio.create_task(run_upkeep(home))
        while query(home, "SELECT * FROM memes"):
            assert not upkeep.done()
            await asyncio.sleep(0.02)
        upkeep.cancel()

    asyncio.run(serve())
    assert refs(home) == set()
