"""Records what the service has scored: every verdict, and the memes that are worth keeping."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import compress
from operator import call
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Engine, Row, delete, insert, select, update

from memesift.schema.meme import Meme
from memesift.schema.review import Kind
from memesift.schema.settings import Settings
from memesift.schema.verdict import Decision, Submission, Verdict
from memesift.store.database import writing
from memesift.store.events import Events
from memesift.store.files import FeatureFiles
from memesift.store.memes import KeptFor, Memes, add_memes, keep, kept_among
from memesift.store.quarantines import Quarantines
from memesift.store.queue import enqueue, open_about
from memesift.store.room import Room
from memesift.store.rulings import quarantined
from memesift.store.tables import candidates, memes, reviews, verdicts

_ADD_VERDICTS = insert(verdicts)


@dataclass(frozen=True)
class Sighting:
    """One meme, scored once."""

    submission: Submission
    meme: Meme
    verdict: Verdict
    raw_probability: float
    pseudo_label: bool | None
    features: Mapping[str, NDArray[np.float32]]
    model_decision: Decision | None = None
    """Given once `verdict` may have a person's."""


class Kept(NamedTuple):
    meme: Meme
    sender: str | None
    """The first."""


class Traffic:
    def __init__(
        self,
        engine: Engine,
        memes: Memes,
        events: Events,
        features: FeatureFiles,
        quarantines: Quarantines,
        settings: Settings,
    ) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._features = features
        self._quarantines = quarantines
        self._settings = settings

    def record(self, sightings: Sequence[Sighting]) -> list[bool]:
        """Stores all of them or none. Returns the pseudo-label of each new candidate.

        Files are put before the commit, so that no row names a picture that is not there. A bucket gets those that
        will likely be kept before the write lock is taken, or every replica would wait for each one's uploads.
        """
        lots = {each.verdict.id: random.random() for each in sightings}
        ahead = self._likely_kept(sightings, lots) if self._features.blobs.is_remote else {}
        self._put(ahead.values())
        with writing(self._engine) as connection:
            now = datetime.now(UTC)
            add_memes(connection, [sighting.meme for sighting in sightings])
            rows = [_verdict_row(each, now + timedelta(microseconds=at)) for at, each in enumerate(sightings)]
            connection.execute(_ADD_VERDICTS, rows)
            ruled_on = self._events.catch_up(connection, [each.verdict for each in sightings])
            keeping = _Keeping(connection, self._memes, self._events, self._settings)
            for sighting in sightings:
                if sighting.verdict.source == "model" and sighting.verdict.id not in ruled_on:
                    keeping.consider(sighting, lots[sighting.verdict.id])
            self._put(each for each in keeping.newly_kept if each.meme.key not in ahead)
        if overtaken := [each.meme for each in ahead.values() if each.verdict.id in ruled_on]:
            self._quarantines.put_away(list(filter(self._quarantines.pictures().show, overtaken)))
        return keeping.new_candidates

    def kept(self) -> list[Kept]:
        """The latest of the memes that traffic has left, of which pseudo-labels and lessons are chosen."""
        first_sender = select(verdicts.c.sender).where(verdicts.c.meme == memes.c.key).order_by(verdicts.c.created_at)
        query = select(memes, first_sender.limit(1).scalar_subquery().label("sender"))
        query = query.where(memes.c.kept_for.in_(["candidate", "flagged", "sample"])).order_by(memes.c.kept_at.desc())
        with self._engine.connect() as connection:
            rows = connection.execute(query.limit(self._settings.max_candidates)).all()
            barred = quarantined(connection)
        found = [Kept(self._memes.from_row(row), row.sender) for row in rows if not barred.hold(row.picture, row.pdq)]
        return list(compress(found, self._memes.are_whole(each.meme for each in found)))

    def _likely_kept(self, sightings: Sequence[Sighting], lots: Mapping[str, float]) -> dict[str, Sighting]:
        """By the meme's key. A picture that is not kept after all is a stray, which upkeep deletes."""
        with self._engine.connect() as connection:
            kept = kept_among(connection, [each.meme for each in sightings])
            new = [each for each in sightings if each.verdict.source == "model" and each.meme.key not in kept]
            keeping = _Keeping(connection, self._memes, self._events, self._settings) if new else None
            return {each.meme.key: each for each in new if keeping and keeping.would(each, lots[each.verdict.id])}

    def _put(self, sightings: Iterable[Sighting]) -> None:
        puts: list[Callable[[], object]] = []
        for each in sightings:
            puts.append(partial(self._memes.put_picture, each.meme, each.submission.image))
            puts += [partial(self._features.put, key, features) for key, features in each.features.items()]
        self._features.blobs.each(call, puts)


class _Keeping:
    """Which of one batch's memes are kept, and what for."""

    def __init__(self, connection: Connection, memes: Memes, events: Events, settings: Settings) -> None:
        self._connection = connection
        self._memes = memes
        self._events = events
        self._room = Room(connection, settings)
        self._expiry = datetime.now(UTC) + timedelta(days=settings.keep_days)
        self.newly_kept: list[Sighting] = []
        self.new_candidates: list[bool] = []

    def would(self, sighting: Sighting, lot: float) -> bool:
        """What `consider` would do with a meme that is not kept yet. It changes nothing."""
        room, verdict = self._room, sighting.verdict
        if lot < room.audit_chance(verdict) or (sighting.pseudo_label is not None and room.for_candidates > 0):
            return True
        if verdict.decision == "allow" or self._question_about(sighting):
            return False
        return bool(room.for_flagged > 0 or room.oldest_idle() or room.less_pressing(verdict))

    def consider(self, sighting: Sighting, lot: float) -> None:
        """`lot` is its draw for the audit."""
        verdict = sighting.verdict
        kept = verdict.decision != "allow" and self._flag(sighting)
        if verdict.decision == "review":
            self._events.hold(self._connection, verdict.id, queued=kept)
        if sighting.pseudo_label is not None and self._room.for_candidates > 0:
            self._add_candidate(sighting, sighting.pseudo_label)
        if lot < (chance := self._room.audit_chance(verdict)):
            self._keep(sighting, "sample")
            self._enqueue("audit", sighting, priority=random.random(), chance=chance)
            self._room.audits += 1

    def _question_about(self, sighting: Sighting) -> Row[Any] | None:
        if sighting.verdict.decision != "review":
            return None
        return next(iter(open_about(self._connection, [sighting.meme], ["flagged"])[0]), None)

    def _flag(self, sighting: Sighting) -> bool:
        """A blocked meme is kept for an appeal. One for review is queued once, and each copy adds to its priority."""
        room, verdict = self._room, sighting.verdict
        if first := self._question_about(sighting):
            grown = {"copies": first.copies + 1, "priority": first.priority + verdict.score, "expires_at": self._expiry}
            self._connection.execute(update(reviews).where(reviews.c.id == first.id).values(grown))
            return True
        if not kept_among(self._connection, [sighting.meme]):
            if room.for_flagged <= 0 and not self._make_room(verdict):
                return False
            self._keep(sighting, "flagged")
            room.for_flagged -= 1
            room.may_have_idle |= verdict.decision == "block"
        if verdict.decision == "review":
            self._enqueue("flagged", sighting, priority=verdict.score)
        return True

    def _make_room(self, verdict: Verdict) -> bool:
        """At the cap, a meme takes the place of the oldest that nobody waits on, or of a less pressing question."""
        if not (going := self._room.oldest_idle()):
            if not (going := self._room.less_pressing(verdict)):
                return False
            self._connection.execute(delete(reviews).where(reviews.c.id == going.id))
            self._events.give_up_on(self._connection, self._memes.from_row(going))
        self._connection.execute(update(memes).where(memes.c.key == going.meme).values(kept_for="nothing"))
        self._room.for_flagged += 1
        return True

    def _add_candidate(self, sighting: Sighting, hateful: bool) -> None:
        if self._connection.scalar(select(candidates.c.meme).where(candidates.c.meme == sighting.meme.key)):
            return
        self._keep(sighting, "candidate")
        self._connection.execute(
            insert(candidates).values(
                meme=sighting.meme.key,
                hateful=hateful,
                raw_probability=sighting.raw_probability,
                model_version=sighting.verdict.model_version,
                created_at=datetime.now(UTC),
            )
        )
        self._room.for_candidates -= 1
        self.new_candidates.append(hateful)

    def _keep(self, sighting: Sighting, reason: KeptFor) -> None:
        if keep(self._connection, sighting.meme, reason):
            self.newly_kept.append(sighting)

    def _enqueue(self, kind: Kind, sighting: Sighting, **columns: float) -> None:
        enqueue(self._connection, kind, sighting.meme, sighting.verdict.id, expires_at=self._expiry, **columns)


def _verdict_row(sighting: Sighting, now: datetime) -> dict[str, object]:
    return sighting.verdict.model_dump(exclude={"warnings"}) | {
        "label_id": sighting.verdict.label_id,
        "model_decision": sighting.model_decision or sighting.verdict.decision,
        "meme": sighting.meme.key,
        "sender": sighting.submission.sender,
        "raw_probability": sighting.raw_probability,
        "created_at": now,
    }
