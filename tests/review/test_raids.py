"""Many copies from many senders become one review task, which one action settles."""

import random
from contextlib import closing
from itertools import permutations
from string import ascii_lowercase

import pytest

from memesift.home import Home
from memesift.operations.erasure.steps import Erasure
from memesift.operations.labels import give_label, undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.upkeep import Upkeep
from memesift.review.grouping import Grouping
from memesift.schema.erasure import ErasureRequest
from memesift.schema.errors import BadInputError, NotFoundError, TaskTakenError
from memesift.schema.label import LabelRequest
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.raid import SettleRequest
from memesift.store.database import writing
from memesift.store.memes import add_memes
from tests.support.copies import (
    NEGATED,
    OTHER_WORDS,
    WORDS,
    bordered,
    copy_of,
    cropped,
    heard,
    looked_up,
    mirrored,
    original,
    screenshot,
    send,
)
from tests.support.gateway import bearer, gateway
from tests.support.homes import let_days_pass, query
from tests.support.traffic import answer, asked, label, scored_meme, standing, told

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


def post(home, image, ref=None, sender=None, decision="allow", **words):
    return send(home, image, meme=copy_of(image, **words), ref=ref, sender=sender or ref, decision=decision)


def settle(home, violates, **more):
    [summary] = home.raids.open()
    return home.raids.settle(summary.raid, SettleRequest(violates=violates, **more))


@pytest.mark.parametrize("taken_back_by", ["undoing the label", "undoing the raid", "a correction"])
def test_an_ordinary_label_on_its_task_settles_the_members_that_say_the_same(home, taken_back_by):
    misread = [WORDS.replace(*slip) for slip in (("storm", "storrn"), ("all", "al"), ("coming", "corning"))]
    for at, (ref, image) in enumerate(zip(REFS, VARIANTS, strict=True)):
        post(home, image, ref, read=[WORDS, *misread][at % 4])
    post(home, cropped(1, 30), "outlier", read=NEGATED)
    [question] = asked(home)
    given = answer(home, question, True)
    assert heard(home) == [*((ref, "labelled", "block") for ref in REFS), ("outlier", "held", "review")]
    assert home.raids.open() == []
    if taken_back_by == "a correction":
        label(home, given.id, False)
    elif taken_back_by == "undoing the raid":
        home.raids.undo(question.raid, home.raids.labels(question.raid), "a")
    else:
        undo_label(home, given.label_id, "a")
    assert {ref: decision for ref, _, decision in heard(home)} == dict.fromkeys([*REFS, "outlier"], "allow")
    assert len(home.raids.open()) == (taken_back_by != "a correction")


@pytest.mark.embedded
def test_a_raid_that_is_read_is_one_cluster_even_if_a_mirror_image_starts_it_and_its_task_shows_a_plain_copy(home):
    post(home, mirrored(), "mirror", read="", unreadable=True)
    for at in range(8):
        post(home, VARIANTS[at + 2], REFS[at], read=WORDS)
    post(home, screenshot(), "screenshot", read=f"somebody 12 min ago {WORDS} like reply share")
    post(home, original(), "plain", read=WORDS)
    post(home, cropped(1, 3), "other caption", read=OTHER_WORDS)
    assert [each.ref for each in asked(home)] == ["plain"]
    assert settle(home, True).posts == 11
    assert [ref for ref, *_ in heard(home)] == [*REFS[:8], "mirror", "plain", "screenshot"]


@pytest.mark.parametrize("violates", [True, False])
def test_settling_passes_over_another_caption_and_a_persons_label(home, violates):
    for ref, image in zip(REFS, VARIANTS, strict=True):
        post(home, image, ref, decision="review", read=WORDS)
    judged = post(home, cropped(1, 14), "judged", decision="review", text=WORDS, caption="a first caption")
    label(home, judged.id, not violates)
    post(home, original(), "captioned", decision="review", read=WORDS, caption="a second caption")
    heard(home)
    given = settle(home, violates)
    assert heard(home) == [(ref, "labelled", "block" if violates else "allow") for ref in REFS]
    undo_label(home, given.labels[0], "a")
    assert home.raids.open() == []
    home.raids.undo(given.raid, home.raids.labels(given.raid), "a")
    assert settle(home, violates, left_out=[]).posts == 13
    assert standing(home, judged.id) is not violates


@pytest.mark.embedded
@pytest.mark.parametrize(("first", "raids"), [("", 0), ("me irl", 0), (None, 1)])
def test_other_words_in_a_template_are_no_raid_and_other_captions_under_a_picture_are(home, first, raids):
    dice = random.Random(0)
    for at, image in enumerate(VARIANTS):
        words = " ".join("".join(dice.choices(ascii_lowercase, k=5)) for _ in range(5))
        said = {"read": "", "caption": words} if first is None else {"read": f"{first} {words if at else ''}"}
        post(home, image, REFS[at], **said)
    assert len(home.raids.open()) == raids


@pytest.mark.parametrize("violates", [True, False])
def test_it_is_asked_about_once_under_each_policy_that_holds_it_until_it_is_removed(home, violates):
    home.policies.enable("violence")
    raid(home, decision="review", others={"violence": "review"})
    assert home.review_queue.waiting(policies=["all"]).policies == {"hate": 1, "violence": 1}
    assert (home.raids.count_open(), home.audit_log.count("raid.raised")) == (1, 1)
    first = settle(home, violates)
    if not violates:
        assert [each.policy for each in home.raids.open()] == ["violence"]
        with pytest.raises(TaskTakenError, match="name the `policy`"):
            settle(home, False)
        settle(home, False, policy="violence")
    assert home.review_queue.waiting(policies=["all"]).total == 0
    home.raids.undo(first.raid, home.raids.labels(first.raid), "a")
    assert home.review_queue.waiting(policies=["all"]).policies == {"hate": 1, "violence": 1}


@pytest.mark.embedded
@pytest.mark.parametrize("cleared", ["a raid of other words", "posts of other words", "under another policy"])
def test_a_label_clears_only_its_own_words_under_its_own_policy(home, cleared):
    home.policies.enable("violence")
    if cleared == "under another policy":
        violence = LabelRequest(id=send(home, cropped(1, 14), ref="judged").id, policy="violence", violates=False)
        give_label(home, violence)
    else:
        is_raid = cleared == "a raid of other words"
        verdicts = [send(home, image, NEGATED, sender=str(at * is_raid)) for at, image in enumerate(VARIANTS)]
        settle(home, False) if is_raid else label(home, verdicts[0].id, False)
    raid(home, count=10)
    assert [each.policy for each in home.raids.open()] == ["hate"]
    settle(home, True)
    assert {ref for ref, _, decision in told(home) if decision == "block"} >= set(REFS[:10])
    assert send(home, VARIANTS[0], NEGATED).decision != "block"


@pytest.mark.embedded
@pytest.mark.parametrize("violates", [True, False])
def test_each_wave_of_a_padded_text_is_a_raid_of_its_own(home, violates):
    scraps = random.Random(1).sample(list(map("".join, permutations("bcdfghjkmnpqrvwxz", 3))), 60)
    for wave in range(6):
        texts = [f"{WORDS} {scrap}" for scrap in scraps[wave::6]]
        batch = [looked_up(home, original(), sender=text, meme=copy_of(None, text)) for text in texts]
        for some in (batch[:1], batch[1:]):
            home.traffic.record(some)
        assert settle(home, violates).posts == (10 if violates else 1)


def test_it_stays_settled_when_the_post_that_its_task_showed_is_forgotten(home):
    raid(home, count=10)
    first = settle(home, True)
    Erasure(home).forget(ErasureRequest(refs=[REFS[9]]))
    for at in range(10):
        send(home, cropped(1, 20), f"{WORDS} {at}", sender=str(at))
    assert home.raids.get(first.raid).state == "settled"
    assert settle(home, True).raid != first.raid


def test_a_raid_that_is_undone_takes_new_posts_again(home):
    raid(home, count=10)
    given = settle(home, True)
    send(home, cropped(1, 14))
    home.raids.undo(given.raid, home.raids.labels(given.raid), "a")
    send(home, cropped(1, 15))
    assert home.raids.get(given.raid).posts == 11


@pytest.mark.parametrize("is_undone", [False, True])
def test_its_labels_keep_only_the_post_that_is_trained_on_and_nothing_once_undone(home, is_undone):
    raid(home)
    given = settle(home, False)
    if is_undone:
        home.raids.undo(given.raid, home.raids.labels(given.raid), "a")
    let_days_pass(home, 400)
    Upkeep(home).run()
    counts = [len(query(home, f"SELECT 1 FROM {table}")) for table in ("verdicts", "labels", "memes")]
    assert (counts, len(list(home.pictures.all()))) == (([0, 0, 0], 0) if is_undone else ([1, 12, 12], 1))
    assert len(home.labels.examples()[0]) == (not is_undone)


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
