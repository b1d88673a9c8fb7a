"""Takes reports, appeals and labels, and carries out the outcome that `states.POST_TRANSITIONS` gives for each."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, Engine, exists, select

from memesift.review.announcements import Events
from memesift.review.answers import (
    add_and_answer,
    answer_tasks,
    label_with_same_key,
    repeated_label,
    with_source_and_scope,
)
from memesift.review.labels import Labels
from memesift.review.overrides import appealed_labels, labels_on, post_state, subject_status
from memesift.review.precedence import label_for_meme
from memesift.review.quality.tasks import close_needless_tasks, draw_tasks
from memesift.review.raid_reports import RaidMeme
from memesift.review.settlements import close_raid, label_members, members_against
from memesift.review.states import POST_TRANSITIONS, Outcome, PostAction, TaskAction
from memesift.review.status import Status
from memesift.review.subject import Subject
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.review.tasks import move
from memesift.schema.errors import NotFoundError, PolicyDisabledError
from memesift.schema.meme import Meme
from memesift.schema.policy import HATE, Policy
from memesift.schema.review import ReviewRequest, TaskKind
from memesift.store import counting, review_tasks
from memesift.store.database import PAUSE, in_chunks, writing
from memesift.store.kept_files import KeptFiles, Upload, with_those_of
from memesift.store.labels import NewLabel, add_labels
from memesift.store.meme_lookup import Reach
from memesift.store.memes import Memes, add_memes, has_picture_kept, keep, keep_for_training
from memesift.store.policies import all_policies, get_policy
from memesift.store.review_tasks import OPEN, TASKS, open_about
from memesift.store.tables import memes, reviews, verdicts
from memesift.store.verdicts import Post, same_post
from memesift_client.replies import ReviewReceipt

_AT_ONCE = 200  # rows in a transaction, as recording verdicts must wait for it to end


class Answered(NamedTuple):
    label_id: int
    meme: Meme
    """The meme that has the label, which may be a stored copy of the one that was named."""
    has_unseen_reports: bool = False


class Reviews:
    def __init__(
        self,
        engine: Engine,
        memes: Memes,
        events: Events,
        files: KeptFiles,
        labels: Labels,
        keep_days: float,
        checked_share: float,
    ) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._files = files
        self._labels = labels
        self._sweeps = Sweeps(engine, events)
        self._keep = timedelta(days=keep_days)
        self._checked_share = checked_share

    def subject(self, review: str) -> Subject:
        """Returns the subject of the review task with this id."""
        with self._engine.connect() as connection:
            task = connection.execute(TASKS.where(reviews.c.id == review)).first()
        if task is None:
            raise NotFoundError("No review has that id. It may have expired.")
        return Subject(
            self._memes.from_row(task), task.verdict, task.ref, task.kind, task.asked_at, task.policy, task.id
        )

    def request(self, request: ReviewRequest, post: Post, shown: Meme) -> ReviewReceipt:
        """Takes a report or an appeal. `shown` is the post's meme, or the copy whose picture came with the request."""
        with self._files.writing([Upload.of(shown, request.image)]) as (connection, has_picture):
            _check_not_erased(connection, post.meme, post.verdict.id)
            subject = Subject(post.meme, post.verdict.id, post.verdict.ref)
            status = subject_status(connection, subject, labels_on(connection, [post.meme])[0], post.meme)
            named = [request.policy] if request.policy else _complained_about(connection, request, status)
            stored = shown if has_picture(shown) else None
            receipts = [self._request(connection, request, subject.under(name), status, stored) for name in named]
        return next((each for each in receipts if each.status != "already_labelled"), receipts[0])

    def _request(
        self, connection: Connection, request: ReviewRequest, subject: Subject, status: Status, shown: Meme | None
    ) -> ReviewReceipt:
        policy = _policy_for(connection, subject)
        action = PostAction.APPEAL if request.kind == "appeal" else PostAction.REPORT
        outcome = POST_TRANSITIONS[post_state(connection, subject, status)][action]
        if outcome is Outcome.REFUSE:
            return ReviewReceipt(status="quarantined")
        is_needless = outcome is Outcome.QUEUE_REPORT and status.removing_label and not policy.is_urgent
        if is_needless or outcome is Outcome.ALREADY_LABELLED:
            label = status.removing_label if is_needless else status.under(policy.name).followed
            if is_needless or action is PostAction.REPORT:
                is_upheld = label is not None and label.violates
                counting.count_needless_report(connection, str(subject.verdict), policy.name, is_upheld)
            return ReviewReceipt(status="already_labelled", label=label)
        if shown is None:
            return ReviewReceipt(status="picture_needed")
        add_memes(connection, [shown])
        keep(connection, shown, "report")
        kind: TaskKind = "appeal" if outcome is Outcome.QUEUE_APPEAL else "report"
        same = reviews.c.verdict == subject.verdict, reviews.c.kind == kind, reviews.c.policy == policy.name
        task = connection.scalar(select(reviews.c.id).where(OPEN, *same, reviews.c.context == request.context))
        if task:
            review_tasks.repeat(connection, task)
        columns = {"priority": -datetime.now(UTC).timestamp(), "context": request.context}
        task = task or review_tasks.add(connection, policy.name, kind, shown, subject.verdict, **columns)
        return ReviewReceipt(status="queued", review=task)

    def answer(self, new: NewLabel, subject: Subject, image: bytes | None, clear_meme: bool = False) -> Answered:
        """Adds a label, unless it is stored already, and closes the review tasks that it answers.

        If one is a raid's, the members that say the same get a label too.
        """
        answered = self._store_answer(new, subject, image, clear_meme)
        self._take_back_raids([answered.label_id], [answered.meme], new.policy)
        return answered

    def _store_answer(self, new: NewLabel, subject: Subject, image: bytes | None, clear_meme: bool) -> Answered:
        raids = self._raids_shown_by(new)
        uploads = [Upload.of(new.meme, image)] if new.scope == "meme" else []
        with self._files.writing(uploads) as (connection, has_picture):
            if first := label_with_same_key(connection, new):
                return Answered(first.id, self._memes.get(first.meme))
            _check_not_erased(connection, subject.meme, new.verdict)
            _policy_for(connection, subject)
            [waiting], [by_policy] = open_about(connection, [new.meme]), labels_on(connection, [new.meme])
            state = post_state(connection, subject, subject_status(connection, subject, by_policy, new.meme))
            given = by_policy[new.policy]
            contested = appealed_labels(connection, subject.meme, new.policy, given)
            new, kept = with_source_and_scope(new, subject, state, waiting, contested, clear_meme), []
            if new.scope == "meme":
                queued = map(self._memes.from_row, {task.meme: task for task in waiting}.values())
                copies = (each for each in queued if has_picture_kept(connection, each))
                if whole := new.meme if has_picture(new.meme) else next(copies, None):
                    new, kept = new._replace(meme=whole), [whole]
            if label_id := repeated_label(connection, new, given):
                keep_for_training(connection, kept)
            else:
                [label_id] = add_labels(connection, [new], kept)
            given, seen = labels_on(connection, [new.meme])[0][new.policy], list(filter(subject.has_seen, waiting))
            closed = answer_tasks(connection, label_id, given, seen, subject.review)
            close_needless_tasks(connection, [label_id], [new.meme])
            if kept and (asked := next((each for each in closed if each.policy == new.policy), None)):
                draw_tasks(connection, new.meme, given, asked.language, self._checked_share, self._keep)
            in_force = label_for_meme(given)
            settled = [task.cluster for task in closed if task.kind == "raid" and task.cluster in raids]
            sweeps = [
                _settle_like(connection, raid, raids[raid], new, label_id)
                for raid in settled
                if in_force and in_force.label_id == label_id
            ]
            own = connection.scalars(select(verdicts.c.id).where(same_post(subject.verdict, subject.ref))).all()
            self._events.announce(connection, own, is_undo=False, first_place=0)
            # If the meme's task was closed for one post, its other held posts need a new one.
            affects_others = new.scope == "meme" or any(task.kind == "flagged" for task in closed)
            sweep = schedule_sweep(connection, [Reach.of(new.meme)] if affects_others else [], is_undo=False)
        for each in filter(None, [sweep, *sweeps]):
            self._sweeps.begin(each)
        unseen = (task for task in waiting if task.policy == new.policy and subject.looked_before(task))
        return Answered(label_id, new.meme, any(new.scope == "meme" or subject.is_post_of(task) for task in unseen))

    def _raids_shown_by(self, new: NewLabel) -> dict[int, list[RaidMeme]]:
        """Returns the other members of each raid whose task a label would answer. It takes no write lock."""
        with self._engine.connect() as connection:
            [tasks] = open_about(connection, [new.meme], ["raid"])
            raids = (task.cluster for task in tasks if task.policy == new.policy and new.scope == "meme")
            return {raid: members_against(connection, raid, new.meme) for raid in raids}

    def answer_many(self, new: Sequence[NewLabel], uploads: Sequence[Upload]) -> None:
        """Adds all of the labels or none. They are of one policy, which need not be enabled."""
        labelled = [each.meme for each in new]
        with self._files.writing(with_those_of(labelled, uploads)) as (connection, has_picture):
            label_ids, sweep = add_and_answer(connection, new, list(filter(has_picture, labelled)))
        self._sweeps.begin(sweep)
        self._take_back_raids(label_ids, labelled, new[0].policy)

    def _take_back_raids(self, label_ids: Sequence[int], labelled: Sequence[Meme], policy: str) -> None:
        """Undoes the rest of each raid that was settled by a label which one of these new labels corrects."""
        for label_id, given in zip(label_ids, self._labels.on(labelled, policy), strict=True):
            label = label_for_meme(given)
            corrected = [each.label_id for each in given if label and each.violates != label.violates]
            if corrected and label and label.label_id == label_id:
                self._labels.undo(self._labels.followers_of(corrected), label.who)

    def propose(self, kind: TaskKind, chosen: Sequence[Meme], policy: str = HATE) -> None:
        """Replaces a policy's tasks of this kind that were never handed out. The first meme gets the top priority."""
        with writing(self._engine) as connection:
            unasked = OPEN, reviews.c.policy == policy, reviews.c.asked_at.is_(None)
            move(connection, TaskAction.DROP, review_tasks.find_by(connection, reviews.c.kind, [kind], *unasked))
            for place, meme in enumerate(chosen):
                latest = select(verdicts.c.id).where(verdicts.c.meme == meme.key).order_by(verdicts.c.created_at.desc())
                verdict, expiry = connection.scalar(latest.limit(1)), datetime.now(UTC) + self._keep
                review_tasks.add(connection, policy, kind, meme, verdict, priority=-place, expires_at=expiry)

    def rescore(self, scores: Mapping[str, float], policy: str = HATE) -> None:
        """Orders a policy's flagged memes by a newer model's scores, which are given by the meme's key."""
        with self._engine.connect() as connection:
            flagged = OPEN, reviews.c.kind == "flagged", reviews.c.policy == policy
            waiting = connection.execute(select(*reviews.c["id", "meme"]).where(*flagged))
            rescored = [(task, scores[meme]) for task, meme in waiting if meme in scores]
        for some in in_chunks(rescored, _AT_ONCE):
            with writing(self._engine) as connection:
                review_tasks.rescore(connection, some)
            time.sleep(PAUSE)


def _settle_like(
    connection: Connection, raid: int, members: Sequence[RaidMeme], new: NewLabel, label_id: int
) -> str | None:
    """Repeats an ordinary label on the members that it suits. Nobody saw the others, so they may still match it."""
    left_out = {each.meme.key for each in members if not each.closeness.shares(new.violates)}
    answer = new._replace(source="moderator", idempotency_key=None, raid=raid)
    _, sweep = label_members(connection, members, left_out, answer, kept=())
    close_raid(connection, raid, new, label_id)
    return sweep


def _complained_about(connection: Connection, request: ReviewRequest, status: Status) -> list[str]:
    """Returns the policies of a request that names none. An appeal is against all that give the post its decision."""
    if request.kind == "appeal" and status.decision != "allow" and not status.quarantined:
        return [name for name, decision in status.decisions.items() if decision == status.decision]
    return [next(name for name, policy in all_policies(connection).items() if policy.enabled)]  # `hate` comes first


def _policy_for(connection: Connection, subject: Subject) -> Policy:
    """Returns the subject's policy, or raises an error if that is unknown or would not apply to the subject's post."""
    policy = get_policy(connection, subject.policy)
    posted_at = connection.scalar(select(verdicts.c.created_at).where(verdicts.c.id == subject.verdict))
    if not policy.applies_to(posted_at or datetime.now(UTC)):
        raise PolicyDisabledError(policy.name)
    return policy


def _check_not_erased(connection: Connection, meme: Meme, verdict: str | None) -> None:
    if not connection.scalar(select(exists().where(verdicts.c.id == verdict if verdict else memes.c.key == meme.key))):
        raise NotFoundError(f"That {'verdict' if verdict else 'meme'} has just been erased.")
