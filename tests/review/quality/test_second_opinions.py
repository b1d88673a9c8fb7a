"""Second opinions, checks and tie-breaks, from the first answer to what is trained on."""

import pytest

from memesift.home import Home
from memesift.operations import export
from memesift.operations.erasure.steps import Erasure
from memesift.operations.labels import give_label, import_labels, undo_label
from memesift.operations.preview import preview
from memesift.operations.quarantine import quarantine
from memesift.operations.upkeep import Upkeep
from memesift.review.quality.figures import quality
from memesift.schema.erasure import ErasureRequest
from memesift.schema.errors import NotFoundError, QuarantinedError, TaskTakenError
from memesift.schema.label import LabelRequest, PreviewRequest
from memesift.schema.meme import Example
from memesift.schema.quarantine import QuarantineRequest
from tests.support.commands import run
from tests.support.copies import WORDS, heard, send, variants
from tests.support.homes import let_days_pass, query
from tests.support.quality import answer_next, checking_all, disagreement, first_answer, trust
from tests.support.traffic import answer, asked, label, post, recompressed, request, standing, told

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def team(either_store, home):
    return checking_all(home)


def waiting(home, who):
    return home.review_queue.waiting(who).total


def trained_on(home):
    answers = [each.violates for each in home.labels.examples()[0]]
    assert answers == [bool(fields["label"]) for _, fields in export.labels(home, "hate")]
    return answers


def open_disagreements(home):
    return quality(home.engine, "hate", 1).open_disagreements


def test_by_default_an_answer_brings_no_more_work(home):
    trust(home, 9, True)
    first_answer(home)
    assert (waiting(home, "ana"), waiting(home, "ben"), asked(home, "ben")) == (0, 0, [])


def test_an_answer_goes_to_one_other_person_and_never_to_its_author_or_to_anonymous(team):
    first_answer(team)
    assert [waiting(team, who) for who in ("ana", "anonymous", "ben")] == [0, 0, 1]
    assert asked(team, "ana") == asked(team, "anonymous") == []
    question = team.review_queue.ask("ben")
    team.review_queue.release(question.review, "ben", skip=False)
    with pytest.raises(TaskTakenError):
        team.review_queue.hold(question.review, "ana")
    with pytest.raises(TaskTakenError):
        answer(team, question, True, who="ana")
    answer_next(team, "ben", True)
    assert (waiting(team, "cal"), asked(team, "cal"), trained_on(team)) == (0, [], [True])


def test_anonymous_answers_and_answers_for_one_post_are_not_checked(team):
    first_answer(team, who="anonymous")
    post(team, 2, decision="review")
    answer_next(team, "ana", True, scope="post")
    assert asked(team, "ben") == []


def test_an_answer_is_checked_with_the_chance_that_is_set(home, monkeypatch):
    team = Home(home.settings.model_copy(update={"second_opinion_share": 0.25}))
    for seed, draw in enumerate([0.24, 0.26]):
        monkeypatch.setattr("random.random", lambda draw=draw: draw)
        first_answer(team, seed)
    assert [each.text for each in asked(team, "ben")] == ["Forecast 0"]


def test_a_disagreement_changes_no_post_and_trains_nothing_until_a_third_person_settles_it(team):
    verdict, _ = first_answer(team)
    copy = post(team, 1, text="Forecast 1", image=recompressed(1), decision="review", ref="copy")
    told(team)
    answer_next(team, "ben", False)
    assert (standing(team, verdict), told(team), trained_on(team), open_disagreements(team)) == (True, [], [], 1)
    assert asked(team, "ana") == asked(team, "ben") == []

    third = answer_next(team, "cal", False)
    assert told(team) == [("copy", "labelled", "allow"), ("post-1", "labelled", "allow")]
    assert (standing(team, copy), trained_on(team), open_disagreements(team)) == (False, [False], 0)
    assert asked(team, "dee") == []

    undo_label(team, third.label_id, "cal")
    assert (standing(team, verdict), trained_on(team), open_disagreements(team)) == (True, [], 1)
    answer_next(team, "cal", True)
    assert (standing(team, verdict), trained_on(team), open_disagreements(team)) == (True, [True], 0)


@pytest.mark.parametrize(
    ("said", "settles"),
    [
        ({"who": "ben", "hateful": False, "source": "admin"}, True),
        ({"who": "cal", "hateful": True}, True),
        ({"who": "ana", "hateful": False}, True),
        ({"who": "ana", "hateful": True, "reason": "I am sure."}, False),
        ({"who": "ben", "hateful": False}, False),
        ({"who": "anonymous", "hateful": False}, False),
        ({"who": "cal", "hateful": False, "scope": "post"}, False),
    ],
)
def test_an_admin_a_third_person_or_a_change_of_mind_settles_a_disagreement(team, said, settles):
    verdict, *_ = disagreement(team)
    given = label(team, verdict, **said)
    assert (open_disagreements(team), waiting(team, "dee")) == (not settles, not settles)
    assert trained_on(team) == [said["hateful"]] * settles
    undo_label(team, given.label_id, said["who"])
    assert (open_disagreements(team), waiting(team, "dee"), trained_on(team)) == (1, 1, [])


def test_a_wrong_answer_to_a_check_changes_nothing_and_each_check_is_asked_once(team):
    trusted = trust(team, 9, True)
    copy = post(team, 9, text="Trusted 9", ref="copy")
    first_answer(team)
    told(team)
    [check] = asked(team, "ana")
    assert check.text == "Trusted 9"
    answer(team, check, False, who="ana")
    assert (standing(team, copy), told(team), open_disagreements(team)) == (True, [], 0)
    assert [each.source for each in team.labels.on([trusted])[0]] == ["trusted"]
    first_answer(team, 2)
    assert (waiting(team, "ana"), asked(team, "ana")) == (0, [])


def test_an_opinion_is_stored_once_and_its_author_can_undo_it_and_answer_again(team):
    first_answer(team)
    question = team.review_queue.ask("ben")
    second = answer(team, question, False, who="ben")
    assert answer(team, question, False, who="ben") == second
    with pytest.raises(TaskTakenError):
        answer(team, question, True, who="ben")
    with pytest.raises(NotFoundError):
        undo_label(team, second.label_id, "ana")

    assert undo_label(team, second.label_id, "ben").undone_by == "ben"
    assert (open_disagreements(team), trained_on(team), waiting(team, "cal")) == (0, [True], 1)
    again = answer(team, team.review_queue.hold(question.review, "ben"), True, who="ben")
    assert second.label_id < again.label_id < label(team, post(team, 2), True).label_id
    assert waiting(team, "cal") == 0


def test_an_opinion_cannot_be_undone_once_it_is_old_or_its_tie_break_is_taken_up(team):
    def refused(opinion):
        with pytest.raises(TaskTakenError, match="no longer be undone"):
            undo_label(team, opinion.label_id, "ben")

    verdict, _, second = disagreement(team)
    label(team, verdict, True, who="lead", source="admin")
    refused(second)
    *_, second = disagreement(team, 2)
    team.review_queue.ask("cal")
    refused(second)
    *_, second = disagreement(team, 3)
    let_days_pass(team, 1)
    refused(second)
    assert run("data", "revoke", "--who", "ben", "--json").json()["revoked"] == 3


@pytest.mark.embedded
@pytest.mark.parametrize("is_imported", [False, True])
def test_a_disputed_raid_trains_nothing_and_a_tie_break_or_an_import_takes_all_of_it_back(team, is_imported):
    def removed():
        heard(team)
        return sum(status.decision == "block" for status in team.labels.statuses_of(ids).values())

    copies = enumerate(variants()[:24:2])
    ids = [send(team, each, WORDS + "!" * at, ref=str(at), sender=str(at % 5)).id for at, each in copies]
    answer_next(team, "ana", True)
    answer_next(team, "ben", False)
    assert (removed(), team.labels.examples()[0]) == (12, [])
    if is_imported:
        import_labels(team, [Example(*team.labels.disputed("hate"), False)], "lead", "trusted")
    else:
        answer_next(team, "cal", False)
    assert (removed(), trained_on(team)) == (0, [False])


def test_every_trusted_meme_becomes_a_check_wherever_the_draw_starts(team, monkeypatch):
    monkeypatch.setattr("random.randint", max)
    for seed in (8, 9):
        trust(team, seed, True)
    for verdict in [post(team, seed, decision="review") for seed in (1, 2, 3)]:
        label(team, verdict, True, who="ana")
    assert sorted(each.text for each in asked(team, "ana")) == ["Trusted 8", "Trusted 9"]


def test_undoing_or_replacing_the_first_answer_ends_the_tasks_that_check_it(team):
    verdict, _ = first_answer(team)
    label(team, verdict, False, who="cal")
    assert waiting(team, "ben") == 0
    _, first, _ = disagreement(team, 2)
    undo_label(team, first.label_id, "ana")
    assert (open_disagreements(team), [each.kind for each in asked(team, "dee")]) == (0, ["flagged"])


def test_revoking_a_moderator_takes_back_their_opinions(team):
    disagreement(team)
    assert run("data", "revoke", "--who", "ben", "--json").json()["revoked"] == 1
    assert (open_disagreements(team), trained_on(team)) == (0, [True])


def test_forgetting_a_meme_erases_its_opinions_and_tasks(team):
    verdict, _ = first_answer(team)
    answer_next(team, "ben", False, reason="Only drizzle")
    assert query(team, "SELECT reason FROM opinions") == [("Only drizzle",)]
    Erasure(team).forget(ErasureRequest(ids=[verdict]))
    assert query(team, "SELECT id FROM opinions") == query(team, "SELECT id FROM reviews") == []


def test_a_second_opinion_expires_and_a_tie_break_waits(team):
    disagreement(team)
    first_answer(team, 2)
    let_days_pass(team, 400)
    Upkeep(team).run()
    assert query(team, "SELECT kind FROM reviews WHERE label IS NULL") == [("tie_break",)]
    assert [each.text for each in asked(team, "cal")] == ["Forecast 1"]


def test_a_quarantine_withholds_a_tie_break_and_keeps_a_trusted_meme_from_becoming_a_check(team):
    disagreement(team)
    question = team.review_queue.ask("cal")
    given = quarantine(team, QuarantineRequest(review=question.review))
    with pytest.raises(QuarantinedError):
        answer(team, question, True, who="cal")
    assert (waiting(team, "cal"), quality(team.engine, "hate", 1).disagreements) == (0, [])
    team.quarantines.release(given.quarantine_id, "lead")
    assert (waiting(team, "cal"), open_disagreements(team)) == (1, 1)

    team.quarantines.add(trust(team, 9, True).picture, "lead", None)
    first_answer(team, 2)
    assert query(team, "SELECT id FROM reviews WHERE kind = 'check'") == []


def test_each_policy_has_its_own_disagreements_which_wait_while_it_is_disabled(team):
    team.policies.enable("violence")
    verdict = post(team, 1, others={"violence": "review"})
    for who, violates in (("ana", True), ("ben", False)):
        assert team.review_queue.ask(who) is None
        question = team.review_queue.ask(who, policies=["violence"])
        give_label(team, LabelRequest(review=question.review, violates=violates, who=who))
    label(team, verdict, False, who="cal")
    assert (trained_on(team), team.labels.examples("violence")[0]) == ([False], [])
    assert [quality(team.engine, name, 1).open_disagreements for name in ("hate", "violence")] == [0, 1]
    team.policies.disable("violence")
    assert asked(team, "dee", ["all"]) == []
    team.policies.enable("violence")
    assert [each.policy for each in asked(team, "dee", ["all"])] == ["violence"]


def test_a_preview_names_the_colleague_whose_label_an_answer_would_reverse(home):
    def reversed_for(who):
        options = preview(home, PreviewRequest(id=verdict, who=who)).options
        return {(each.violates, each.scope): each.reverses.who for each in options if each.reverses}

    verdict, _ = first_answer(home)
    assert reversed_for("ana") == {}
    assert reversed_for("ben") == {(False, "meme"): "ana", (False, "post"): "ana"}
    request(home, verdict, kind="appeal")
    assert reversed_for("ben") == {(False, "meme"): "ana", (False, "post"): "ana"}
    label(home, verdict, False, who="ben", clear_meme=True)
    assert reversed_for("cal") == {}  # a moderator's label cannot reverse an appeal's
