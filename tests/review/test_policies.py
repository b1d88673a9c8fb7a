"""Several policies on one post: each has its own labels and tasks, and the post gets the strictest decision."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.home import Home
from memesift.operations.labels import give_label, import_labels, undo_label
from memesift.operations.preview import preview
from memesift.operations.reviews import history
from memesift.policies.decisions import with_policies
from memesift.review.precedence import in_force
from memesift.review.status import PolicyStatus, Status
from memesift.schema import limits
from memesift.schema.errors import BadInputError, PolicyDisabledError, UnknownPolicyError
from memesift.schema.event import Event
from memesift.schema.label import LabelRequest, PostSelector, PreviewRequest
from memesift.schema.meme import Example
from memesift.schema.policy import PolicyDefinition
from memesift.schema.settings import Settings
from memesift_client.replies import PolicyVerdict, Verdict
from tests.support import memes
from tests.support.homes import let_days_pass, query
from tests.support.traffic import asked, label, post, request, scored_meme, told

ALL = ["all"]
DECISIONS = ["allow", "review", "block"]


@pytest.fixture
def home(either_store):
    return with_policies_on(Home(Settings.load()))


def with_policies_on(home):
    for name in ("violence", "scams", "self-harm"):
        home.policies.enable(name)
    return home


def say(home, verdict, policy, violates, **more):
    return give_label(home, LabelRequest(id=verdict, policy=policy, violates=violates, **more))


def events(home):
    found = []
    while unsent := home.events.claim(100):
        home.events.sent(*unsent)
        found += [Event.model_validate_json(each.body) for each in unsent]
    return [(each.type.removeprefix("review."), each.data.policy, each.data.decision) for each in found]


def waiting(home):
    return home.review_queue.waiting().policies


def post_again(home, seed, **more):
    """Records a post with the labels that its meme has, as a worker would. Returns its verdict."""
    scored = scored_meme(seed, **more)
    labels = in_force(home.labels.by_policy([scored.meme])[0], None, None)
    policies = {name: PolicyStatus(each.decision, labels.get(name)) for name, each in scored.verdict.policies.items()}
    scored = replace(scored, verdict=Status(policies).applied_to(scored.verdict), by_model=scored.verdict)
    home.traffic.record([scored])
    return scored.verdict


@given(st.dictionaries(st.sampled_from(["hate", "a", "z"]), st.sampled_from(DECISIONS), min_size=1))
def test_a_post_gets_the_strictest_decision_of_its_policies(decisions):
    policies = {
        name: PolicyVerdict(score=0.9, violates=each != "allow", decision=each, model_version="1")
        for name, each in decisions.items()
    }
    verdict = with_policies(Verdict(id="a", score=0.9, hateful=True, decision="review", model_version="1"), policies)
    assert verdict.decision == max(decisions.values(), key=DECISIONS.index)
    assert verdict.hateful == (decisions.get("hate", "allow") != "allow")


def test_clearing_one_policy_does_not_release_a_post_that_another_holds(home):
    held = post(home, 1, decision="review", others={"violence": "review"})
    [question] = asked(home)
    assert (question.policy, waiting(home)) == ("hate", {"hate": 1, "violence": 1})
    assert [each.frees for each in preview(home, PreviewRequest(id=held)).options] == [0, 0, 0, 0]

    give_label(home, LabelRequest(review=question.review, violates=False))
    assert events(home) == [("labelled", "hate", "review")]
    assert history(home, PostSelector(id=held)).in_force is None
    assert asked(home) == []

    [question] = asked(home, policies=ALL)
    assert (question.policy, question.rule) == ("violence", home.policies.get("violence").rule)
    receipt = give_label(home, LabelRequest(review=question.review, violates=False))
    assert (receipt.policy, events(home)) == ("violence", [("labelled", "violence", "allow")])


def test_a_removal_closes_the_other_policies_tasks_unless_they_are_urgent_and_an_undo_returns_them(home):
    held = post(home, 1, decision="review", others={"violence": "review", "self-harm": "review"})
    receipt = say(home, held, "scams", True)
    assert (receipt.hateful, events(home), waiting(home)) == (False, [("labelled", "scams", "block")], {"self-harm": 1})
    assert request(home, held, policy="violence").status == "already_labelled"

    undo_label(home, receipt.label_id, "a")
    assert events(home) == [("undone", "scams", "review")]
    assert waiting(home) == {"hate": 1, "self-harm": 1, "violence": 1}


def test_a_confirmed_escalation_sends_an_event_for_every_copy_and_removes_none(home):
    held = post(home, 1, others={"self-harm": "review"})
    say(home, held, "self-harm", True)
    assert events(home) == [("escalated", "self-harm", "allow")]

    again = post_again(home, 1, others={"self-harm": "review", "violence": "review"})
    assert (again.policies["self-harm"].violates, again.decision, again.decided_by) == (True, "review", "model")
    assert (events(home), waiting(home)) == ([("escalated", "self-harm", "review")], {"violence": 1})


def test_releasing_a_quarantine_escalates_only_the_posts_that_were_not_escalated_before_it(home):
    say(home, post(home, 1, ref="before"), "self-harm", True)
    hidden = home.quarantines.add(scored_meme(1).meme.picture, "a", None)
    post(home, 1, ref="during")
    assert [kind for _, kind, _ in told(home)] == ["escalated", "quarantined", "quarantined"]
    home.quarantines.release(hidden.quarantine_id, "a")
    assert told(home) == [("before", "undone", "allow"), ("during", "escalated", "allow")]


def test_a_cleared_post_can_be_reported_under_another_policy_and_urgent_reports_come_first(home):
    cleared, blocked = post(home, 1), post(home, 2, decision="block")
    label(home, cleared, False)
    assert request(home, blocked, kind="appeal").status == "queued"
    assert request(home, cleared, image=memes.picture(1)).status == "already_labelled"
    assert request(home, cleared, policy="self-harm", image=memes.picture(1)).status == "queued"
    assert [(each.policy, each.kind) for each in asked(home, policies=ALL)] == [
        ("self-harm", "report"),
        ("hate", "appeal"),
    ]


def test_a_reviewer_who_finds_another_violation_answers_the_report_that_they_were_given(home):
    request(home, post(home, 1, ref="post"), image=memes.picture(1))
    [question] = asked(home)
    give_label(home, LabelRequest(review=question.review, policy="self-harm", violates=True))
    assert (waiting(home), told(home)) == ({}, [("post", "escalated", "allow")])


def test_an_appeal_is_heard_under_each_policy_that_removed_the_post(home):
    removed = post(home, 1, decision="review")
    for policy in ("hate", "scams"):
        say(home, removed, policy, True, who="first")
    events(home)
    request(home, removed, kind="appeal")
    assert asked(home, "first", ALL) == []
    for decision in ("block", "allow"):
        [question] = asked(home, "second", ALL)
        give_label(home, LabelRequest(review=question.review, violates=False, who="second"))
        assert events(home) == [("labelled", question.policy, decision)]


def test_no_quota_drops_or_evicts_an_urgent_post(either_store):
    home = with_policies_on(Home(Settings.load(max_flagged=1)))
    post(home, 1, ref="low", score=0.6, decision="review", others={"violence": "review"})
    post(home, 2, ref="urgent", score=0.7, others={"self-harm": "review"})
    post(home, 3, ref="urgent too", score=0.1, others={"self-harm": "review"})
    post(home, 4, ref="no room", score=0.9, decision="review")
    expire(home)
    assert told(home) == [("low", "expired", None), ("no room", "expired", None)]
    assert [each.ref for each in asked(home, policies=ALL)] == ["urgent", "urgent too"]


def test_a_sampled_post_is_audited_under_each_policy(either_store):
    home = with_policies_on(Home(Settings.load(sample_rate=1)))
    post(home, 1, others={"scams": "allow"})
    [question] = asked(home, policies=["scams"])
    give_label(home, LabelRequest(review=question.review, violates=True))
    assert (home.review_queue.audit("scams").recall, home.review_queue.audit().labels) == (0, 0)


def test_a_disabled_policy_frees_what_it_held_and_its_labels_decide_only_earlier_posts(home):
    removed = post(home, 1, ref="removed", others={"scams": "review"})
    post(home, 2, ref="held", others={"scams": "review"})
    post(home, 3, ref="held twice", decision="review", others={"scams": "review"})
    say(home, removed, "scams", True)
    told(home)

    home.policies.disable("scams")
    assert told(home) == [("held", "undone", "allow"), ("held twice", "undone", "review")]
    later = post_again(home, 1, ref="later")
    assert (later.decision, told(home), waiting(home)) == ("allow", [], {"hate": 1})
    assert history(home, PostSelector(id=removed)).decisions == {"hate": "allow", "scams": "block"}
    with pytest.raises(PolicyDisabledError):
        say(home, later.id, "scams", True)

    home.policies.enable("scams")
    assert told(home) == [("later", "labelled", "block")]


def test_a_label_keeps_the_revision_and_the_action_that_it_was_given_under(home):
    first, second = post(home, 1), post(home, 2)
    before = say(home, first, "scams", True)
    home.policies.add(PolicyDefinition(name="scams", rule="Posts that sell nothing.", action="escalate"), "a")
    after = say(home, second, "scams", True)
    assert [(each.revision, each.removes) for each in (before, after)] == [(1, True), (2, False)]
    assert history(home, PostSelector(id=first)).decisions["scams"] == "block"


@pytest.mark.embedded
def test_an_unknown_policy_or_one_too_many_changes_nothing(home, monkeypatch):
    verdict = post(home, 1)
    for attempt in (
        lambda: say(home, verdict, "spam", True),
        lambda: request(home, verdict, policy="spam"),
        lambda: asked(home, policies=["spam"]),
        lambda: home.policies.enable("spam"),
    ):
        with pytest.raises(UnknownPolicyError, match="There is no policy 'spam'"):
            attempt()
    monkeypatch.setattr(limits, "ENABLED_POLICIES", 4)
    with pytest.raises(BadInputError, match="4 policies are enabled"):
        home.policies.add(PolicyDefinition(name="spam", rule="Adverts."), "a")
    assert "spam" not in [each.name for each in home.policies.all()]
    for name in ("hate", "scams", "violence"):
        home.policies.disable(name)
    with pytest.raises(BadInputError, match="only policy"):
        home.policies.disable("self-harm")


@pytest.mark.embedded
def test_the_policy_file_is_the_rule_of_hate_and_each_edit_makes_a_revision(either_store, tmp_path):
    (tmp_path / "home").mkdir()
    long = "No attacks on people. " * 200 + "None."
    for words in (long, long, "Be kind.", long):
        (tmp_path / "home" / "policy.md").write_text(words + "\n", "utf-8-sig")
        home = Home(Settings.load())
    assert [each.rule for each in home.policies.revisions("hate")] == [long, "Be kind.", long]
    assert [each.name for each in home.policies.enabled()] == ["hate"]


def expire(home):
    while home.events.expire():
        pass


def test_an_urgent_flag_on_a_blocked_post_keeps_its_task_and_expires_with_an_event(home):
    first, _ = (post(home, 1, ref=ref, decision="block", others={"self-harm": "review"}) for ref in "ab")
    say(home, first, "self-harm", False, scope="post")
    assert (events(home), waiting(home)) == ([("labelled", "self-harm", "block")], {"self-harm": 1})
    let_days_pass(home, 8)
    expire(home)
    assert events(home) == [("expired", "self-harm", "block")]


def test_a_post_that_one_policy_clears_expires_with_the_task_of_the_other(home):
    held = post(home, 1, decision="review", others={"violence": "review"})
    let_days_pass(home, 6)
    label(home, held, False)
    events(home)
    let_days_pass(home, 2)
    expire(home)
    assert events(home) == [("expired", "violence", None)]


def test_enabling_a_policy_again_does_not_hold_the_posts_that_it_freed(home):
    freed = post(home, 1, others={"scams": "review"})
    home.policies.disable("scams")
    home.policies.enable("scams")
    assert history(home, PostSelector(id=freed)).decisions["scams"] == "allow"


def test_disabling_a_policy_that_was_never_on_does_not_make_its_labels_act(home):
    verdict = post(home, 1)
    import_labels(home, [Example(home.verdicts.find(verdict, None).meme, True)], "a", "import", "gore")
    home.policies.disable("gore")
    assert history(home, PostSelector(id=verdict)).decisions == {"hate": "allow"}


def test_a_full_queue_makes_room_in_the_policy_that_has_the_most_tasks(either_store):
    home = with_policies_on(Home(Settings.load(max_flagged=3)))
    post(home, 1, ref="hate", score=0.6, decision="review")
    for seed, score in ((2, 0.8), (3, 0.85), (4, 0.9)):
        post(home, seed, ref=f"violence {score}", score=score, others={"violence": "review"})
    post(home, 5, ref="hate too", score=0.55, decision="review")
    assert {each.ref for each in asked(home, policies=ALL)} == {"hate", "hate too", "violence 0.9"}


def test_no_post_that_a_person_has_removed_is_audited(either_store):
    home = with_policies_on(Home(Settings.load(sample_rate=1, max_sampled=64)))
    label(home, post(home, 1, others={"scams": "allow"}), True)
    for _ in range(5):
        post_again(home, 1, others={"scams": "allow"})
    assert query(home, "SELECT count(DISTINCT verdict) FROM reviews WHERE kind = 'audit'") == [(1,)]


def test_a_report_returns_when_the_removal_that_closed_it_is_overturned(home):
    reported = post(home, 1)
    request(home, reported, policy="violence", image=memes.picture(1))
    say(home, reported, "scams", True, who="first")
    assert waiting(home) == {}
    say(home, reported, "scams", False, who="second", source="appeal")
    assert waiting(home) == {"violence": 1}


def test_without_hate_a_report_that_names_no_policy_goes_to_the_first_that_is_enabled(home):
    home.policies.disable("hate")
    request(home, post(home, 1), image=memes.picture(1))
    assert waiting(home) == {"scams": 1}
