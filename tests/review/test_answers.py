"""What a reviewer is shown before a label, and what a label that is late or repeated does."""

import pytest

from memesift.home import Home
from memesift.operations.labels import give_label, undo_label
from memesift.operations.preview import preview
from memesift.operations.reviews import queue_state
from memesift.schema.errors import BadInputError
from memesift.schema.label import LabelRequest, PreviewRequest
from memesift.schema.settings import Settings
from tests.support import memes
from tests.support.commands import import_labels
from tests.support.homes import query
from tests.support.traffic import answer, asked, label, post, recompressed, request, scored_meme, standing, told

pytestmark = pytest.mark.usefixtures("either_store")


def look(home, **named):
    return preview(home, PreviewRequest(**named))


def effects(found):
    return {(each.hateful, each.scope): (each.blocks, each.frees, each.outranked) for each in found.options}


def test_a_question_names_its_post_and_shows_that_posts_reports_apart(home):
    journalist, harasser = (post(home, 1, decision="block", ref=ref) for ref in ("journalist", "harasser"))
    request(home, journalist, context="A news story")
    request(home, harasser, context="It is aimed at me")
    first = home.review_queue.ask("a")
    assert (first.context, first.ref) == (["A news story"], "journalist")
    assert [(each.ref, each.context) for each in first.other_reports] == [("harasser", "It is aimed at me")]
    answer(home, first, False, scope="post")
    second = home.review_queue.ask("a")
    assert (second.ref, second.context, second.other_reports) == ("harasser", ["It is aimed at me"], [])


@pytest.mark.parametrize("is_renewed", [False, True])
def test_a_report_that_arrives_while_its_meme_is_shown_is_asked_about(home, is_renewed):
    verdict = post(home, 1, decision="review")
    question = home.review_queue.ask("a")
    request(home, verdict, context="It is aimed at me")
    if is_renewed:
        home.review_queue.hold(question.review, "a")
    given = answer(home, question, False, **({"seen_until": question.as_of} if is_renewed else {}))
    [report] = asked(home)
    assert (given.warnings, report.context) == (["unseen_reports"], ["It is aimed at me"])
    assert (answer(home, report, False).warnings, queue_state(home.review_queue).total) == ([], 0)


def test_an_appeal_that_came_after_the_preview_is_not_decided(home):
    verdict = post(home, 1, decision="block")
    seen = look(home, id=verdict)
    request(home, verdict, kind="appeal")
    assert label(home, verdict, True, who="a", seen_until=seen.as_of).source == "moderator"
    assert home.review_queue.ask("b").kind == "appeal"


def test_a_retry_gets_the_first_label_even_after_an_undo_or_another_label(home):
    verdict = post(home, 1, decision="review")
    first = label(home, verdict, True, who="a", idempotency_key="k")
    other = label(home, verdict, False, who="b", idempotency_key="k")
    assert label(home, verdict, True, who="a", idempotency_key="k").label_id == first.label_id != other.label_id
    undo_label(home, first.label_id, "a")
    assert label(home, verdict, True, who="a", idempotency_key="k").undone_at
    assert (standing(home, verdict), len(query(home, "SELECT id FROM labels"))) == (False, 2)
    for named, hateful in ((verdict, False), (post(home, 2), True)):
        with pytest.raises(BadInputError, match="another label"):
            label(home, named, hateful, who="a", idempotency_key="k")


def test_a_double_click_stores_one_label_and_can_still_bring_the_picture(home):
    verdict = post(home, 1)
    first, second = label(home, verdict, True), label(home, verdict, True, image=memes.picture(1))
    assert (second.label_id, second.warnings, len(home.labels.examples()[0])) == (first.label_id, [], 1)
    undo_label(home, first.label_id, "a")
    assert standing(home, verdict) is None


def test_an_imported_meme_can_be_relabelled(home, tmp_path):
    import_labels(tmp_path / "in.jsonl", [1])
    [example] = home.labels.examples()[0]
    assert effects(look(home, meme=example.meme.key)) == {(True, "meme"): (0, 0, False), (False, "meme"): (0, 0, False)}
    give_label(home, LabelRequest(meme=example.meme.key, hateful=not example.violates))
    assert [each.violates for each in home.labels.examples()[0]] == [not example.violates]
    assert [each.status for each in look(home, meme=example.meme.key).labels] == ["stands", "replaced"]


def test_each_option_of_a_preview_changes_as_many_posts_as_it_says(home):
    verdict = post(home, 1, text="", ref="held", decision="review")
    post(home, 1, text="", ref="allowed")
    post(home, 1, text="", ref="blocked", decision="block")
    post(home, 1, text="words of its own", ref="only a hateful reaches it")
    label(home, post(home, 1, text="", ref="quoted"), False, scope="post")
    assert effects(look(home, id=verdict)) == {
        (True, "meme"): (3, 0, False),
        (False, "meme"): (0, 2, False),
        (True, "post"): (1, 0, False),
        (False, "post"): (0, 1, False),
    }
    label(home, verdict, True, who="a")
    request(home, verdict, kind="appeal")
    assert look(home, id=verdict, who="a").same_moderator
    found = look(home, id=verdict, who="b")
    assert (found.decision, found.posts, found.appeal.ref, len(found.options)) == ("block", 4, "held", 3)
    for option in found.options:
        label(home, verdict, option.hateful, who="b", source="admin", scope=option.scope, clear_meme=option.clear_meme)
        if option.clear_meme:
            assert option.frees == 4
        told(home)
        undo_label(home, look(home, id=verdict).in_force.label_id, "b")
        assert sum(each[0] != "held" for each in told(home)) == (3 if option.clear_meme else 0)
    assert label(home, verdict, False, who="b", clear_meme=True).posts_freed == 4


def test_a_preview_says_which_labels_stand(home):
    quoted, other = post(home, 1), post(home, 1, image=recompressed(1))
    label(home, other, False, who="replaced")
    label(home, other, True, who="stands", source="admin")
    label(home, quoted, False, who="outranked", scope="post", reason="a quote")
    undo_label(home, label(home, other, False, who="undone").label_id, "a")
    found = look(home, id=quoted)
    assert [each.status for each in found.labels] == [each.who for each in found.labels]
    assert (len(found.labels), found.in_force.who, effects(found)[False, "post"]) == (4, "stands", (0, 0, True))
    assert found.labels[1].meme == scored_meme(1).meme.key


def test_the_count_of_what_waits_is_the_number_of_questions_that_are_asked():
    home = Home(Settings.load(sample_rate=1))
    verdicts = [post(home, seed, decision="review") for seed in range(5)]
    request(home, verdicts[0])
    request(home, post(home, 0, image=recompressed(0)), image=recompressed(0))
    label(home, verdicts[1], True, who="a")
    request(home, verdicts[1], kind="appeal")
    state = queue_state(home.review_queue, "a")
    assert sum(each.size for each in state.waiting.values()) == 5
    assert (state.total, state.for_you, state.for_another_moderator) == (5, 4, 1)
    skipped, _ = home.review_queue.ask("a"), home.review_queue.ask("a")
    home.review_queue.release(skipped.review, "a", skip=True)
    assert (queue_state(home.review_queue, "a").skipped, queue_state(home.review_queue, "b").with_others) == (1, 1)
    assert (
        queue_state(home.review_queue, "b", "de").in_other_languages,
        queue_state(home.review_queue, "b").for_you,
    ) == (5, 4)
    assert len(asked(home, "b")) == 4
