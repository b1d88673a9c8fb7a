"""Records what the service has scored: every verdict, and the memes that are worth keeping."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import compress
from operator import call
from typing import NamedTuple

from sqlalchemy import Engine, select

from memesift.policies.decisions import with_policies
from memesift.review.admission import Admission, ScoredMeme
from memesift.review.announcements import Events
from memesift.review.precedence import with_overrides
from memesift.review.quarantines import Quarantines
from memesift.review.quotas import QuotaLimits
from memesift.review.status import QUARANTINED, Status
from memesift.schema.meme import Meme
from memesift.schema.settings import Settings
from memesift.store.database import writing
from memesift.store.files import FeatureFiles
from memesift.store.memes import Memes, add_memes, kept_among
from memesift.store.policy_verdicts import pack
from memesift.store.quarantines import quarantined
from memesift.store.tables import memes, verdicts
from memesift.store.verdicts import add_verdicts


class KeptMeme(NamedTuple):
    meme: Meme
    sender: str | None
    """The sender of the meme's first post."""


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
        self._limits = QuotaLimits(settings)

    def record(self, batch: Sequence[ScoredMeme]) -> list[bool]:
        """Stores all of the verdicts or none. Returns the pseudo-label of each new candidate.

        Files are written before the commit, so that no row names a missing picture. With a bucket, those that will
        probably be kept are uploaded before the write lock is taken, so that other replicas do not wait for them.
        """
        draws = {each.verdict.id: random.random() for each in batch}
        ahead = self._likely_kept(batch, draws) if self._features.blobs.is_remote else {}
        self._put_files(ahead.values())
        with writing(self._engine) as connection:
            now = datetime.now(UTC)
            add_memes(connection, [scored.meme for scored in batch])
            rows = [_verdict_row(each, now + timedelta(microseconds=at)) for at, each in enumerate(batch)]
            add_verdicts(connection, rows)
            statuses = self._events.catch_up(connection, (each.verdict.id for each in batch))
            admission = Admission(connection, self._memes, self._events, self._limits)
            for scored in batch:
                if not (status := statuses[scored.verdict.id]).quarantined:
                    admission.admit(_as_it_stands(scored, status), draws[scored.verdict.id])
            self._put_files(each for each in admission.newly_kept if each.meme.key not in ahead)
        if in_quarantine := [each.meme for each in ahead.values() if statuses[each.verdict.id].quarantined]:
            self._quarantines.move_to_vault(meme.picture.digest for meme in in_quarantine if meme.picture)
        return admission.new_candidates

    def kept(self) -> list[KeptMeme]:
        """Returns the newest memes kept from traffic, from which pseudo-labels and lessons are chosen."""
        first_sender = select(verdicts.c.sender).where(verdicts.c.meme == memes.c.key).order_by(verdicts.c.created_at)
        query = select(memes, first_sender.limit(1).scalar_subquery().label("sender"))
        query = query.where(memes.c.kept_for.in_(["candidate", "flagged", "sample"])).order_by(memes.c.kept_at.desc())
        with self._engine.connect() as connection:
            rows = connection.execute(query.limit(self._settings.max_candidates)).all()
            index = quarantined(connection)
            rows = [row for row in rows if not index.contains(row.picture, row.pdq)]
        found = [KeptMeme(self._memes.from_row(row), row.sender) for row in rows]
        return list(compress(found, self._memes.have_pictures_stored(each.meme for each in found)))

    def _likely_kept(self, batch: Sequence[ScoredMeme], draws: Mapping[str, float]) -> dict[str, ScoredMeme]:
        """Returns the memes that will probably be kept, by key. Upkeep deletes the picture of any that is not."""
        with self._engine.connect() as connection:
            kept = kept_among(connection, [each.meme for each in batch])
            new = [each for each in batch if each.verdict.decided_by != "quarantine" and each.meme.key not in kept]
            admission = Admission(connection, self._memes, self._events, self._limits) if new else None
            return {
                each.meme.key: each for each in new if admission and admission.would_keep(each, draws[each.verdict.id])
            }

    def _put_files(self, batch: Iterable[ScoredMeme]) -> None:
        puts: list[Callable[[], object]] = []
        for each in batch:
            puts.append(partial(self._memes.put_picture, each.meme, each.submission.image))
            puts += [partial(self._features.put, key, features) for key, features in each.features.items()]
        self._features.blobs.each(call, puts)


def _as_it_stands(scored: ScoredMeme, status: Status) -> ScoredMeme:
    """Returns the post with the verdict that it has under the write lock, as labels may have changed meanwhile."""
    by_model = scored.by_model or scored.verdict
    policies = {
        name: each.model_copy(update={"decision": status.under(name).model}) for name, each in by_model.policies.items()
    }
    return replace(scored, verdict=with_overrides(with_policies(by_model, policies), status.labels, quarantined=False))


def _verdict_row(scored: ScoredMeme, now: datetime) -> dict[str, object]:
    by_model = scored.by_model or scored.verdict
    return scored.verdict.model_dump(exclude={"warnings", "policies"}) | {
        "policies": pack(scored.verdict.policies, by_model.policies),
        "label_id": scored.verdict.label_id,
        "model_decision": by_model.decision,
        "announcement": QUARANTINED if "quarantined" in scored.verdict.warnings else None,
        "meme": scored.meme.key,
        "sender": scored.submission.sender,
        "raw_probability": scored.raw_probability,
        "created_at": now,
    }
