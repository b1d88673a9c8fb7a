"""The figures and lists of the Quality page, and the command that prints them."""

import pytest

from memesift.operations.erasure.steps import Erasure
from memesift.operations.labels import undo_label
from memesift.review.quality.doubts import save_doubts
from memesift.review.quality.figures import quality
from memesift.schema.erasure import ErasureRequest
from tests.support.commands import run
from tests.support.homes import let_days_pass, query
from tests.support.quality import answer_next, checking_all, disagreement, first_answer, trust
from tests.support.traffic import answer, asked, label, post, request

pytestmark = pytest.mark.usefixtures("either_store")


def counts(home):
    return {
        each.who: (each.answers, *((of.some, of.count) for of in (each.agreement, each.checks, each.overturned)))
        for each in quality(home.engine, "hate", 1).moderators
    }


def test_each_moderator_is_counted_on_pairs_checks_and_appeals_in_the_period(home):
    team = checking_all(home)
    agreed, _ = first_answer(team)
    answer_next(team, "ben", True)
    disputed, *_ = disagreement(team, 2)
    answer_next(team, "cal", True)
    for verdict, violates in ((agreed, False), (disputed, True)):
        request(team, verdict, kind="appeal")
        answer_next(team, "dee", violates)
    for seed in (8, 9):
        trust(team, seed, seed == 8)
    for verdict in [post(team, seed, decision="review") for seed in (3, 4)]:
        label(team, verdict, True, who="eve")
    for check in asked(team, "eve"):
        answer(team, check, True, who="eve")

    none = 0, 0
    assert counts(team) == {
        "ana": (2, (1, 2), none, (1, 1)),
        "ben": (2, (1, 2), none, none),
        "cal": (1, none, none, (0, 1)),
        "dee": (2, none, none, none),
        "eve": (4, none, (1, 2), none),
    }
    found = quality(team.engine, "hate", 1)
    assert (found.alpha.count, found.alpha.value, found.moderators[0].agreement.value) == (2, None, None)
    trust(team, 9, True)  # the trusted label was the wrong one
    assert counts(team)["eve"][2] == (1, 1)
    let_days_pass(team, 91)
    assert counts(team) == {}


def test_a_doubted_label_leaves_the_list_when_it_is_corrected_undone_quarantined_or_forgotten(home):
    def listed():
        return [each.text for each in quality(home.engine, "hate", 0).doubted]

    verdicts, given = zip(*(first_answer(home, seed) for seed in range(6)), strict=True)
    memes = [each.meme for each in home.labels.standing()]
    save_doubts(home.engine, "hate", [(meme, True, 0.45 + place / 10) for place, meme in enumerate(memes)])
    save_doubts(home.engine, "violence", [])
    assert listed() == [f"Forecast {seed}" for seed in (5, 4, 3, 2, 1)]
    label(home, verdicts[1], False, who="ben")
    undo_label(home, given[2].label_id, "ben")
    home.quarantines.add(memes[3].picture, "ben", None)
    Erasure(home).forget(ErasureRequest(ids=[verdicts[4]]))
    assert listed() == ["Forecast 5"]
    assert (given[4].label_id,) not in query(home, "SELECT label FROM doubts")


def test_the_command_prints_the_figures_and_says_how_to_turn_second_opinions_on(home):
    team = checking_all(home)
    first_answer(team, 3, who="\x1b[2Jmo")
    answer_next(team, "ben", True)
    _, first, second = disagreement(team)
    text, found = run("quality").ok(), run("quality", "--json").json()
    assert "second_opinion_share = 0.05" in text
    assert "Krippendorff's alpha): not enough yet, n=2" in text
    assert "violates by ana, allowed by ben" in text
    assert "\x1b" not in text
    [disputed] = found["disagreements"]
    assert (disputed["label"]["label_id"], disputed["second"]["label_id"]) == (first.label_id, second.label_id)
    assert run("quality", "--since", "2999-01-01", "--json").json()["moderators"] == []
    assert "There is no policy 'hat'" in run("quality", "--policy", "hat").stderr
