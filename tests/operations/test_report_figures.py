"""The report's figures, which must equal a plain count of what has happened, whatever has been deleted since."""

from collections import Counter
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memesift.home import Home
from memesift.operations.erasure.commands import tidy
from memesift.operations.erasure.steps import Erasure
from memesift.operations.labels import undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.report.figures import make_report
from memesift.review import sweeps
from memesift.schema.erasure import ErasureRequest
from memesift.schema.errors import BadInputError, HomeError, NotFoundError, QuarantinedError
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.report import Period
from memesift.schema.settings import Settings
from tests.support import memes
from tests.support.copies import mirrored, original, send
from tests.support.homes import copying_the_tables, let_days_pass, query, refs
from tests.support.traffic import answer, asked, label, post, request, scored_meme

pytestmark = pytest.mark.usefixtures("either_store")


def report(home, **period):
    return make_report(home.engine, home.events, Period(**period))


def figures(home, **period):
    return report(home, **period).model_dump(exclude={"made_at"})


def removed_by(group):
    return +Counter(group.removed_by)


def test_removals_count_as_they_stand_and_once_in_the_total(home):
    home.policies.enable("violence")
    german = {"country": "de", "language": "de", "decision": "review", "others": {"violence": "allow"}}
    copies = [send(home, original(), **german).id for _ in range(3)]
    label(home, copies[0], True, who="ann")
    send(home, mirrored(), country="FR")
    label(home, copies[0], None, policy="violence", violates=True, scope="post")
    request(home, copies[1], kind="appeal")
    label(home, copies[1], False, who="bob")
    undo_label(home, label(home, send(home, original(2)).id, True).label_id, "ann")
    send(home, original(3), decision="block")
    label(home, send(home, original(4), decision="block").id, True)

    made = report(home)
    assert (made.posts, made.removed, made.appeals, made.appeals_upheld) == (7, 5, 1, 1)
    assert (removed_by(made), made.automated_share) == ({"label": 2, "match": 1, "model": 2}, 0.6)
    assert {name: (each.posts, each.removed) for name, each in made.by_policy.items()} == {
        "hate": (7, 5),
        "violence": (3, 1),
    }
    assert [(name, each.posts, each.removed, each.appeals) for name, each in made.by_country.items()] == [
        ("DE", 3, 2, 1),
        ("unknown", 3, 2, 0),
        ("FR", 1, 1, 0),
    ]
    assert (made.by_language["de"].removed, sum(each.posts for each in made.by_day.values())) == (2, 7)


def test_an_appeal_counts_once_and_succeeds_only_if_every_policy_is_overturned(home):
    home.policies.enable("violence")
    verdict = post(home, 1, decision="block", others={"violence": "block"})
    for context in ("Please look.", "Please look again."):
        request(home, verdict, kind="appeal", context=context)
    label(home, verdict, False)
    made = report(home)
    assert (made.appeals, made.appeals_upheld, made.time_to_decide.appeals.decided, made.removed) == (1, 0, 0, 1)
    assert [(each.appeals, each.appeals_upheld) for each in made.by_policy.values()] == [(1, 1), (1, 0)]
    last = label(home, verdict, None, policy="violence", violates=False)
    assert (report(home).appeals_upheld, report(home).removed) == (1, 0)
    undo_label(home, last.label_id, "ann")
    assert figures(home) == made.model_dump(exclude={"made_at"})


def test_a_post_with_a_ref_is_removed_once_and_only_by_its_latest_verdict(home):
    def counted():
        return report(home).posts, report(home).removed

    first, *_ = [post(home, 1, decision="block", ref="post") for _ in range(3)]
    assert counted() == (3, 1)
    edited = post(home, 2, text="edited", ref="post")
    assert counted() == (4, 0)
    label(home, first, True)
    assert counted() == (4, 0)
    label(home, edited, True)
    home.traffic.record([scored_meme(3, decision="block", ref="twice in a batch") for _ in range(2)])
    assert counted() == (6, 2)
    for table in ("removals", "daily_counts"):  # as the migration leaves them
        query(home, f"DELETE FROM {table}")
    Home(home.settings).close()
    assert counted() == (6, 2)


def test_every_accepted_report_counts_and_follows_a_correction(home):
    def counted():
        groups = (made := report(home)), made.by_policy["hate"], made.by_country["DE"]
        [same] = {(each.reports, each.reports_upheld) for each in groups}
        return same

    verdict = post(home, 1, country="DE")
    assert request(home, verdict).status == "picture_needed"
    assert {request(home, verdict, image=memes.picture(1)).status for _ in range(5)} == {"queued"}
    assert counted() == (5, 0)
    label(home, verdict, True)
    assert (request(home, verdict).status, counted()) == ("already_labelled", (6, 6))
    correction = label(home, verdict, False, who="lead", source="admin")
    assert (request(home, verdict).status, counted()) == ("already_labelled", (7, 1))
    undo_label(home, correction.label_id, "lead")
    assert (counted(), report(home).time_to_decide.reports.decided) == ((7, 6), 1)


def test_an_appeal_has_succeeded_only_while_its_post_is_restored(home):
    def counted():
        made = report(home)
        return made.removed, made.appeals_upheld, made.by_policy["hate"].appeals_upheld

    home.policies.enable("violence")
    verdict = post(home, 1, decision="block", others={"violence": "allow"})
    request(home, verdict, kind="appeal")
    label(home, verdict, True)
    assert counted() == (1, 0, 0)
    overruling = label(home, verdict, False, who="lead", source="admin")
    assert counted() == (0, 1, 1)
    other = label(home, verdict, None, policy="violence", violates=True)
    assert counted() == (1, 0, 1)
    undo_label(home, other.label_id, "ann")
    assert counted() == (0, 1, 1)
    undo_label(home, overruling.label_id, "lead")
    assert counted() == (1, 0, 0)


def test_the_time_to_decide_runs_from_the_queue_to_the_answer(home):
    slow, reported = post(home, 1, decision="review"), post(home, 2, decision="review", language="de")
    let_days_pass(home, 3)
    request(home, reported)
    let_days_pass(home, 1)
    for verdict in (slow, reported, post(home, 3, decision="review")):
        label(home, verdict, True)
    made = report(home)
    times, day = made.time_to_decide, 86400
    assert (times.all.decided, times.flags.decided, made.reports, made.reports_upheld) == (4, 3, 1, 1)
    assert (times.flags.median_seconds, times.reports.p90_seconds) == pytest.approx((4 * day, day), rel=0.1)
    assert (made.by_language["de"].time_to_decide.all.decided, times.appeals.median_seconds) == (2, None)


def test_the_audit_weights_each_answer_as_the_queues_does(monkeypatch):
    monkeypatch.setenv("MEMESIFT_SAMPLE_RATE", "1")
    monkeypatch.setattr("memesift.review.traffic.random.random", lambda: 0)
    home, truth = Home(Settings.load()), {}
    for seed, (decision, violates) in enumerate([("block", True), ("block", False), ("allow", True), ("allow", False)]):
        truth[post(home, seed, decision=decision)] = violates
    query(home, "UPDATE reviews SET chance = 0.25 WHERE verdict IN (SELECT id FROM verdicts WHERE decision = 'allow')")
    for question in asked(home):
        answer(home, question, truth[question.id])
    audit, queues = report(home).by_policy["hate"].audit, home.review_queue.audit()
    assert (audit.labels, audit.violations) == (4, 2)
    assert (audit.precision, audit.recall) == pytest.approx((0.5, 0.2), abs=0.001)
    assert (audit.precision, audit.recall) == pytest.approx((queues.precision, queues.recall), abs=0.001)
    label(home, list(truth)[2], False, who="lead", source="admin")
    audit = report(home).audit
    assert (audit.labels, audit.violations, audit.recall, home.review_queue.audit().recall) == (4, 1, 1, 1)


@pytest.mark.parametrize("is_erased", [False, True])
def test_posts_that_a_sweep_has_not_reached_are_counted_as_they_stand(home, monkeypatch, is_erased):
    monkeypatch.setattr(sweeps, "_POSTS_AT_ONCE", 1)
    ids = [post(home, 1, decision="review") for _ in range(4)]
    label(home, ids[0], True)
    assert query(home, "SELECT id FROM sweeps")
    if is_erased:
        Erasure(home).forget(ErasureRequest(ids=ids[-1:]))
    assert removed_by(report(home)) == {"label": 4}


def test_a_period_within_a_day_is_exact_until_its_posts_are_deleted(home):
    def moment_after_a_post(seed):
        request(home, verdict := post(home, seed, decision="block", ref=str(seed)), kind="appeal")
        request(home, verdict)
        return datetime.now(UTC)

    def counted(**period):
        made = report(home, **period)
        assert sum(each.posts for each in made.by_day.values()) == made.posts
        return {made.posts, made.removed, made.appeals, made.reports, made.by_policy["hate"].posts}

    first, second, third = map(moment_after_a_post, range(3))
    assert [counted(since=first, until=second), counted(since=first), counted(until=third)] == [{1}, {2}, {3}]
    assert (report(home, since=third).by_policy, report(home, since=third).whole_days) == ({}, False)
    Erasure(home).forget(ErasureRequest(refs=["0"]))
    assert counted(since=first) == {3}
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    assert (report(home, until=midnight).posts, report(home, since=midnight + timedelta(days=2)).posts) == (0, 0)
    assert counted(since=datetime.min.replace(tzinfo=UTC), until=datetime.max.replace(tzinfo=UTC)) == {3}


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("period", "message"),
    [
        ({"since": "2026-03-02T00:00Z", "until": "2026-03-02T00:00Z"}, "later than `since`"),
        ({"since": "0001-01-01T00:00+05:00"}, "years 1 to 9999"),
        ({"until": "last week"}, "until"),
    ],
)
def test_a_bad_period_is_refused_with_its_cause(period, message):
    with pytest.raises(BadInputError, match=message):
        Period.parse(period)


POLICIES, DECISIONS = ["hate", "violence"], st.sampled_from(["allow", "review", "block"])
ANY = st.integers(0, 99)
POSTS = st.tuples(st.integers(1, 3), DECISIONS, DECISIONS, st.sampled_from(["DE", "NA", None]))
STEPS = st.one_of(
    st.tuples(st.just("label"), ANY, st.sampled_from(POLICIES), st.booleans(), st.sampled_from(["meme", "post"])),
    st.tuples(st.sampled_from(["appeal", "appeal", "report", "undo", "quarantine"]), ANY),
    st.tuples(st.just("post"), POSTS),
)


class Story:
    """Does things to a home, and counts them in the plainest way."""

    def __init__(self, home):
        self.home, self.posts, self.seeds, self.labels = home, {}, [], []
        self.reports, self.removed_by, self.needless_reports = Counter(), {}, 0
        home.policies.enable("violence")

    def post(self, sent):
        seed, hate, violence, country = sent
        about = {"decision": hate, "others": {"violence": violence}, "country": country, "ref": str(len(self.posts))}
        self.posts[send(self.home, original(seed), **about).id] = country or "unknown"
        self.seeds.append(seed)

    def label(self, at, policy, violates, scope):
        with suppress(QuarantinedError):
            self.labels.append(label(self.home, self._post(at), None, policy=policy, violates=violates, scope=scope))

    def undo(self, at):
        if self.labels:
            undo_label(self.home, self.labels[at % len(self.labels)].label_id, "ann")

    def appeal(self, at):
        status = self.home.labels.status_of(self._post(at))
        self._request(at, "appeal", is_a_report=status.decision == "allow" and "hate" not in status.labels)

    def report(self, at):
        self._request(at, "report", is_a_report=True)

    def note_what_removed_each_post(self):
        statuses = self.home.labels.statuses_of(list(self.posts)).items()
        self.removed_by = {
            verdict: self.removed_by.get(verdict, its.decided_by)
            for verdict, its in statuses
            if its.decision == "block"
        }

    def quarantine(self, at):
        quarantine(self.home, QuarantineRequest(id=self._post(at)))

    def plain_count(self):
        counts = Counter()
        answers = "SELECT reviews.verdict, kind, violates FROM reviews LEFT JOIN labels ON label = labels.id"
        tasks = query(self.home, answers)
        for verdict, country in self.posts.items():
            status = self.home.labels.status_of(verdict)
            appeals = [violates for of, kind, violates in tasks if (of, kind) == (verdict, "appeal")]
            its = {
                "posts": 1,
                "removed": status.decision == "block",
                "reports": self.reports[verdict],
                "appeals": bool(appeals),
                "appeals_upheld": set(appeals) == {False} and status.decision != "block",
            }
            counts.update({(group, figure): int(its[figure]) for group in ("total", country) for figure in its})
            counts["total", self.removed_by.get(verdict)] += its["removed"]
            counts.update((name, "removed") for name, decision in status.decisions.items() if decision == "block")
        return +counts

    def reported(self):
        made, named = report(self.home), ("posts", "removed", "reports", "appeals", "appeals_upheld")
        groups = {"total": made, **made.by_country}
        counts = Counter({(name, figure): getattr(groups[name], figure) for name in groups for figure in named})
        counts.update({("total", decider): amount for decider, amount in made.removed_by.items()})
        counts.update({(name, "removed"): each.removed for name, each in made.by_policy.items()})
        return +counts

    def _request(self, at, kind, is_a_report):
        receipt = request(self.home, self._post(at), kind=kind, context=str(at), image=self._picture(at))
        self.reports[self._post(at)] += is_a_report and receipt.status in ("queued", "already_labelled")
        self.needless_reports += is_a_report and receipt.status == "already_labelled"

    def _picture(self, at):
        return original(self.seeds[at % len(self.seeds)])

    def _post(self, at):
        return list(self.posts)[at % len(self.posts)]


def known_from_stored_rows(made):
    """Leaves out the figures for which an upgrade lacks the history: first deciders, and reports that had no task."""
    unknown = ("removed_by", "automated_share", "reports", "reports_upheld")
    known = {name: each for name, each in made.items() if name not in unknown}
    return {name: known_from_stored_rows(each) if isinstance(each, dict) else each for name, each in known.items()}


@pytest.mark.embedded
@settings(max_examples=10)
@given(st.lists(POSTS, min_size=2, max_size=4), st.lists(STEPS, min_size=8, max_size=16))
def test_it_equals_a_plain_count_and_is_the_same_after_an_upgrade_retention_and_erasure(posts, steps):
    with TemporaryDirectory() as folder, copying_the_tables(), closing(Home(Settings.load(home=folder))) as home:
        story = Story(home)
        for name, *arguments in [*(("post", each) for each in posts), *steps]:
            getattr(story, name)(*arguments)
            story.note_what_removed_each_post()
        assert story.reported() == story.plain_count()
        counted = figures(home)

        for table in ("removals", "daily_counts"):  # as the migration leaves them
            query(home, f"DELETE FROM {table}")
        Home(home.settings).close()
        before = figures(home)
        assert before["reports"] == counted["reports"] - story.needless_reports
        assert known_from_stored_rows(before) == known_from_stored_rows(counted)

        let_days_pass(home, 400)
        tidy(home, rewrite=False)
        assert figures(home) == before
        for ref in refs(home):
            with suppress(HomeError, NotFoundError):  # it is in quarantine, or has gone with a copy
                Erasure(home).forget(ErasureRequest(refs=[ref], copies=True))
        assert figures(home) == before
        assert all(home.labels.status_of(verdict).quarantined for [verdict] in query(home, "SELECT id FROM verdicts"))
