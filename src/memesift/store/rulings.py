"""Reads what people have ruled on memes, inside another module's transaction."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from memesift.decisions.copies import Pictures
from memesift.schema.label import Label
from memesift.schema.meme import Meme
from memesift.store.memes import rows_about
from memesift.store.tables import labels, memes, quarantines, retractions, verdicts

LABELS = (
    select(
        *labels.c["meme", "lookup", "hateful", "who", "source", "scope", "reason", "created_at"],
        labels.c.id.label("label_id"),
        labels.c.verdict.label("id"),
        verdicts.c.ref,
        *memes.c["pdq", "view_count"],
        retractions.c.created_at.label("undone_at"),
        retractions.c.who.label("undone_by"),
    )
    .select_from(labels.join(memes).outerjoin(verdicts, labels.c.verdict == verdicts.c.id).outerjoin(retractions))
    .order_by(labels.c.id)
)
_QUARANTINED = select(quarantines.c.picture, quarantines.c.pdq).where(quarantines.c.released_at.is_(None))


def labels_on(connection: Connection, wanted: Sequence[Meme]) -> list[list[Label]]:
    """For each meme, all that were ever given on it or a copy of it, the oldest first."""
    return [[as_label(row) for row in rows] for rows in rows_about(connection, LABELS, labels.c.lookup, wanted)]


def quarantined(connection: Connection) -> Pictures:
    return Pictures((row.picture, row.pdq) for row in connection.execute(_QUARANTINED))


def as_label(row: object) -> Label:
    return Label.model_validate(row, from_attributes=True)
