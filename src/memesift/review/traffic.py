"""Records what the service has scored: every verdict, and the memes that are worth keeping."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import compress
from operator import call
from typing import NamedTuple

from sqlalchemy import Engine, insert, select

from memesift.review.admission import Admission, ScoredMeme
from memesift.review.announcements import Events
from memesift.review.overrides import quarantined
from memesift.review.post_status import QUARANTINED
from memesift.review.quarantines import Quarantines
from memesift.review.quotas import Caps
from memesift.schema.meme import Meme
from memesift.schema.settings import Settings
from memesift.store.database import writing
from memesift.store.files import FeatureFiles
from memesift.store.memes import Memes, add_memes, kept_among
from memesift.store.tables import memes, verdicts

_ADD_VERDICTS = insert(verdicts)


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
        self._caps = Caps(settings)

    def record(self, scored_memes: Sequence[ScoredMeme]) -> list[bool]:
        """Stores all of them or none. Returns the pseudo-label of each new candidate.

        Files are put before the commit, so that no row names a picture that is not there. A bucket gets those that
        will likely be kept before the write lock is taken, or every replica would wait for each one's uploads.
        """
        lots = {each.verdict.id: random.random() for each in scored_memes}
        ahead = self._likely_kept(scored_memes, lots) if self._features.blobs.is_remote else {}
        self._put(ahead.values())
        with writing(self._engine) as connection:
            now = datetime.now(UTC)
            add_memes(connection, [scored_meme.meme for scored_meme in scored_memes])
            rows = [_verdict_row(each, now + timedelta(microseconds=at)) for at, each in enumerate(scored_memes)]
            connection.execute(_ADD_VERDICTS, rows)
            ruled_on = self._events.catch_up(connection, [each.verdict for each in scored_memes])
            keeping = Admission(connection, self._memes, self._events, self._caps)
            for scored_meme in scored_memes:
                if scored_meme.verdict.source == "model" and scored_meme.verdict.id not in ruled_on:
                    keeping.consider(scored_meme, lots[scored_meme.verdict.id])
            self._put(each for each in keeping.newly_kept if each.meme.key not in ahead)
        if overtaken := [each.meme for each in ahead.values() if each.verdict.id in ruled_on]:
            barred = filter(self._quarantines.pictures().show, overtaken)
            self._quarantines.put_away(meme.picture.digest for meme in barred if meme.picture)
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

    def _likely_kept(self, scored_memes: Sequence[ScoredMeme], lots: Mapping[str, float]) -> dict[str, ScoredMeme]:
        """By the meme's key. A picture that is not kept after all is a stray, which upkeep deletes."""
        with self._engine.connect() as connection:
            kept = kept_among(connection, [each.meme for each in scored_memes])
            new = [each for each in scored_memes if each.verdict.source == "model" and each.meme.key not in kept]
            keeping = Admission(connection, self._memes, self._events, self._caps) if new else None
            return {each.meme.key: each for each in new if keeping and keeping.would(each, lots[each.verdict.id])}

    def _put(self, scored_memes: Iterable[ScoredMeme]) -> None:
        puts: list[Callable[[], object]] = []
        for each in scored_memes:
            puts.append(partial(self._memes.put_picture, each.meme, each.submission.image))
            puts += [partial(self._features.put, key, features) for key, features in each.features.items()]
        self._features.blobs.each(call, puts)


def _verdict_row(scored_meme: ScoredMeme, now: datetime) -> dict[str, object]:
    return scored_meme.verdict.model_dump(exclude={"warnings"}) | {
        "label_id": scored_meme.verdict.label_id,
        "model_decision": scored_meme.model_decision or scored_meme.verdict.decision,
        "announced": QUARANTINED if "quarantined" in scored_meme.verdict.warnings else None,
        "meme": scored_meme.meme.key,
        "sender": scored_meme.submission.sender,
        "raw_probability": scored_meme.raw_probability,
        "created_at": now,
    }
