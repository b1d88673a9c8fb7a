"""Looks up people's labels, and undoes them."""

import time
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from itertools import compress, filterfalse
from typing import NamedTuple

from sqlalchemy import Connection, Engine, exists, select

from memesift.matching.hash_index import HashIndex
from memesift.matching.near_duplicates import picture_identity
from memesift.review.announcements import Events
from memesift.review.answers import force_events_for
from memesift.review.overrides import labels_on, with_statuses
from memesift.review.precedence import LabelsByPolicy, for_training, label_for_meme
from memesift.review.quality.disagreements import contradicted, in_dispute, open_disagreements
from memesift.review.settlements import followers_of, keep_raids_settled
from memesift.review.states import TaskAction
from memesift.review.status import Status
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.review.tasks import move
from memesift.schema.console import SearchRequest
from memesift.schema.errors import NotFoundError
from memesift.schema.meme import Example, LabelSource, Meme
from memesift.store import review_tasks
from memesift.store.database import PAUSE, among, between, in_chunks, writing
from memesift.store.labels import LABELS, NOT_UNDONE, as_label, retract_label
from memesift.store.meme_lookup import Reach
from memesift.store.memes import Memes, meme_of
from memesift.store.original_index import OriginalIndex
from memesift.store.quarantines import quarantined
from memesift.store.tables import labels, memes, reviews, verdicts
from memesift.store.text_search import has_words
from memesift.store.verdicts import posts_by_id
from memesift_client.replies import HATE, Label

_AT_ONCE = 50  # labels that are undone in one transaction
_UNREAD = (
    select(memes)
    .join_from(labels, memes)
    .where(memes.c.reading.is_(None), memes.c.pdq.is_not(None), memes.c.kept_for.is_not(None))
)


class LabelledMeme(NamedTuple):
    meme: Meme
    label: Label
    """The one that applies to the meme."""
    is_kept: bool
    """Whether the meme's picture is stored. True for a meme that has no picture."""


class Labels:
    def __init__(self, engine: Engine, memes: Memes, events: Events, keep_days: float) -> None:
        self._engine = engine
        self._memes = memes
        self._sweeps = Sweeps(engine, events)
        self._keep = timedelta(days=keep_days)

    def on(self, wanted: Sequence[Meme], policy: str = HATE) -> list[list[Label]]:
        """Returns each meme's labels under one policy, oldest first."""
        return [given[policy] for given in self.by_policy(wanted)]

    def by_policy(self, wanted: Sequence[Meme]) -> list[LabelsByPolicy]:
        with self._engine.connect() as connection:
            return labels_on(connection, wanted)

    def status_of(self, verdict: str) -> Status:
        """Returns what decides a post now."""
        for status in self.statuses_of([verdict]).values():
            return status
        raise NotFoundError("That verdict has just been erased.")

    def statuses_of(self, verdict_ids: Sequence[str]) -> dict[str, Status]:
        """Returns what decides each of these posts now, by its verdict's id. An erased post is left out."""
        with self._engine.connect() as connection:
            return {post.id: status for post, status in with_statuses(connection, posts_by_id(connection, verdict_ids))}

    def unread_like(self, wanted: Sequence[Meme]) -> list[Meme]:
        """Returns the labelled memes that these may be copies of, whose pictures are kept and have never been read."""
        with self._engine.connect() as connection:
            rows = among(connection, _UNREAD, labels.c.lookup, (meme.lookup for meme in wanted))
            wordless = OriginalIndex.of(connection).unread_like(connection, wanted)
        pictures = HashIndex(picture_identity(meme) for meme in wanted if rows and meme.picture)
        found = [row for row in rows if pictures.contains(row.picture, row.pdq)] + [
            row for row in wordless if row.kept_for
        ]
        alike = list({meme.key: meme for meme in map(self._memes.from_row, found)}.values())
        return list(compress(alike, self._memes.have_pictures_stored(alike)))

    def get(self, label_id: int) -> Label | None:
        if not 0 < label_id < 2**31:  # PostgreSQL refuses to compare its 32-bit ids with a larger number
            return None
        with self._engine.connect() as connection:
            row = connection.execute(LABELS.where(labels.c.id == label_id)).first()
        return as_label(row) if row else None

    def standing(
        self,
        policy: str = HATE,
        choose: Callable[[list[Label]], Label | None] = label_for_meme,
        latest: int | None = None,
    ) -> list[LabelledMeme]:
        """Returns a policy's labelled memes, in the order of their first labels.

        It leaves out those that are in quarantine, those on which moderators have an open disagreement, and the other
        members of any raid that a disputed label settled.
        """
        query = select(memes).join_from(labels, memes).where(labels.c.scope == "meme", labels.c.policy == policy)
        query = query.order_by(labels.c.id.desc())
        with self._engine.connect() as connection:
            rows = {row.key: row for row in reversed(connection.execute(query.limit(latest)).all())}
            labelled = list(filterfalse(quarantined(connection).matches, map(self._memes.from_row, rows.values())))
            seconds, given = contradicted(connection, policy), labels_on(connection, labelled)
            disputes = [in_dispute(its[policy], seconds) for its in given]
            following = set(followers_of(connection, (label.label_id for its in disputes for label in its)))
            chosen = (None if waits else choose(its[policy]) for its, waits in zip(given, disputes, strict=True))
            winners = (label if label and label.label_id not in following else None for label in chosen)
            not_kept = {row.key for row in rows.values() if row.picture and not row.kept_for}
            pairs = zip(labelled, winners, strict=True)
            return [LabelledMeme(meme, label, meme.key not in not_kept) for meme, label in pairs if label]

    def disputed(self, policy: str) -> list[Meme]:
        """Returns the memes on which moderators have an open disagreement."""
        with self._engine.connect() as connection:
            return [each.meme for each in open_disagreements(connection, policy)]

    def examples(self, policy: str = HATE) -> tuple[list[Example], int]:
        """Returns a training example for each label that applies, and how many labels lack a picture to train on.

        A label trains on the meme that it was given on, or on a copy if only that has its picture. The labels that
        settled one raid count as one, so that its copies do not swamp the rest.
        """
        standing, whole = self.standing(policy, for_training), {}
        with self._engine.connect() as connection:
            rows = connection.execute(select(*labels.c["id", "meme", "raid"])).all()
        given_on = {row.id: row.meme for row in rows if row.raid is None}
        raids = {row.id: f"raid {row.raid}" for row in rows if row.raid is not None}
        for meme, label, _ in compress(standing, self._memes.have_pictures_stored(each.meme for each in standing)):
            if (answer := raids.get(label.label_id, label.label_id)) not in whole or given_on.get(
                label.label_id
            ) == meme.key:
                source: LabelSource = "trusted" if label.source == "trusted" else "person"
                whole[answer] = Example(meme, label.violates, source=source)
        answers = {each.label.label_id for each in standing} - raids.keys()
        return list(whole.values()), len(answers - whole.keys())

    def never_posted(
        self, search: SearchRequest, most: int, keys: Collection[str] | None = None
    ) -> list[tuple[Meme, datetime]]:
        """Returns the labelled memes that came from files, each with the time of its import, newest first."""
        of_no_post = select(labels.c.meme).where(labels.c.verdict.is_(None), labels.c.raid.is_(None))
        from_a_file = memes.c.key.in_(of_no_post) & ~exists().where(verdicts.c.meme == memes.c.key)
        query = select(memes).where(from_a_file, *between(memes.c.created_at, search.since, search.until))
        query = query if keys is None else query.where(memes.c.key.in_(keys))
        with self._engine.connect() as connection:
            query = query.where(has_words(connection, memes.c.key, search.words))
            rows = connection.execute(query.order_by(memes.c.created_at.desc()).limit(most))
            return [(self._memes.from_row(row), row.created_at) for row in rows]

    def given_by(self, who: str | None, since: datetime | None, until: datetime | None) -> list[Label]:
        """Returns the labels of this reviewer and period that have not been undone."""
        query = LABELS.where(NOT_UNDONE, *between(labels.c.created_at, since, until))
        with self._engine.connect() as connection:
            return [as_label(row) for row in connection.execute(query.where(labels.c.who == who) if who else query)]

    def followers_of(self, label_ids: Sequence[int]) -> list[int]:
        with self._engine.connect() as connection:
            return followers_of(connection, label_ids)

    def undo(self, label_ids: Sequence[int], who: str) -> None:
        """Undoes labels, a few in each transaction. It ignores those that are already undone or erased.

        An ordinary label that settled a raid takes the labels of the raid's other members with it.
        """
        for number, some in enumerate(in_chunks([*self.followers_of(label_ids), *label_ids], _AT_ONCE)):
            time.sleep(PAUSE if number else 0)
            with writing(self._engine) as connection:
                rows = connection.execute(LABELS.where(labels.c.id.in_(some), NOT_UNDONE)).all()
                for row in rows:
                    self._retract(connection, row.label_id, who)
                keep_raids_settled(connection)
                sweep = schedule_sweep(connection, (Reach.of(meme_of(row)) for row in rows), is_undo=True)
            self._sweeps.begin(sweep)

    def _retract(self, connection: Connection, label_id: int, who: str) -> None:
        """Retracts a label. The tasks that it answered return to the queue, and last as long as new ones."""
        retract_label(connection, label_id, who)
        force_events_for(connection, label_id)
        reopened = move(connection, TaskAction.REOPEN, review_tasks.find_by(connection, reviews.c.label, [label_id]))
        review_tasks.renew(connection, reopened, datetime.now(UTC) + self._keep)
