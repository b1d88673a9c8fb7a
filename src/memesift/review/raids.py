"""Settles a raid with one action, which labels each of its memes, and undoes that with another."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from sqlalchemy import Connection, Engine, select

from memesift.review import raid_reports
from memesift.review.announcements import Events
from memesift.review.labels import Labels
from memesift.review.raid_reports import memes_among, posts_of, settling_labels, summary_of
from memesift.review.settlements import close_raid, label_members, match_later_copies
from memesift.review.sweeps import Sweeps
from memesift.schema.errors import BadInputError, NotFoundError, PolicyDisabledError, TaskTakenError
from memesift.schema.raid import Raid, RaidSummary, Settlement, SettleRequest
from memesift.store import review_tasks, tables
from memesift.store.kept_files import KeptFiles, Upload
from memesift.store.labels import LABELS, NewLabel, as_label
from memesift.store.memes import Memes
from memesift.store.policies import get_policy
from memesift_client.replies import Label

_NOTHING_TO_LABEL = "Every meme of the raid is left out or labelled the other way, so there is nothing to label."
_LISTED = 100


class Raids:
    def __init__(self, engine: Engine, memes: Memes, events: Events, files: KeptFiles, labels: Labels) -> None:
        self._engine = engine
        self._memes = memes
        self._files = files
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
            policy = request.policy or summary.policy
            posts = posts_of(connection, raid, request.seen_until or datetime.now(UTC))
            members = memes_among(connection, raid, posts, policy)
        unsuited = [each.meme.key for each in members if not each.closeness.shares(request.violates)]
        left_out = set(unsuited if request.left_out is None else request.left_out)
        if unknown := sorted(left_out - {post.meme for post in posts}):
            raise BadInputError(f"The meme {unknown[0][:64]!r} in `left_out` is not in this raid. Load the raid again.")
        memes = {each.meme.key: each.meme for each in members}
        with self._files.writing(map(Upload, memes.values())) as (connection, has_picture):
            kept = {key for key, meme in memes.items() if has_picture(meme)}
            _check_can_settle(connection, raid, policy, is_named=request.policy is not None)
            if not members:
                raise BadInputError(_NOTHING_TO_LABEL)
            said = request.violates, request.who
            answer = NewLabel(members[0].meme, *said, "moderator", reason=request.reason, policy=policy, raid=raid)
            ids, sweep = label_members(connection, members, left_out, answer, kept)
            if not sweep:
                raise BadInputError(_NOTHING_TO_LABEL)
            labelled = [memes[key] for key in ids]
            if request.violates:
                match_later_copies(connection, labelled, left_out)
            close_raid(connection, raid, answer._replace(meme=labelled[0]), ids[labelled[0].key])
        self._sweeps.begin(sweep)
        return Settlement(raid=raid, labels=list(ids.values()), posts=sum(post.meme in ids for post in posts))

    def labels(self, raid: int) -> list[Label]:
        """Returns the labels that have settled a raid under any policy, with any ordinary one that answered a task."""
        with self._engine.connect() as connection:
            summary_of(connection, raid)
            ids = [row.id for row in settling_labels(connection, raid)]
            ids += [task.label for task in review_tasks.of_raids(connection, [raid])[raid] if task.label]
            return [as_label(row) for row in connection.execute(LABELS.where(tables.labels.c.id.in_(ids)))]

    def undo(self, raid: int, given: Sequence[Label], who: str) -> Settlement:
        """Undoes the labels that `labels` has returned. The raid's tasks return to the queue."""
        ids = [label.label_id for label in given]
        self._labels.undo(ids[::-1], who)  # the first answered the task, so the raid is settled until all are undone
        with self._engine.connect() as connection:
            keys = set(connection.scalars(select(tables.labels.c.meme).where(tables.labels.c.id.in_(ids))))
            posts = sum(post.meme in keys for post in posts_of(connection, raid, datetime.now(UTC)))
        return Settlement(raid=raid, labels=ids, posts=posts)


def _check_can_settle(connection: Connection, raid: int, policy: str, is_named: bool) -> None:
    """A request that is sent twice must not settle the raid's next policy too, so only a named one can follow."""
    if not get_policy(connection, policy).enabled:
        raise PolicyDisabledError(policy)
    settled = {row.policy for row in settling_labels(connection, raid)}
    if policy in settled:
        raise TaskTakenError("This raid has been settled. To settle it differently, undo that first.")
    if settled and not is_named:
        raise TaskTakenError(f"This raid has been settled under {min(settled)}. To settle another, name the `policy`.")
