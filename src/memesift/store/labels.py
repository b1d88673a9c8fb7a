"""The `labels` and `retractions` tables. A label is not edited: a later one outranks it, or a retraction undoes it."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, exists, insert, select, update

from memesift.schema.meme import Meme
from memesift.store import doubts, opinions, originals, review_tasks
from memesift.store.audit_log import note
from memesift.store.counting import changing_labels
from memesift.store.database import among, execute_among
from memesift.store.memes import MEME_COLUMNS, add_memes, keep_for_training, label_words_lookup, meme_of
from memesift.store.policies import get_policy
from memesift.store.tables import labels, memes, retractions, reviews, verdicts
from memesift_client.replies import HATE, Label, Scope, Source

LABELS: Any = (
    select(
        *labels.c["meme", "lookup", "policy", "revision", "action", "violates"],
        *labels.c["who", "source", "scope", "reason", "created_at", "raid"],
        labels.c.id.label("label_id"),
        labels.c.verdict.label("id"),
        verdicts.c.ref,
        memes.c.words_lookup,
        *MEME_COLUMNS,
        retractions.c.created_at.label("undone_at"),
        retractions.c.who.label("undone_by"),
    )
    .select_from(labels.join(memes).outerjoin(verdicts, labels.c.verdict == verdicts.c.id).outerjoin(retractions))
    .order_by(labels.c.id)
)
NOT_UNDONE = ~exists().where(retractions.c.label == labels.c.id).correlate_except(retractions)
"""The condition that a label has no retraction. A query need not join that table."""

_MEME_KEYS = select(labels.c.meme)


class NewLabel(NamedTuple):
    meme: Meme
    violates: bool
    who: str
    source: Source
    scope: Scope = "meme"
    reason: str | None = None
    verdict: str | None = None
    idempotency_key: str | None = None
    """A hash of the reviewer and the key that they sent."""
    policy: str = HATE
    raid: int | None = None


def as_label(row: object) -> Label:
    """Converts a row of `LABELS`."""
    return Label.model_validate(row, from_attributes=True)


def labelled_meme(connection: Connection, label_id: int) -> Meme | None:
    row = connection.execute(LABELS.where(labels.c.id == label_id)).first()
    return meme_of(row) if row else None


def add_labels(connection: Connection, new: Sequence[NewLabel], whole: Sequence[Meme]) -> list[int]:
    """Adds labels of one policy, under its latest revision, and returns their ids.

    `whole` lists the memes whose pictures are stored, to keep for training. A violating label makes its meme an
    original, unless it settles a raid, for which the caller chooses a few.
    """
    first, policy = new[0], get_policy(connection, new[0].policy)
    add_memes(connection, [each.meme for each in new])
    keep_for_training(connection, whole)
    shared = {"revision": policy.revision, "action": policy.action, "created_at": datetime.now(UTC)}
    rows = [each._asdict() | _lookup_columns(each) | shared for each in new]
    with changing_labels(connection, (each.meme.key for each in new)):
        ids = list(connection.scalars(insert(labels).returning(labels.c.id, sort_by_parameter_order=True), rows))
    spreading = (each for each in new if each.violates and each.scope == "meme" and each.raid is None)
    originals.add(connection, (each.meme.key for each in spreading))
    if first.raid is not None:
        about: dict[str, Any] = {"raid": first.raid, "policy": policy.name, "violates": first.violates}
        note(connection, "raid.settled", count=len(ids), first=ids[0], last=ids[-1], who=first.who, **about)
    elif len(new) > 1:
        note(
            connection, "labels.imported", count=len(ids), first=ids[0], last=ids[-1], who=first.who, policy=policy.name
        )
    else:
        said: dict[str, Any] = {
            "policy": policy.name,
            "violates": first.violates,
            "source": first.source,
            "scope": first.scope,
        }
        said["hateful"] = first.violates and policy.name == HATE
        note(connection, "label.given", label=ids[0], verdict=first.verdict, who=first.who, **said)
    return ids


def retract_label(connection: Connection, label_id: int, who: str) -> None:
    with changing_labels(connection, keys := _meme_keys(connection, [label_id])):
        connection.execute(insert(retractions).values(label=label_id, who=who, created_at=datetime.now(UTC)))
    originals.delete_unlabelled(connection, keys)
    review_tasks.delete_by(connection, reviews.c.checked, [label_id])
    note(connection, "label.undone", label=label_id, who=who)


def detach_labels(connection: Connection, verdict_ids: Collection[str]) -> None:
    """Removes the link from labels to these posts. The labels stay on their memes."""
    execute_among(connection, update(labels).values(verdict=None), labels.c.verdict, verdict_ids)


def delete_labels(connection: Connection, ids: Collection[int]) -> None:
    """Deletes labels with their retractions, opinions and doubts, and the tasks that they answer or that check them."""
    keys = _meme_keys(connection, ids)
    review_tasks.delete_by(connection, reviews.c.label, ids)
    review_tasks.delete_by(connection, reviews.c.checked, ids)
    opinions.delete_on(connection, ids)
    doubts.delete_on(connection, ids)
    execute_among(connection, delete(retractions), retractions.c.label, ids)
    execute_among(connection, delete(labels), labels.c.id, ids)
    originals.delete_unlabelled(connection, keys)


def _meme_keys(connection: Connection, ids: Collection[int]) -> set[str]:
    return {row.meme for row in among(connection, _MEME_KEYS, labels.c.id, ids)}


def _lookup_columns(label: NewLabel) -> dict[str, str | None]:
    words = label_words_lookup(label.meme) if label.violates else None
    return {"meme": label.meme.key, "lookup": label.meme.lookup, "words_lookup": words}
