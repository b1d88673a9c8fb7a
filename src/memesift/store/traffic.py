"""Records what the service has scored: every verdict, and the memes that are worth keeping."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Engine, Table, delete, exists, func, insert, select, update

from memesift.decisions.queue import audit_chance
from memesift.schema.meme import Meme
from memesift.schema.settings import Settings
from memesift.schema.verdict import Decision, Submission, Verdict
from memesift.store.blobs import FeatureFiles
from memesift.store.events import Events
from memesift.store.memes import KeptFor, Memes, add_memes, is_kept, keep
from memesift.store.queue import OPEN, REVIEWS, UNANSWERED, enqueue, open_about
from memesift.store.rulings import quarantined
from memesift.store.tables import candidates, memes, reviews, verdicts

_ADD_VERDICTS = insert(verdicts)
_AUDITS = select(func.count(), func.coalesce(func.sum(1 / reviews.c.chance), 0)).where(OPEN, reviews.c.kind == "audit")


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
        self, engine: Engine, memes: Memes, events: Events, features: FeatureFiles, settings: Settings
    ) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._features = features
        self._settings = settings

    def record(self, sightings: Sequence[Sighting]) -> list[bool]:
        """Stores all of them or none. Returns the pseudo-label of each new candidate."""
        now = datetime.now(UTC)
        new_candidates = []
        with self._engine.begin() as connection:
            add_memes(connection, [sighting.meme for sighting in sightings])  # takes the write lock for what follows
            rows = [_verdict_row(each, now + timedelta(microseconds=at)) for at, each in enumerate(sightings)]
            connection.execute(_ADD_VERDICTS, rows)
            audits, standing_for = connection.execute(_AUDITS).one()
            ruled_on = self._events.catch_up(connection, [each.verdict for each in sightings])
            for sighting in sightings:
                verdict = sighting.verdict
                if verdict.source != "model" or verdict.id in ruled_on:
                    continue
                kept = verdict.decision != "allow" and self._flag(connection, sighting)
                if verdict.decision == "review":
                    self._events.hold(connection, verdict.id, queued=kept)
                if sighting.pseudo_label is not None and self._add_candidate(connection, sighting):
                    new_candidates.append(sighting.pseudo_label)
                audits += self._sample(connection, sighting, audits, standing_for)
        return new_candidates

    def kept(self) -> list[Kept]:
        """The latest of the memes that traffic has left, of which pseudo-labels and lessons are chosen."""
        first_sender = select(verdicts.c.sender).where(verdicts.c.meme == memes.c.key).order_by(verdicts.c.created_at)
        query = select(memes, first_sender.limit(1).scalar_subquery().label("sender"))
        query = query.where(memes.c.kept_for.in_(["candidate", "flagged", "sample"])).order_by(memes.c.kept_at.desc())
        with self._engine.connect() as connection:
            rows = connection.execute(query.limit(self._settings.max_candidates)).all()
            barred = quarantined(connection)
        return [Kept(self._memes.from_row(row), row.sender) for row in rows if not barred.hold(row.picture, row.pdq)]

    def _flag(self, connection: Connection, sighting: Sighting) -> bool:
        """A blocked meme is kept for an appeal. One for review is queued once, and each copy adds to its priority."""
        meme, verdict = sighting.meme, sighting.verdict
        if verdict.decision == "review":
            [waiting] = open_about(connection, [meme], ["flagged"])
            if first := next(iter(waiting), None):
                grown = {"copies": first.copies + 1, "priority": first.priority + verdict.score}
                connection.execute(
                    update(reviews).where(reviews.c.id == first.id).values(expires_at=self._expiry(), **grown)
                )
                return True
        if has_room := is_kept(connection, meme) or self._make_room(connection, verdict):
            self._keep(connection, sighting, "flagged")
            if verdict.decision == "review":
                enqueue(connection, "flagged", meme, verdict.id, priority=verdict.score, expires_at=self._expiry())
        return has_room

    def _make_room(self, connection: Connection, verdict: Verdict) -> bool:
        """At the cap, a meme takes the place of the oldest that nobody waits on, or of a less pressing question."""
        flagged = memes.c.kept_for == "flagged"
        if _count(connection, memes, flagged) < self._settings.max_flagged:
            return True
        idle = select(memes.c.key).where(flagged, ~exists().where(reviews.c.meme == memes.c.key, UNANSWERED))
        key = connection.scalar(idle.order_by(memes.c.kept_at).limit(1))
        if key is None and verdict.decision == "review":
            unasked = OPEN & (reviews.c.kind == "flagged") & reviews.c.asked_at.is_(None) & flagged
            less_pressing = REVIEWS.where(unasked, reviews.c.priority < verdict.score)
            if least := connection.execute(less_pressing.order_by(reviews.c.priority).limit(1)).first():
                connection.execute(delete(reviews).where(reviews.c.id == least.id))
                self._events.give_up_on(connection, self._memes.from_row(least))
                key = least.meme
        return connection.execute(update(memes).where(memes.c.key == key).values(kept_for="nothing")).rowcount == 1

    def _add_candidate(self, connection: Connection, sighting: Sighting) -> bool:
        known = _count(connection, candidates, candidates.c.meme == sighting.meme.key)
        if known or _count(connection, candidates) >= self._settings.max_candidates:
            return False
        self._keep(connection, sighting, "candidate")
        connection.execute(
            insert(candidates).values(
                meme=sighting.meme.key,
                hateful=sighting.pseudo_label,
                raw_probability=sighting.raw_probability,
                model_version=sighting.verdict.model_version,
                created_at=datetime.now(UTC),
            )
        )
        return True

    def _sample(self, connection: Connection, sighting: Sighting, waiting: int, standing_for: float) -> bool:
        rate, cap = self._settings.sample_rate, self._settings.max_sampled
        chance = audit_chance(sighting.verdict.score, rate, waiting, standing_for, cap)
        if sampled := random.random() < chance:
            self._keep(connection, sighting, "sample")
            lot = {"priority": random.random(), "chance": chance, "expires_at": self._expiry()}
            enqueue(connection, "audit", sighting.meme, sighting.verdict.id, **lot)
        return sampled

    def _keep(self, connection: Connection, sighting: Sighting, reason: KeptFor) -> None:
        """Files are put before the commit, so that no row names a picture that is not there."""
        if keep(connection, sighting.meme, reason):
            self._memes.put_picture(sighting.meme, sighting.submission.image)
            for key, features in sighting.features.items():
                self._features.put(key, features)

    def _expiry(self) -> datetime:
        return datetime.now(UTC) + timedelta(days=self._settings.keep_days)


def _count(connection: Connection, table: Table, *where: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(table).where(*where)).scalar_one()


def _verdict_row(sighting: Sighting, now: datetime) -> dict[str, object]:
    return sighting.verdict.model_dump(exclude={"warnings"}) | {
        "label_id": sighting.verdict.label_id,
        "model_decision": sighting.model_decision or sighting.verdict.decision,
        "meme": sighting.meme.key,
        "sender": sighting.submission.sender,
        "raw_probability": sighting.raw_probability,
        "created_at": now,
    }
