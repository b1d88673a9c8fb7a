"""What the service has scored: every verdict, and the candidates among them."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Engine, insert, select

from memesift.schema.meme import Example, Meme
from memesift.schema.settings import Settings
from memesift.schema.verdict import Submission, Verdict
from memesift.store.blobs import FeatureFiles
from memesift.store.memes import Memes, add_memes, claim_room
from memesift.store.tables import candidates, memes, verdicts


@dataclass(frozen=True)
class Sighting:
    """One meme, scored once."""

    submission: Submission
    meme: Meme
    verdict: Verdict
    raw_probability: float
    pseudo_label: bool | None
    features: Mapping[str, NDArray[np.float32]]


class Traffic:
    def __init__(self, engine: Engine, memes: Memes, features: FeatureFiles, settings: Settings) -> None:
        self._engine = engine
        self._memes = memes
        self._features = features
        self._settings = settings

    def record(self, sightings: Sequence[Sighting]) -> list[bool]:
        """Stores all of them or none. Returns the pseudo-label of each new candidate."""
        now = datetime.now(UTC)
        new_candidates = []
        with self._engine.begin() as connection:
            add_memes(connection, [sighting.meme for sighting in sightings])  # takes the write lock for what follows
            connection.execute(insert(verdicts), [_verdict_row(sighting, now) for sighting in sightings])
            for sighting in sightings:
                if sighting.pseudo_label is not None and self._add_candidate(connection, sighting, now):
                    new_candidates.append(sighting.pseudo_label)
                elif not self._keep_for_people(connection, sighting):
                    continue
                # Before the commit, so that no row ever names a picture that is not there.
                self._memes.put_picture(sighting.meme, sighting.submission.image)
                for key, features in sighting.features.items():
                    self._features.put(key, features)
        return new_candidates

    def candidates(self, labelled_by: Sequence[str]) -> list[Example]:
        query = select(memes, candidates.c.hateful).join_from(candidates, memes).order_by(memes.c.key)
        query = query.where(candidates.c.model_version.in_(labelled_by))
        with self._engine.connect() as connection:
            rows = connection.execute(query).all()
        return [Example(self._memes.from_row(row), row.hateful, source="candidate") for row in rows]

    def _add_candidate(self, connection: Connection, sighting: Sighting, now: datetime) -> bool:
        key = sighting.meme.key
        if connection.scalar(select(candidates.c.meme).where(candidates.c.meme == key)):
            return False
        if not claim_room(connection, sighting.meme, "candidate", self._settings.max_candidates, ["flagged", "sample"]):
            return False
        connection.execute(
            insert(candidates).values(
                meme=key,
                hateful=sighting.pseudo_label,
                raw_probability=sighting.raw_probability,
                model_version=sighting.verdict.model_version,
                created_at=now,
            )
        )
        return True

    def _keep_for_people(self, connection: Connection, sighting: Sighting) -> bool:
        if sighting.meme.picture is None:
            return False
        if sighting.verdict.decision != "allow":
            return claim_room(connection, sighting.meme, "flagged", self._settings.max_flagged)
        sampled = random.random() < self._settings.sample_rate
        return sampled and claim_room(connection, sighting.meme, "sample", self._settings.max_sampled)


def _verdict_row(sighting: Sighting, now: datetime) -> dict[str, object]:
    return sighting.verdict.model_dump(include={"id", "ref", "score", "decision", "model_version"}) | {
        "meme": sighting.meme.key,
        "sender": sighting.submission.sender,
        "raw_probability": sighting.raw_probability,
        "created_at": now,
    }
