"""People's labels. A row is never changed: a later one outranks it, or a retraction undoes it."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import compress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, bindparam, exists, insert, select, update

from memesift.matching.near_duplicates import Pictures
from memesift.review.announcements import Events
from memesift.review.overrides import LABELS, as_label, labels_on, quarantined
from memesift.review.precedence import for_the_loop, for_the_meme
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.schema.console import Search
from memesift.schema.label import Label, Scope, Source
from memesift.schema.meme import Example, LabelSource, Meme
from memesift.store.audit_log import note
from memesift.store.database import PAUSE, among, between, in_chunks, writing
from memesift.store.meme_lookup import Reach
from memesift.store.memes import UNREAD, Memes, add_memes, keep_for_training, label_words_lookup, meme_of
from memesift.store.review_tasks import owe_events_for
from memesift.store.tables import labels, memes, retractions, reviews, verdicts
from memesift.store.text_search import has_words

_AT_ONCE = 50  # labels that are undone in one transaction
_SOME: Any = bindparam("some", expanding=True)
_UNREAD = (
    select(memes)
    .join_from(labels, memes)
    .where(labels.c.lookup.in_(_SOME) | (labels.c.words_lookup == UNREAD))
    .where(memes.c.reading.is_(None), memes.c.pdq.is_not(None), memes.c.kept_for.is_not(None))
)


class NewLabel(NamedTuple):
    meme: Meme
    hateful: bool
    who: str
    source: Source
    scope: Scope = "meme"
    reason: str | None = None
    verdict: str | None = None
    idempotency_key: str | None = None
    """As it is stored: a hash of the reviewer and the key that they sent."""


class Standing(NamedTuple):
    """A meme that people have labelled, and the label that stands for it."""

    meme: Meme
    label: Label
    is_kept: bool
    """With its picture, if it has one."""


class Labels:
    def __init__(self, engine: Engine, memes: Memes, events: Events, keep_days: float) -> None:
        self._engine = engine
        self._memes = memes
        self._sweeps = Sweeps(engine, events)
        self._keep = timedelta(days=keep_days)

    def on(self, wanted: Sequence[Meme]) -> list[list[Label]]:
        with self._engine.connect() as connection:
            return labels_on(connection, wanted)

    def unread_like(self, wanted: Sequence[Meme]) -> list[Meme]:
        """The labelled memes that these may be copies of, whose pictures are kept and have never been read."""
        pictures = Pictures((meme.picture.digest, meme.pdq or meme.reading_pdq) for meme in wanted if meme.picture)
        with self._engine.connect() as connection:
            rows = {row.key: row for row in among(connection, _UNREAD, (meme.lookup for meme in wanted))}
        alike = [self._memes.from_row(row) for row in rows.values() if pictures.hold(row.picture, row.pdq)]
        return list(compress(alike, self._memes.are_whole(alike)))

    def get(self, label_id: int) -> Label | None:
        with self._engine.connect() as connection:
            row = connection.execute(LABELS.where(labels.c.id == label_id)).first()
        return as_label(row) if row else None

    def standing(
        self, choose: Callable[[list[Label]], Label | None] = for_the_meme, latest: int | None = None
    ) -> list[Standing]:
        """In the order in which they were first labelled, and none that is in quarantine."""
        query = select(memes).join_from(labels, memes).where(labels.c.scope == "meme").order_by(labels.c.id.desc())
        with self._engine.connect() as connection:
            rows = {row.key: row for row in reversed(connection.execute(query.limit(latest)).all())}
            labelled = quarantined(connection).without(map(self._memes.from_row, rows.values()))
            winners = map(choose, labels_on(connection, labelled))
            bare = {row.key for row in rows.values() if row.picture and not row.kept_for}
            pairs = zip(labelled, winners, strict=True)
            return [Standing(meme, label, meme.key not in bare) for meme, label in pairs if label]

    def examples(self) -> tuple[list[Example], int]:
        """Returns one for each label that counts, and how many labels lack a picture to train on.

        A label trains on the meme that it was given on, or on a copy if only that has its picture.
        """
        standing, whole = self.standing(for_the_loop), {}
        with self._engine.connect() as connection:
            given_on = {row.id: row.meme for row in connection.execute(select(*labels.c["id", "meme"]))}
        for meme, label, _ in compress(standing, self._memes.are_whole(each.meme for each in standing)):
            if label.label_id not in whole or given_on.get(label.label_id) == meme.key:
                source: LabelSource = "trusted" if label.source == "trusted" else "person"
                whole[label.label_id] = Example(meme, label.hateful, source=source)
        return list(whole.values()), len({each.label.label_id for each in standing}) - len(whole)

    def never_posted(self, search: Search, most: int) -> list[tuple[Meme, datetime]]:
        """The labelled memes that came from files, and when. The newest first."""
        of_no_post = select(labels.c.meme).where(labels.c.verdict.is_(None))
        from_a_file = memes.c.key.in_(of_no_post) & ~exists().where(verdicts.c.meme == memes.c.key)
        query = select(memes).where(from_a_file, *between(memes.c.created_at, search.since, search.until))
        with self._engine.connect() as connection:
            query = query.where(has_words(connection, memes.c.key, search.words))
            rows = connection.execute(query.order_by(memes.c.created_at.desc()).limit(most))
            return [(self._memes.from_row(row), row.created_at) for row in rows]

    def given_by(self, who: str | None, since: datetime | None, until: datetime | None) -> list[Label]:
        """Those that have not been undone."""
        query = LABELS.where(retractions.c.label.is_(None), *between(labels.c.created_at, since, until))
        with self._engine.connect() as connection:
            return [as_label(row) for row in connection.execute(query.where(labels.c.who == who) if who else query)]

    def undo(self, label_ids: Sequence[int], who: str) -> None:
        """Undoes the labels a few at a time. Those that are undone already, or have been erased, are passed over."""
        for number, some in enumerate(in_chunks(label_ids, _AT_ONCE)):
            time.sleep(PAUSE if number else 0)
            with writing(self._engine) as connection:
                rows = connection.execute(LABELS.where(labels.c.id.in_(some), retractions.c.label.is_(None))).all()
                for row in rows:
                    self._retract(connection, row.label_id, who)
                sweep = schedule_sweep(connection, (Reach.of(meme_of(row)) for row in rows), is_undo=True)
            self._sweeps.begin(sweep)

    def _retract(self, connection: Connection, label_id: int, who: str) -> None:
        """What it answered goes back into the queue, for as long as if it were new."""
        now, answered = datetime.now(UTC), update(reviews).where(reviews.c.label == label_id)
        connection.execute(insert(retractions).values(label=label_id, who=who, created_at=now))
        note(connection, "label.undone", label=label_id, who=who)
        owe_events_for(connection, label_id)
        connection.execute(answered.where(reviews.c.expires_at.is_not(None)).values(expires_at=now + self._keep))
        connection.execute(answered.values(label=None, held_until=None))


def add_labels(connection: Connection, new: Sequence[NewLabel], whole: Sequence[Meme]) -> list[int]:
    """The `whole` memes, whose pictures are here, are kept for good."""
    add_memes(connection, [each.meme for each in new])
    keep_for_training(connection, whole)
    now = datetime.now(UTC)
    rows = [each._asdict() | _found_by(each) | {"created_at": now} for each in new]
    ids = list(connection.scalars(insert(labels).returning(labels.c.id, sort_by_parameter_order=True), rows))
    first = new[0]
    if len(new) > 1:
        note(connection, "labels.imported", count=len(ids), first=ids[0], last=ids[-1], who=first.who)
    else:
        said = {"hateful": first.hateful, "source": first.source, "scope": first.scope}
        note(connection, "label.given", label=ids[0], verdict=first.verdict, who=first.who, **said)
    return ids


def _found_by(label: NewLabel) -> dict[str, str | None]:
    words = label_words_lookup(label.meme) if label.hateful else None
    return {"meme": label.meme.key, "lookup": label.meme.lookup, "words_lookup": words}
