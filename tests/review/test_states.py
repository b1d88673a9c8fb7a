"""Drives a real home with random actions, and compares it with a small model of the rules."""

import shutil
from dataclasses import dataclass
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine
from PIL import ImageOps

from memesift.home import Home
from memesift.operations.erasure.steps import Erasure
from memesift.operations.labels import undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import history
from memesift.operations.upkeep import Upkeep
from memesift.review.copy_scans import CopyScans
from memesift.review.rulings import open_to_a_ruling, store_ruling
from memesift.review.states import POST_TRANSITIONS, PostAction, PostState
from memesift.review.sweeps import Sweeps
from memesift.schema.erasure import ErasureRequest
from memesift.schema.errors import HomeError, QuarantinedError, SameModeratorError
from memesift.schema.label import PostSelector
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.settings import Settings
from memesift.store.database import writing
from memesift.store.policy_verdicts import Ruling
from tests.support import memes
from tests.support.homes import let_days_pass, query
from tests.support.traffic import answer, label, recompressed, request, scored_meme, told

# The picture's number, the text and the file. The first two are one meme. The third shares only their picture,
# and the last is an altered copy of them.
MIRRORED = memes.encoded(ImageOps.mirror(memes.drawing(1)))
UPLOADS = [
    (1, "one", memes.picture(1)),
    (1, "one", recompressed(1)),
    (1, "two", memes.picture(1)),
    (2, "one", memes.picture(2)),
    (1, "one", MIRRORED),
]
UPLOAD = st.sampled_from([0, 0, 1, 1, 2, 3, 4, 4])
DECISION = st.sampled_from(["review", "allow", "block"])
RULING = st.sampled_from(["allow", "block"])
CHOICE = st.integers(0, 5)
ANSWER = st.sampled_from(
    [
        {"hateful": True},
        {"hateful": False},
        {"hateful": True, "scope": "post"},
        {"hateful": False, "scope": "post"},
        {"hateful": False, "clear_meme": True},
    ]
)


@dataclass(eq=False)
class Post:
    id: str
    ref: str
    picture: int
    text: str
    image: bytes
    by_the_model: str
    last_heard: str | None
    """The decision in its verdict or its last event. None after `review.expired`."""
    by_the_judge: str | None = None

    @property
    def meme(self):
        return self.picture, self.text, self.image == MIRRORED

    def is_altered_copy_of(self, other):
        return self.meme[:2] == other.meme[:2] and self.meme != other.meme


@dataclass(eq=False)
class Label:
    id: int
    post: Post
    hateful: bool
    scope: str
    who: str
    is_final: bool


@dataclass(eq=False)
class Appeal:
    post: Post
    answer: Label | None = None


def pick(values, choice):
    return list(values)[-1 - choice % len(values)]


class Workflow(RuleBasedStateMachine):
    def __init__(self, home):
        super().__init__()
        self.home = home
        self.names = map(str, count())
        self.posts, self.labels, self.appeals = [], [], []
        self.quarantines = {}  # the picture's number, by the quarantine's id
        self.may_lack_a_picture = set()  # of memes

    def label_of(self, post):
        originals = [each for each in self.labels if each.scope == "meme" and post.is_altered_copy_of(each.post)]
        matched = max(originals, key=lambda each: (each.is_final, each.id), default=None)
        return self.own_label_of(post) or (matched if matched and matched.hateful else None)

    def own_label_of(self, post):
        own = [each for each in self.labels if each.post is post]
        rivals = [each for each in self.labels if each.scope == "meme" and each.post.meme == post.meme]
        if any(each.scope == "post" for each in own):
            rivals = own + [each for each in rivals if each.is_final]
        return max(rivals, key=lambda each: (each.is_final, each.id), default=None)

    def in_quarantine(self, post):
        return post.picture in self.quarantines.values()

    def decision_of(self, post):
        if self.in_quarantine(post):
            return "block"
        current = self.label_of(post)
        return (post.by_the_judge or post.by_the_model) if current is None else "block" if current.hateful else "allow"

    def is_under_appeal(self, post):
        return any(appeal.post is post and not appeal.answer for appeal in self.appeals)

    def has_had_its_appeal(self, post):
        current, was_answered = self.own_label_of(post), any(each.post is post and each.answer for each in self.appeals)
        return bool(current and current.is_final and (was_answered or current.post is post))

    def add_label(self, receipt, post, said, is_final, is_on_the_post):
        scope = "post" if is_on_the_post and not said.get("clear_meme") else said.get("scope", "meme")
        assert (receipt.scope, receipt.source) == (scope, "appeal" if is_final else "moderator")
        self.labels.append(new := Label(receipt.label_id, post, said["hateful"], scope, receipt.who, is_final))
        for appeal in self.appeals:
            is_reached = appeal.post is post or (scope == "meme" and appeal.post.meme == post.meme)
            if is_final and is_reached and not appeal.answer:
                appeal.answer = new
        while CopyScans(self.home.engine, self.home.events).advance():
            pass

    @initialize(decisions=st.tuples(DECISION, DECISION), ruling=st.none() | RULING)
    def start_with_a_post_and_its_copy(self, decisions, ruling):
        for upload, decision in enumerate(decisions):
            self.post(upload, decision, is_overtaken=False)
        if ruling:
            self.post(0, "review", is_overtaken=False)
            self.let_the_judge_rule(0, ruling)

    @rule(upload=UPLOAD, decision=DECISION, is_overtaken=st.booleans())
    def post(self, upload, decision, is_overtaken):
        """A post that `is_overtaken` was looked up before any label or quarantine."""
        picture, text, image = UPLOADS[upload]
        scored = scored_meme(picture, decision=decision, text=text, image=image, ref=next(self.names))
        if not is_overtaken:
            [scored] = self.home.traffic.look_up([scored])
        self.home.traffic.record([scored])
        verdict = scored.verdict
        self.posts.append(new := Post(verdict.id, verdict.ref, picture, text, image, decision, verdict.decision))
        assert is_overtaken or verdict.decision == self.decision_of(new)
        if self.in_quarantine(new):
            self.may_lack_a_picture.add(new.meme)

    @precondition(lambda self: self.posts)
    @rule(choice=CHOICE)
    def report(self, choice):
        post = pick(self.posts, choice)
        expected = (
            "quarantined" if self.in_quarantine(post) else "already_labelled" if self.label_of(post) else "queued"
        )
        assert request(self.home, post.id, image=post.image).status == expected

    @precondition(lambda self: self.posts)
    @rule(choice=CHOICE)
    def appeal(self, choice):
        post = pick(self.posts, choice)
        status = request(self.home, post.id, kind="appeal", image=post.image).status
        if self.in_quarantine(post):
            assert status == "quarantined"
        elif self.has_had_its_appeal(post):
            assert status == "already_labelled"
        else:
            assert status == "queued"
            if self.label_of(post) or self.decision_of(post) != "allow":
                self.appeals.append(Appeal(post))

    @precondition(lambda self: any(post.last_heard == "review" for post in self.posts))
    @rule(choice=CHOICE, decision=RULING)
    def let_the_judge_rule(self, choice, decision):
        self.finish_the_sweeps()
        post = pick([each for each in self.posts if each.last_heard == "review"] or self.posts, choice)
        with_people = [*(each.post for each in self.labels), *self.with_a_task("kind IN ('report', 'appeal')")]
        copies = [each for each in self.posts if each.meme == post.meme and each.last_heard == "review"]
        expected = [] if any(each.meme == post.meme for each in with_people) else copies
        meme = self.home.verdicts.find(post.id, None).meme
        with writing(self.home.engine) as connection:
            if held := open_to_a_ruling(connection, meme, "hate"):
                store_ruling(connection, self.home.events, held, Ruling(decision, 1))
        assert {each.id for each in (held.posts if held else ())} == {each.id for each in expected}
        for each in expected:
            each.by_the_judge = decision

    @precondition(lambda self: self.posts)
    @rule(choice=CHOICE, said=ANSWER)
    def label(self, choice, said):
        post, who = pick(self.posts, choice), next(self.names)
        if self.in_quarantine(post):
            with pytest.raises(QuarantinedError):
                label(self.home, post.id, **said)
            return
        if (is_final := self.is_under_appeal(post)) and (contested := self.label_of(post)):
            with pytest.raises(SameModeratorError):
                label(self.home, post.id, who=contested.who, **said)
        is_on_the_post = is_final or (self.has_had_its_appeal(post) and not said["hateful"])
        self.add_label(
            label(self.home, post.id, who=who, image=post.image, **said), post, said, is_final, is_on_the_post
        )

    @rule(said=st.none() | ANSWER)
    def ask(self, said):
        who = next(self.names)
        if (question := self.home.review_queue.ask(who)) is None:
            assert all(self.in_quarantine(post) for post in self.posts if self.is_under_appeal(post))
            return
        [post] = [post for post in self.posts if post.id == question.id]
        assert not self.in_quarantine(post)
        if said is None:
            self.home.review_queue.release(question.review, who, skip=False)
        else:
            is_appeal = question.kind == "appeal"
            self.add_label(answer(self.home, question, who=who, **said), post, said, is_appeal, is_appeal)

    @precondition(lambda self: self.labels)
    @rule(choice=CHOICE)
    def undo(self, choice):
        self.labels.remove(undone := pick(self.labels, choice))
        undo_label(self.home, undone.id, "a")
        for appeal in self.appeals:
            if appeal.answer is undone:
                appeal.answer = None

    @precondition(lambda self: self.posts and not self.quarantines)
    @rule(choice=CHOICE)
    def quarantine(self, choice):
        post = pick(self.posts, choice)
        self.quarantines[quarantine(self.home, QuarantineRequest(id=post.id)).quarantine_id] = post.picture

    @precondition(lambda self: self.quarantines)
    @rule()
    def release(self):
        self.home.quarantines.release(self.quarantines.popitem()[0], "a")

    @precondition(lambda self: self.posts)
    @rule(choice=CHOICE)
    def forget(self, choice):
        post, forgetting = pick(self.posts, choice), Erasure(self.home)
        if self.in_quarantine(post):
            with pytest.raises(HomeError, match="in quarantine"):
                forgetting.forget(ErasureRequest(ids=[post.id]))
            return
        forgetting.forget(ErasureRequest(ids=[post.id]))
        self.posts.remove(post)
        self.labels = [each for each in self.labels if each.post is not post or each.scope == "meme"]
        given = [each for each in self.labels if each.scope == "meme" and each.post.meme == post.meme]
        standing = max(given, key=lambda each: (each.is_final, each.id), default=None)
        is_followed = standing and standing.hateful and any(each.is_altered_copy_of(post) for each in self.posts)
        if not (is_followed or any(each.meme == post.meme for each in self.posts)):
            self.labels = [each for each in self.labels if each.post.meme != post.meme]
        self.appeals = [appeal for appeal in self.appeals if appeal.post is not post]

    @rule()
    def let_the_holds_expire(self):
        self.finish_the_sweeps()
        let_days_pass(self.home, self.home.settings.keep_days + 1)
        Upkeep(self.home).run()
        self.may_lack_a_picture |= {post.meme for post in self.posts}
        self.finish_the_sweeps()
        assert "review" not in [post.last_heard for post in self.posts]

    @rule()
    def finish_the_sweeps(self):
        """Then each post has heard its decision, and each held post has an open task."""
        Sweeps(self.home.engine, self.home.events).finish()
        last_events = {ref: decision for ref, _, decision in told(self.home)}
        for post in self.posts:
            post.last_heard, decision = last_events.get(post.ref, post.last_heard), self.decision_of(post)
            may_have_expired = decision == "review" and post.meme in self.may_lack_a_picture
            assert post.last_heard == decision or (post.last_heard is None and may_have_expired)
        held = [post for post in self.posts if post.last_heard == "review"]
        assert {post.id for post in held} == {verdict for [verdict] in query(self.home, "SELECT verdict FROM holds")}
        assert {post.meme for post in held} <= {post.meme for post in self.with_a_task("kind = 'flagged'")}

    def with_a_task(self, condition):
        ids = query(self.home, f"SELECT verdict FROM reviews WHERE label IS NULL AND {condition}")
        return {post for post in self.posts if (post.id,) in ids}

    @invariant()
    def each_post_has_the_label_the_ruling_and_the_quarantine_of_the_model(self):
        for post in self.posts:
            found, expected = history(self.home, PostSelector(id=post.id)), self.label_of(post)
            assert (found.in_force and found.in_force.label_id) == (expected and expected.id)
            assert found.quarantined == self.in_quarantine(post)
            is_ruled = bool(post.by_the_judge) and not (expected or found.quarantined)
            assert (found.now_decided_by == "judge") == is_ruled

    @invariant()
    def the_open_appeals_are_those_of_the_model(self):
        assert self.with_a_task("kind = 'appeal'") == set(filter(self.is_under_appeal, self.posts))

    @invariant()
    def a_task_is_withheld_only_while_its_picture_is_in_quarantine(self):
        assert all(map(self.in_quarantine, self.with_a_task("withheld")))
        assert not any(map(self.in_quarantine, self.with_a_task("NOT withheld")))


def test_any_sequence_of_actions_follows_the_rules(home, tmp_path, monkeypatch):
    monkeypatch.setattr("memesift.review.sweeps._POSTS_AT_ONCE", 1)  # so that actions meet unfinished sweeps
    for module in ("review.sweeps", "review.copy_scans", "operations.upkeep", "operations.erasure.steps"):
        monkeypatch.setattr(f"memesift.{module}.PAUSE", 0)
    home.close()
    numbers = count()

    class OnANewHome(Workflow):
        def __init__(self):
            folder = shutil.copytree(home.settings.home, tmp_path / str(next(numbers)))
            super().__init__(Home(Settings.load(home=folder, retention_days=36500, blocked_retention_days=36500)))

        def teardown(self):
            try:
                self.finish_the_sweeps()
            finally:
                self.home.close()

    run_machine(OnANewHome, settings=settings(max_examples=25, stateful_step_count=25))


def test_every_action_on_a_post_has_an_outcome_in_every_state():
    assert [set(POST_TRANSITIONS[state]) for state in PostState] == [set(PostAction)] * len(PostState)
