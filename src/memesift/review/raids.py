"""Settles a raid with one action, which labels each of its memes, and undoes that with another."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import compress

from sqlalchemy import Connection, Engine, select

from memesift.review import raid_reports
from memesift.review.announcements import Events
from memesift.review.labels import Labels
from memesift.review.raid_reports import RaidMeme, memes_among, posts_of, settling_labels, summary_of
from memesift.review.states import TaskAction
from memesift.review.sweeps import Sweeps
from memesift.review.tasks import move
from memesift.review.workflow import add_and_answer
from memesift.schema.errors import BadInputError, NotFoundError, PolicyDisabledError, TaskTakenError
from memesift.schema.raid import Raid, RaidSummary, Settlement, SettleRequest
from memesift.store import matches, originals, review_tasks, tables
from memesift.store.database import writing
from memesift.store.labels import LABELS, NewLabel, as_label
from memesift.store.memes import Memes, meme_of
from memesift.store.policies import get_policy
from memesift.store.quarantines import quarantined
from memesift.store.verdicts import posts_by_id
from memesift_client.replies import Label

_ORIGINALS = 4  # of a raid's memes, which later copies are matched with. More would crowd the index
_LISTED = 100


class Raids:
    def __init__(self, engine: Engine, memes: Memes, events: Events, labels: Labels) -> None:
        self._engine = engine
        self._memes = memes
        self._labels = labels
        self._sweeps = Sweeps(engine, events)

    def count_open(self) -> int:
        with self._engine.connect() as connection:
            return len(raid_reports.open_raid_ids(connection))

    def open(self) -> list[RaidSummary]:
        """Returns the hundred largest raids that wait for review, the largest first."""
        found = []
        with self._engine.connect() as connection:
            for raid in raid_reports.open_raid_ids(connection)[:_LISTED]:
                with suppress(NotFoundError):  # it has just been erased
                    found.append(summary_of(connection, raid))
        return found

    def get(self, raid: int) -> Raid:
        with self._engine.connect() as connection:
            return raid_reports.describe(connection, self._memes, raid)

    def settle(self, raid: int, request: SettleRequest) -> Settlement:
        """Labels all of the raid's memes that are not left out, or none, and answers its task."""
        with self._engine.connect() as connection:
            summary = summary_of(connection, raid)
            posts = posts_of(connection, raid, request.seen_until or datetime.now(UTC))
            members = memes_among(connection, posts)
        policy = request.policy or summary.policy
        outliers = [each.first_post.meme for each in members if each.closeness.is_outlier]
        left_out = set(outliers if request.left_out is None else request.left_out)
        if unknown := sorted(left_out - {post.meme for post in posts}):
            raise BadInputError(f"The meme {unknown[0][:64]!r} in `left_out` is not in this raid. Load the raid again.")
        ticked = sorted((each for each in members if each.first_post.meme not in left_out), key=_least_typical)
        stored = self._memes.have_pictures_stored(meme_of(each.first_post) for each in ticked)  # a bucket is slow
        with writing(self._engine) as connection:
            _check_can_settle(connection, raid, policy)
            present = _still_there(connection, ticked)
            new = [_label(each, request, policy, raid) for each in ticked if each.first_post.meme in present]
            if not new:
                raise BadInputError("Every meme of the raid is left out, so there is nothing to label.")
            whole = [meme_of(each.first_post) for each in compress(ticked, stored) if each.first_post.meme in present]
            ids, sweep = add_and_answer(connection, new, whole[:1])
            if request.violates:
                originals.add(connection, keys := [each.meme.key for each in new[:_ORIGINALS]])
                matches.save(connection, {(copy, original): None for copy in left_out for original in keys})
            move(connection, TaskAction.ANSWER, review_tasks.of_raids(connection, [raid]).values(), label=ids[0])
        self._sweeps.begin(sweep)
        return Settlement(raid=raid, labels=ids, posts=sum(post.meme in present for post in posts))

    def labels(self, raid: int) -> list[Label]:
        """Returns the labels that have settled a raid: those of `settle`, or else the one that answered its task."""
        with self._engine.connect() as connection:
            summary_of(connection, raid)
            ids = [row.id for row in settling_labels(connection, raid)]
            ids = ids or [task.label for task in review_tasks.of_raids(connection, [raid]).values() if task.label]
            return [as_label(row) for row in connection.execute(LABELS.where(tables.labels.c.id.in_(ids)))]

    def undo(self, raid: int, given: Sequence[Label], who: str) -> Settlement:
        """Undoes the labels that `labels` has returned. The raid's task returns to the queue."""
        ids = [label.label_id for label in given]
        self._labels.undo(ids[::-1], who)  # the first answered the task, so the raid is settled until all are undone
        with self._engine.connect() as connection:
            keys = set(connection.scalars(select(tables.labels.c.meme).where(tables.labels.c.id.in_(ids))))
            posts = sum(post.meme in keys for post in posts_of(connection, raid, datetime.now(UTC)))
        return Settlement(raid=raid, labels=ids, posts=posts)


def _label(member: RaidMeme, request: SettleRequest, policy: str, raid: int) -> NewLabel:
    meme, said = meme_of(member.first_post), (request.violates, request.who)
    return NewLabel(
        meme, *said, "moderator", reason=request.reason, verdict=member.first_post.id, policy=policy, raid=raid
    )


def _least_typical(member: RaidMeme) -> tuple[bool, bool]:
    return member.closeness.is_outlier, member.closeness.match != "certain"


def _check_can_settle(connection: Connection, raid: int, policy: str) -> None:
    if not get_policy(connection, policy).enabled:
        raise PolicyDisabledError(policy)
    if settling_labels(connection, raid):
        raise TaskTakenError("This raid has been settled. To settle it differently, undo that first.")


def _still_there(connection: Connection, members: Sequence[RaidMeme]) -> set[str]:
    """Returns the keys of the members that have not just been erased or put in quarantine."""
    hidden, posts = quarantined(connection), posts_by_id(connection, (each.first_post.id for each in members))
    return {post.meme for post in posts if not hidden.contains(post.picture, post.pdq)}
