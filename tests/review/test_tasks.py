import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from memesift.home import Home
from memesift.operations.labels import undo_label
from memesift.operations.reviews import queue_state
from memesift.operations.upkeep import Upkeep
from memesift.schema.errors import SameModeratorError, TaskTakenError
from memesift.schema.settings import Settings
from tests.support import memes
from tests.support.commands import run
from tests.support.traffic import answer, asked, label, post, recompressed, request, scored_meme

pytestmark = pytest.mark.usefixtures("either_store")


def test_a_report_needs_the_picture_and_its_copies_are_asked_once_with_each_posts_own_context(home):
    first, copy = post(home, 1), post(home, 1, image=recompressed(1))
    assert request(home, first).status == "picture_needed"
    queued = request(home, first, image=memes.picture(1), context="aimed at me")
    assert request(home, first, context="aimed at me") == queued
    request(home, copy, image=recompressed(1), context="<b>again</b>")
    [question] = asked(home)
    assert (question.review, question.text, question.context) == (queued.review, "Hello", ["aimed at me"])
    assert [(each.id, each.context) for each in question.other_reports] == [(copy, "<b>again</b>")]
    given = answer(home, question, True)
    assert queue_state(home.review_queue).waiting["report"].size == 0
    late = request(home, post(home, 1))
    assert (late.status, late.label.label_id) == ("already_labelled", given.label_id)


def test_an_appeal_comes_first_goes_to_another_moderator_and_then_stands(home):
    post(home, 2, decision="review", score=0.99)
    verdict = post(home, 1, decision="block")
    label(home, verdict, True, who="a")
    request(home, verdict, kind="appeal")
    with pytest.raises(SameModeratorError):
        label(home, verdict, True, who="a")
    appeal = home.review_queue.ask("b")
    assert (appeal.kind, [each.kind for each in asked(home, "a")]) == ("appeal", ["flagged"])
    assert answer(home, appeal, False, who="b").source == "appeal"
    assert label(home, verdict, True, who="a").warnings == ["outranked"]


def test_an_appeal_is_not_offered_to_the_moderator_whose_label_it_is_against(home):
    verdict = post(home, 1, decision="block")
    label(home, verdict, True, who="a")
    request(home, verdict, kind="appeal")
    assert (asked(home, "a"), len(asked(home, "b"))) == ([], 1)


def test_flagged_memes_are_asked_by_score_and_number_of_copies(home):
    low, high = post(home, 1, decision="review", score=0.5), post(home, 2, decision="review", score=0.9)
    viral = post(home, 3, decision="review", score=0.6)
    post(home, 3, decision="review", score=0.6, image=recompressed(3))
    assert [each.id for each in asked(home)] == [viral, high, low]


def test_a_newer_models_scores_reorder_the_flagged_memes_a_few_at_a_time(home, monkeypatch):
    monkeypatch.setattr("memesift.review.workflow._AT_ONCE", 2)
    for seed in (1, 2, 2, 3, 4):
        post(home, seed, decision="review", score=0.9 - seed / 10)
    key = {seed: scored_meme(seed).meme.key for seed in range(1, 6)}
    home.reviews.rescore({key[1]: 0.1, key[2]: 0.3, key[3]: 0.9, key[5]: 1})
    assert [question.meme for question in asked(home)] == [key[3], key[2], key[4], key[1]]


def test_at_the_cap_a_more_pressing_meme_takes_the_place_of_the_least():
    home = Home(Settings.load(max_flagged=2))
    verdicts = [post(home, seed, decision="review", score=score) for seed, score in enumerate([0.6, 0.7, 0.5, 0.9])]
    assert [each.id for each in asked(home)] == [verdicts[3], verdicts[1]]


def test_no_two_moderators_get_one_meme_until_it_is_abandoned(home, monkeypatch):
    home.traffic.record([scored_meme(seed, decision="review") for seed in range(12)])
    with ThreadPoolExecutor(4) as threads:
        given = [each.review for some in threads.map(lambda who: asked(home, who), "abcd") for each in some]
    assert len(given) == len(set(given)) == 12
    monkeypatch.setattr("memesift.review.assignment.ASSIGNED_FOR", timedelta(0))
    post(home, 20, decision="review")
    assert home.review_queue.ask("a").review == home.review_queue.ask("b").review


def test_a_flood_of_flagged_memes_leaves_the_audit_its_share():
    home = Home(Settings.load(sample_rate=1))
    home.traffic.record([scored_meme(seed, decision="review" if seed < 60 else "allow") for seed in range(90)])
    assert Counter(home.review_queue.ask("a").kind for _ in range(21)) == {"flagged": 15, "audit": 6}


def test_the_audit_counts_only_what_it_drew_and_weighs_each_by_its_chance(monkeypatch):
    home = Home(Settings.load(sample_rate=0.0625, max_sampled=10**9))
    monkeypatch.setattr(random, "random", lambda: 0.01)
    flagged = [post(home, seed, decision="block", score=0.9) for seed in range(4)]
    missed = post(home, 4, score=0.01)
    for verdict, hateful in zip(flagged, [True, True, True, False], strict=True):
        label(home, verdict, hateful)
    assert home.review_queue.audit().labels == 0
    [question] = asked(home)
    assert question.id == missed
    answer(home, question, True)
    audit = home.review_queue.audit()
    assert (audit.labels, audit.precision, audit.recall) == (5, pytest.approx(3 / 4), pytest.approx(3 / (3 + 16)))


def test_what_has_expired_is_let_go_but_not_what_was_labelled_or_reported():
    home = Home(Settings.load(keep_days=1e-12, max_candidates=1))
    verdicts = [post(home, seed, decision="review", pseudo_label=True) for seed in range(3)]
    label(home, post(home, 3), True)
    post(home, 3, decision="review", text="the same picture")
    label(home, verdicts[1], True)
    request(home, verdicts[2])
    Upkeep(home).run()
    assert [home.memes.has_picture_stored(scored_meme(seed).meme) for seed in range(4)] == [False, True, True, True]
    assert home.features.get(f"encoder/{scored_meme(0).meme.picture.digest}") is None
    assert [each.kind for each in asked(home)] == ["report"]
    assert home.traffic.record([scored_meme(5, True)]) == [True]


def test_blocked_memes_neither_push_questions_out_nor_keep_them_out():
    home = Home(Settings.load(max_flagged=2))
    first = post(home, 0, decision="review", score=0.6)
    home.traffic.record([scored_meme(seed, decision="block", score=0.99) for seed in range(1, 5)])
    second = post(home, 5, decision="review", score=0.5)
    post(home, 6, decision="block", score=0.99)
    assert [each.id for each in asked(home)] == [first, second]


def test_a_much_reported_meme_in_one_moderators_hands_does_not_hold_up_the_rest(home, monkeypatch):
    monkeypatch.setattr("memesift.review.assignment._LOOKED_AT", [1, 5])
    viral, other = post(home, 1, decision="block"), post(home, 2, decision="block")
    for number in range(30):
        request(home, viral, context=str(number))
    request(home, other)
    assert [(each.id, len(each.context)) for each in asked(home)] == [(viral, 20), (other, 0)]


def test_settling_one_post_leaves_its_copy_waiting_and_undoing_it_asks_again(home):
    first, copy = post(home, 1, decision="review"), post(home, 1, decision="review", image=recompressed(1))
    settled = label(home, first, False, scope="post")
    question = home.review_queue.ask("a")
    assert question.id == copy
    answer(home, question, False, scope="post")
    undo_label(home, settled.label_id, "a")
    assert [each.id for each in asked(home)] == [first]


def test_undoing_a_label_reopens_a_question_that_would_have_expired(home):
    given = label(home, post(Home(Settings.load(keep_days=1e-12)), 1, decision="review"), True)
    undo_label(home, given.label_id, "a")
    assert len(asked(home)) == 1


def test_an_answer_given_without_seeing_the_appeal_does_not_decide_it(home):
    verdict = post(home, 1, decision="review")
    question = home.review_queue.ask("a")
    request(home, verdict, kind="appeal")
    assert answer(home, question, True, who="a").source == "moderator"
    assert home.review_queue.ask("b").kind == "appeal"


def test_a_skipped_meme_goes_to_others_and_can_be_taken_back_until_it_has(home):
    post(home, 1, decision="review")
    question = home.review_queue.ask("a")
    home.review_queue.release(question.review, "b", skip=False)
    assert asked(home, "b") == []
    home.review_queue.release(question.review, "a", skip=True)
    assert asked(home, "a") == []
    assert home.review_queue.hold(question.review, "a").yours_until > question.yours_until
    home.review_queue.release(question.review, "a", skip=False)
    assert [each.review for each in asked(home, "b")] == [question.review]
    with pytest.raises(TaskTakenError):
        home.review_queue.hold(question.review, "a")
    answer(home, question, True, who="b")
    with pytest.raises(TaskTakenError):
        home.review_queue.hold(question.review, "b")


def test_a_files_memes_are_queued_once_and_asked_last(home, tmp_path):
    label(home, post(home, 3, text=memes.caption(3)), True)
    path = memes.write_set(tmp_path / "mine.jsonl", [1, 2, 3, 1], labelled=False)
    assert run("data", "queue", path, "--json").json() == {"queued": 2, "known": 2, "skipped": 0}
    post(home, 4, decision="review")
    flagged, *others = asked(home)
    assert (flagged.kind, [each.text for each in others]) == ("flagged", [memes.caption(1), memes.caption(2)])
    assert answer(home, others[0], True).warnings == []
