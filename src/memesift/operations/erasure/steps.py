"""Erases posts and memes on request, whatever they were kept for, in steps that each hold the write lock briefly."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, exists, select

from memesift.home import Home
from memesift.operations.erasure.plan import Plan, plan_erasure, refuse_if_quarantined
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.schema.erasure import ErasureRequest, ErasureResult
from memesift.store import erasures, file_moves, quarantines
from memesift.store.audit_log import note
from memesift.store.database import PAUSE, in_chunks, writing
from memesift.store.deletion import (
    delete_memes,
    delete_posts,
    delete_training_examples,
)
from memesift.store.labels import LABELS, delete_labels, detach_labels
from memesift.store.matches import reaches_of_copies
from memesift.store.meme_lookup import Reach
from memesift.store.memes import meme_of
from memesift.store.outbox import drop_events_on, events_quoting, quote_labels_again
from memesift.store.tables import labels, memes, verdicts
from memesift.store.verdicts import posts_by_id

T = TypeVar("T")

_ROWS_AT_ONCE, _MEMES_AT_ONCE = 200, 50


class Erasure:
    def __init__(self, home: Home) -> None:
        self._engine = home.engine
        self._memes = home.memes
        self._events = home.events
        self._files = home.files

    def preview(self, request: ErasureRequest) -> ErasureResult:
        return self._plans(request)[0].report

    def forget(self, request: ErasureRequest) -> ErasureResult:
        """Erases nothing unless every name is known. The caller holds the lock `UPKEEP`, and calls `end` afterwards.

        Until then the request is remembered, so that making it again finishes it.
        """
        first, *since = self._plans(request)
        if not since:
            with writing(self._engine) as connection:
                erasures.begin(connection, request, first.model_dump())
                counts = first.report.model_dump(include={"memes", "posts", "versions"})
                note(
                    connection, "meme.forgotten", verdicts=[*first.named_posts], labels=[*first.erased_labels], **counts
                )
        for plan in (first, *since):
            self._carry_out(plan)
        with writing(self._engine) as connection:
            erasures.replace_plan(connection, request, Plan(report=first.report).model_dump())
        return first.report

    def end(self, request: ErasureRequest) -> None:
        with writing(self._engine) as connection:
            erasures.end(connection, request)

    def _plans(self, request: ErasureRequest) -> list[Plan]:
        """Returns the plan of an earlier try, if that did not end, and then the plan for what is here now."""
        with self._engine.connect() as connection:
            earlier = erasures.plan_of(connection, request)
            now = plan_erasure(connection, request, must_exist=not earlier)
        return [Plan.model_validate(earlier), now] if earlier else [now]

    def _carry_out(self, plan: Plan) -> None:
        """Erases the posts before their memes, so that a label applies for as long as any post of its meme exists."""
        quoted = {*plan.erased_labels, *plan.detached_labels}
        self._in_steps(partial(self._erase_posts, quoted, are_named=True), plan.named_posts, _ROWS_AT_ONCE)
        self._in_steps(partial(self._erase_posts, quoted, are_named=False), plan.other_posts, _ROWS_AT_ONCE)
        self._in_steps(partial(self._erase_memes, quoted, is_whole=True), plan.whole_memes, _MEMES_AT_ONCE)
        self._in_steps(partial(self._erase_memes, quoted, is_whole=False), plan.unneeded_memes, _MEMES_AT_ONCE)
        self._files.finish_moves()
        Sweeps(self._engine, self._events).finish()
        with self._engine.connect() as connection:
            quoting = events_quoting(connection, quoted)
        self._in_steps(quote_labels_again, quoting, _ROWS_AT_ONCE)

    def _in_steps(self, step: Callable[[Connection, Sequence[T]], None], values: Sequence[T], size: int) -> None:
        for some in in_chunks(values, size):
            with writing(self._engine) as connection:
                step(connection, some)
            time.sleep(PAUSE)

    def _erase_posts(self, quoted: set[int], connection: Connection, ids: Sequence[str], *, are_named: bool) -> None:
        """Erases posts, but keeps labels on their memes. `quoted` collects the labels that events must quote again."""
        posts, on_them = posts_by_id(connection, ids), labels.c.verdict.in_(ids)
        refuse_if_quarantined(connection, map(meme_of, {post.meme: post for post in posts}.values()))
        if are_named:  # the platform has deleted these, and waits for an event only if it held them
            drop_events_on(connection, [post for post in posts if post.model_decision != "review"])
        self._events.before_deleting(connection, posts, are_published=not are_named)
        quoted.update(connection.scalars(select(labels.c.id).where(on_them)))
        _erase_labels(connection, on_them & (labels.c.scope == "post"))
        detach_labels(connection, ids)
        delete_posts(connection, ids)

    def _erase_memes(self, quoted: set[int], connection: Connection, keys: Sequence[str], *, is_whole: bool) -> None:
        """Erases memes. It schedules the deletion of their files, so that a kill leaves none of them for good."""
        query = select(memes).where(memes.c.key.in_(keys))
        if is_whole:
            if late := connection.scalars(select(verdicts.c.id).where(verdicts.c.meme.in_(keys))).all():
                self._erase_posts(quoted, connection, late, are_named=False)
        else:
            query = query.where(~exists().where(verdicts.c.meme == memes.c.key))
        erased = {row.key: self._memes.from_row(row) for row in connection.execute(query)}
        refuse_if_quarantined(connection, erased.values())
        delete_training_examples(connection, list(erased))
        quoted.update(_erase_labels(connection, labels.c.meme.in_(erased)))
        delete_memes(connection, list(erased))
        unneeded = file_moves.unneeded(connection, list(erased.values()))
        file_moves.schedule(connection, unneeded)
        for digest in unneeded.intersection(meme.picture.digest for meme in erased.values() if meme.picture):
            quarantines.erase_picture(connection, digest)


def _erase_labels(connection: Connection, which: ColumnElement[bool]) -> list[int]:
    """Erases labels and returns their ids. A sweep then announces any remaining post that they had decided."""
    rows = connection.execute(LABELS.where(which)).all()
    if ids := [row.label_id for row in rows]:
        delete_labels(connection, ids)
        copies = reaches_of_copies(connection, (row.meme for row in rows))  # now, as their matches go with the meme
        schedule_sweep(connection, [*(Reach.of(meme_of(row)) for row in rows), *copies], is_undo=True)
    return ids
