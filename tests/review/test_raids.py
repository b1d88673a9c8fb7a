"""Many copies from many senders become one review task, which one action settles."""

from contextlib import closing

import pytest

from memesift.home import Home
from memesift.operations.erasure.steps import Erasure
from memesift.operations.quarantine import quarantine
from memesift.review.grouping import Grouping
from memesift.schema.erasure import ErasureRequest
from memesift.schema.errors import BadInputError, NotFoundError, TaskTakenError
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.raid import SettleRequest
from memesift.store.database import writing
from memesift.store.memes import add_memes
from tests.support.copies import NEGATED, OTHER_WORDS, WORDS, bordered, cropped, heard, mirrored, original, send
from tests.support.gateway import bearer, gateway
from tests.support.homes import let_days_pass, query
from tests.support.traffic import answer, asked, label, scored_meme

pytestmark = pytest.mark.usefixtures("either_store")

VARIANTS = [original(), mirrored(), *(change(1, pixels) for change in (cropped, bordered) for pixels in range(8, 13))]
REFS = [f"{number:02}" for number in range(len(VARIANTS))]


def raid(*replicas, senders=5, count=12, **more):
    """Posts the variants to each replica in turn, and returns their verdicts."""
    return [
        send(
            replicas[at % len(replicas)],
            VARIANTS[at],
            WORDS + "!" * at,
            ref=REFS[at],
            sender=f"s{at % senders}" if senders else None,
            **more,
        )
        for at in range(count)
    ]


def test_one_action_settles_a_raid_across_replicas_and_one_undoes_it(home):
    send(home, original(), OTHER_WORDS, ref="same template", sender="t")
    with closing(Home(home.settings)) as replica:
        assert {each.decision for each in raid(home, replica)} == {"allow"}
    send(home, cropped(1, 13), NEGATED, ref="outlier", sender="o")
    [summary], [question] = home.raids.open(), asked(home)
    assert (summary.posts, summary.senders, question.kind, question.raid) == (13, 6, "raid", summary.raid)
    found = home.raids.get(summary.raid)
    assert [each.is_kept for each in found.members] == [False] * 9 + [True] * 4
    assert [each.is_outlier for each in found.members] == [False] * 12 + [True]
    assert (sum(each.posts for each in found.timeline), found.top_senders[0].posts, heard(home)) == (13, 3, [])

    assert home.traffic.kept() == []

    settled = home.raids.settle(summary.raid, SettleRequest(violates=True, seen_until=found.as_of))
    assert (settled.posts, heard(home)) == (12, [(ref, "labelled", "block") for ref in REFS])
    assert (home.raids.open(), home.raids.get(summary.raid).state) == ([], "settled")
    examples, without_picture = home.labels.examples()
    assert (len(examples), without_picture) == (1, 0)
    assert send(home, cropped(1, 13), NEGATED, ref="outlier again").decision == "allow"
    assert send(home, cropped(1, 14), ref="later").decided_by == "match"
    with pytest.raises(TaskTakenError):
        home.raids.settle(summary.raid, SettleRequest(violates=False))

    home.raids.undo(summary.raid, home.raids.labels(summary.raid), "a")
    assert heard(home) == [(ref, "undone", "allow") for ref in [*REFS, "later"]]
    assert [each.raid for each in home.raids.open()] == [summary.raid]
    assert home.audit_log.count("raid.raised") == 1


def test_its_held_posts_are_asked_about_once_and_those_left_out_by_themselves(home):
    raid(home, decision="review")
    assert (home.review_queue.waiting().total, [each.kind for each in asked(home)]) == (1, ["raid"])
    [summary] = home.raids.open()
    members = [each.meme for each in home.raids.get(summary.raid).members]
    for left_out, cause in ((members, "nothing to label"), (["another"], "not in this raid")):
        with pytest.raises(BadInputError, match=cause):
            home.raids.settle(summary.raid, SettleRequest(violates=False, left_out=left_out))
    home.raids.settle(summary.raid, SettleRequest(violates=False, left_out=members[:1]))
    assert heard(home) == [(ref, "labelled", "allow") for ref in REFS[1:]]
    assert [(each.kind, each.ref) for each in asked(home)] == [("flagged", REFS[0])]


def test_a_program_that_knows_nothing_of_raids_can_answer_its_task(home):
    raid(home)
    [question] = asked(home)
    answer(home, question, True)
    assert (heard(home), home.raids.open()) == ([(ref, "labelled", "block") for ref in REFS], [])
    assert len(home.raids.undo(question.raid, home.raids.labels(question.raid), "a").labels) == 1
    assert heard(home) == [(ref, "undone", "allow") for ref in REFS]


@pytest.mark.parametrize("case", ["few posts", "few senders", "no senders", "slow", "cleared", "blocked"])
def test_what_is_not_raised(home, case):
    if case == "slow":
        raid(home, count=6)
        query(home, "UPDATE verdicts SET created_at = '2020-01-01 00:00:00.000000'")
    if case in ("cleared", "blocked"):
        label(home, send(home, original()).id, case == "blocked")
    raid(
        home, senders={"few senders": 4, "no senders": 0}.get(case, 5), count=9 if case in ("few posts", "slow") else 11
    )
    assert (len(query(home, "SELECT id FROM clusters")), home.raids.open()) == (1, [])


def test_a_raid_that_was_cleared_is_not_raised_again_the_next_day(home):
    raid(home, count=10)
    home.raids.settle(home.raids.open()[0].raid, SettleRequest(violates=False))
    let_days_pass(home, 1)
    with closing(Home(home.settings)) as restarted:
        send(restarted, original(2))
        for number in range(10):
            send(restarted, cropped(1, 14), sender=str(number))
    assert (home.raids.open(), asked(home)) == ([], [])


def test_two_replicas_that_see_a_new_meme_at_once_start_one_cluster(home):
    posted, found = [scored_meme(1, image=image, text=WORDS).meme for image in (original(), cropped())], []
    with home.engine.connect() as connection:
        groupings = [Grouping(connection, [meme]) for meme in posted]
    for meme, grouping in zip(posted, groupings, strict=True):
        with writing(home.engine) as connection:
            add_memes(connection, [meme])
            found += grouping.save(connection).values()
    assert found[0] == found[1]


def test_it_outlives_the_posts_that_are_forgotten_and_hides_what_is_in_quarantine(home):
    verdicts = raid(home)
    Erasure(home).forget(ErasureRequest(refs=[REFS[0], REFS[9]]))
    send(home, cropped(1, 14), ref="joins")
    [summary] = home.raids.open()
    assert (summary.posts, asked(home)[0].ref) == (11, REFS[10])
    quarantine(home, QuarantineRequest(id=verdicts[1].id))
    found = home.raids.get(summary.raid)
    assert (home.raids.open(), found.members, found.meme, found.not_shown) == ([], [], None, 11)
    with pytest.raises(NotFoundError):
        home.raids.get(2**70)


@pytest.mark.embedded
def test_a_moderator_settles_a_raid_over_http_and_the_metrics_count_it(home):
    raid(home, count=10)
    secret = home.keys.create("moderator", "review", 1000)[1]
    with gateway(home.settings.home) as running:
        running.http.headers.update(bearer(secret))
        [summary] = running.http.get("/v1/raids").json()
        path = f"/v1/raids/{summary['raid']}"
        seen = {"violates": True, "left_out": [], "seen_until": running.http.get(path).json()["as_of"]}
        assert running.http.post(f"{path}/labels", json=seen).json()["posts"] == 10
        assert running.http.post(f"{path}/labels", json=seen).status_code == 409
        assert {label.who for label in home.raids.labels(summary["raid"])} == {"moderator"}
        assert running.http.delete(f"{path}/labels").json()["posts"] == 10
        hits = running.http.post("/review/api/posts", data={"sender": "s0"}, files={"image": original()}).json()["hits"]
        assert [hit["verdict"]["ref"] for hit in hits] == ["05", "00"]
        metrics = running.http.get("/metrics").text
    assert {"memesift_raids_open 1.0", "memesift_raids_raised_total 1.0"} <= set(metrics.splitlines())
