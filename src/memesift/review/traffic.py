"""Looks up and records what the service has scored: every verdict, and the memes that are worth keeping."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import compress
from typing import NamedTuple

from sqlalchemy import Connection, Engine, exists, select

from memesift.review.admission import Admission, ScoredMeme
from memesift.review.announcements import Events
from memesift.review.grouping import Grouping
from memesift.review.quarantines import withhold_copies
from memesift.review.quotas import QuotaLimits
from memesift.review.raid_watch import RaidWatch
from memesift.review.resemblances import (
    Resemblances,
    find_resemblances,
    save_resemblances,
    statuses_of_new_posts,
    write_with_resemblances,
)
from memesift.review.statements import Statements
from memesift.review.status import HELD_FOR_AN_ADMIN, QUARANTINED, Announcement, Status
from memesift.review.subject import Subject
from memesift.schema.meme import Meme
from memesift.schema.settings import Settings
from memesift.store import tables
from memesift.store.clusters import IS_RAID
from memesift.store.concurrent_writes import lock
from memesift.store.kept_files import KeptFiles, StagedFiles, Upload, UploadAgainError
from memesift.store.memes import Memes, add_memes
from memesift.store.policies import all_policies
from memesift.store.policy_verdicts import pack
from memesift.store.quarantines import quarantined, set_missing_signature
from memesift.store.tables import listed, matches, memes, originals, verdicts
from memesift.store.verdicts import add_verdicts, lock_names
from memesift_client.replies import Verdict

_IS_MATCHED = exists().where(
    matches.c.meme == memes.c.key, matches.c.match > "", matches.c.original == originals.c.meme
)
_IS_LISTED = exists().where(listed.c.meme == memes.c.key)
_FIRST_CLUSTER = (
    select(verdicts.c.cluster).where(verdicts.c.meme == memes.c.key).order_by(verdicts.c.created_at).limit(1)
)
_IS_IN_A_RAID = exists().where(tables.clusters.c.id == _FIRST_CLUSTER.correlate(memes).scalar_subquery(), IS_RAID)
MAY_BE_PSEUDO_LABELLED = ~_IS_MATCHED & ~_IS_LISTED & ~_IS_IN_A_RAID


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
        files: KeptFiles,
        settings: Settings,
    ) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._files = files
        self._settings = settings
        self._limits = QuotaLimits(settings)
        self._raids = RaidWatch(settings.keep_days)

    def load_indexes(self) -> None:
        """Builds this process's indexes, so that the first post does not wait for them."""
        with self._engine.connect() as connection:
            find_resemblances(connection, [])
            Grouping(connection, [])

    def look_up(self, batch: Sequence[ScoredMeme]) -> list[ScoredMeme]:
        """Gives each post the verdict that follows from labels, matches, hash lists and quarantines. It only reads."""
        with self._engine.connect() as connection:
            found = find_resemblances(connection, [each.meme for each in batch])
            statuses = statuses_of_new_posts(connection, [(each.meme, each.verdict) for each in batch], found)
            statements = Statements(connection, self._settings.how_to_appeal)
            return [
                replace(
                    each,
                    verdict=_verdict_with(status, each, statements),
                    by_model=each.verdict,
                    resemblances=found,
                    quarantine=status.quarantine,
                )
                for each, status in zip(batch, statuses, strict=True)
            ]

    def record(self, batch: Sequence[ScoredMeme]) -> list[bool]:
        """Stores all of the verdicts or none. Returns the pseudo-label of each new candidate.

        The files that will probably be kept are uploaded first. If others are kept, the transaction starts again.
        """
        draws = {each.verdict.id: random.random() for each in batch}
        visible = [each for each in batch if each.verdict.decided_by != "quarantine"]
        flagged = {each.meme.key for each in batch if each.verdict.decision != "allow"}
        with self._engine.connect() as connection:
            grouping = Grouping(connection, [each.meme for each in visible], flagged)
            admission = Admission(connection, self._events, self._limits, all_policies(connection))
            likely_kept = admission.likely_kept([each for each in visible if not each.quarantine], draws)
        held = {each.meme.key: each for each in batch if each.quarantine == "likely"}
        uploads = [*map(_upload_of, likely_kept), *map(_upload_for_an_admin, held.values())]
        with self._files.staging(uploads) as staged:
            store, posted = partial(self._store, batch, draws, grouping, staged), [each.meme for each in batch]
            while True:
                staged.upload()
                with suppress(UploadAgainError):
                    hidden, new_candidates = write_with_resemblances(self._engine, posted, _found_for(batch), store)
                    self._files.move_or_leave_to_upkeep(hidden)
                    return new_candidates

    def _store(
        self,
        batch: Sequence[ScoredMeme],
        draws: Mapping[str, float],
        grouping: Grouping,
        staged: StagedFiles,
        connection: Connection,
        found: Resemblances,
    ) -> tuple[set[str], list[bool]]:
        """Returns the digests that have gone into quarantine, and the pseudo-labels of the new candidates.

        Its steps take their locks in the order that `store.concurrent_writes` gives.
        """
        staged.check(connection)
        lock(connection, [*lock_names(each.verdict.ref for each in batch), *grouping.lock_names])
        posted, policies = [each.meme for each in batch], all_policies(connection)
        now, added = datetime.now(UTC), add_memes(connection, posted)
        save_resemblances(connection, found, [meme for meme in posted if meme.key not in added])
        hidden, _ = withhold_copies(connection, found.quarantined)
        clusters = grouping.save(connection)
        rows = [
            _verdict_row(each, now + timedelta(microseconds=at), self._settings.review_no_text)
            | {"cluster": clusters.get(each.meme.key)}
            for at, each in enumerate(batch)
        ]
        add_verdicts(connection, rows)
        statuses = self._events.catch_up(connection, (each.verdict.id for each in batch), policies)
        shown = list(self._as_they_stand(connection, batch, statuses))
        admission = Admission(connection, self._events, self._limits, policies)
        admission.admit(shown, draws)
        self._raids.watch(connection, admission, shown, clusters, grouping.started, policies)
        held = (each for each in batch if statuses[each.verdict.id].quarantine == "likely")
        staged.require([*map(_upload_of, admission.newly_kept), *map(_upload_for_an_admin, held)])
        admission.finish()
        return hidden, admission.new_candidates

    def _as_they_stand(
        self, connection: Connection, batch: Sequence[ScoredMeme], statuses: Mapping[str, Status]
    ) -> Iterator[ScoredMeme]:
        """Yields the stored posts that are not in quarantine, with the verdicts that they now have."""
        for scored in batch:
            if (status := statuses[scored.verdict.id]).quarantined:
                self._hide(connection, scored, status)
                continue
            current = _as_it_stands(scored, status)
            if status.decision == "review" != current.verdict.decision:  # its policy was enabled after it was scored
                self._events.hold(connection, [], turned_away=[scored.verdict.id])
            yield current

    def _hide(self, connection: Connection, scored: ScoredMeme, status: Status) -> None:
        """Holds a post that may be a copy of a quarantined picture."""
        if status.quarantine == "certain" and scored.meme.picture:  # its quarantine may never have seen its pixels
            set_missing_signature(connection, scored.meme.picture)
        if status.decision == "review":
            self._events.hold(connection, [scored.verdict.id])

    def kept(self) -> list[KeptMeme]:
        """Returns the newest memes kept from traffic, from which pseudo-labels and lessons are chosen.

        It leaves out matched and listed memes, which the model must not learn as harmless, and a raid's many copies.
        """
        first_sender = select(verdicts.c.sender).where(verdicts.c.meme == memes.c.key).order_by(verdicts.c.created_at)
        query = select(memes, first_sender.limit(1).scalar_subquery().label("sender"))
        query = query.where(memes.c.kept_for.in_(["candidate", "flagged", "sample"])).order_by(memes.c.kept_at.desc())
        query = query.where(MAY_BE_PSEUDO_LABELLED)
        with self._engine.connect() as connection:
            rows = connection.execute(query.limit(self._settings.max_candidates)).all()
            index = quarantined(connection)
            rows = [row for row in rows if not index.contains(row.picture, row.pdq)]
        found = [KeptMeme(self._memes.from_row(row), row.sender) for row in rows]
        return list(compress(found, self._memes.have_pictures_stored(each.meme for each in found)))


def _upload_of(scored: ScoredMeme) -> Upload:
    return Upload.of(scored.meme, scored.submission.image)._replace(features=scored.features)


def _upload_for_an_admin(scored: ScoredMeme) -> Upload:
    """An admin compares the picture of a held post with the quarantined one that it may be a copy of."""
    return Upload.of(scored.meme, scored.submission.image)._replace(to_the_vault=True)


def _verdict_with(status: Status, scored: ScoredMeme, statements: Statements) -> Verdict:
    verdict = status.applied_to(scored.verdict)
    statement = statements.of(Subject(scored.meme, verdict.id, verdict.ref), datetime.now(UTC), status)
    return verdict.model_copy(update={"statement": statement}) if statement else verdict


def _as_it_stands(scored: ScoredMeme, status: Status) -> ScoredMeme:
    """Returns the post with the verdict that it has under the write lock, as labels may have changed meanwhile."""
    return replace(scored, verdict=status.applied_to(scored.by_model or scored.verdict))


def _found_for(batch: Sequence[ScoredMeme]) -> Resemblances | None:
    """Returns what the look-up found for these posts. The others of its batch were sent with `store: false`."""
    found = batch[0].resemblances
    if found is None or any(each.resemblances is not found for each in batch):
        return None
    return found.only([each.meme for each in batch])


def _first_announcement(verdict: Verdict) -> Announcement | None:
    """Returns what a verdict tells the platform, or None if its policies' decisions say all of that."""
    if verdict.decided_by != "quarantine":
        return None
    flagged = {name: each.decision for name, each in verdict.policies.items() if each.decision != "allow"}
    return QUARANTINED if verdict.decision == "block" else {**flagged, **HELD_FOR_AN_ADMIN}


def _verdict_row(scored: ScoredMeme, now: datetime, review_no_text: bool) -> dict[str, object]:
    by_model = scored.by_model or scored.verdict
    unjudged = by_model.is_unjudged or (review_no_text and "no_text" in by_model.warnings)
    return scored.verdict.model_dump(exclude={"warnings", "policies", "statement"}) | {
        "policies": pack(scored.verdict.policies, by_model.policies, unjudged, scored.full_scores),
        "label_id": scored.verdict.label_id,
        "model_decision": by_model.decision,
        "announcement": _first_announcement(scored.verdict),
        "meme": scored.meme.key,
        "sender": scored.submission.sender,
        "country": scored.submission.country,
        "raw_probability": scored.raw_probability,
        "created_at": now,
    }
