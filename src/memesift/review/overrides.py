"""Reads what people have ruled on memes, inside another module's transaction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Row, select

from memesift.matching.label_rules import covers, hateful_reaches, words_lookup
from memesift.matching.near_duplicates import Pictures, on_its_picture
from memesift.review.precedence import for_the_meme
from memesift.schema.label import Label
from memesift.schema.meme import Meme
from memesift.store.meme_lookup import matches, rows_by, rows_that_read_the_same
from memesift.store.memes import MEME_COLUMNS
from memesift.store.tables import labels, memes, quarantines, retractions, verdicts

LABELS: Any = (
    select(
        *labels.c["meme", "lookup", "hateful", "who", "source", "scope", "reason", "created_at"],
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
_HATEFUL_HASHES = select(labels.c.words_lookup, memes.c.pdq).join_from(labels, memes).where(memes.c.pdq.is_not(None))
_QUARANTINED = select(quarantines.c.picture, quarantines.c.pdq).where(quarantines.c.released_at.is_(None))


def labels_on(connection: Connection, wanted: Sequence[Meme]) -> list[list[Label]]:
    """For each meme, all that were ever given on it or a copy of it, and each "hateful" that reaches it from another.

    The oldest comes first.
    """
    lookups, of_pictures = [meme.lookup for meme in wanted], list(map(_lookup_of_its_picture, wanted))
    by_lookup = rows_by(connection, LABELS, labels.c.lookup, [*lookups, *of_pictures])
    by_words, readings = defaultdict(list), [(words_lookup(meme), meme.reading_pdq) for meme in wanted]
    for row in rows_that_read_the_same(connection, LABELS, _HATEFUL_HASHES, labels.c.words_lookup, readings):
        by_words[row.words_lookup].append(row)
    searches = (by_words, [words for words, _ in readings]), (by_lookup, lookups), (by_lookup, of_pictures)
    found = [on_its_picture(rows, keys, wanted) for rows, keys in searches]
    return [_labels_among(chain(*rows), meme) for meme, *rows in zip(wanted, *found, strict=True)]


def _lookup_of_its_picture(meme: Meme) -> str | None:
    return Meme(meme.picture, "", "").lookup if meme.picture else None


def _labels_among(rows: Iterable[Row[Any]], meme: Meme) -> list[Label]:
    """A "hateful" reaches another meme only while it stands on its own, so a correction there frees both."""
    own, of_others = [], defaultdict(list)
    for row in {row.label_id: row for row in rows}.values():
        if matches(covers, row, meme):
            own.append(as_label(row))
        elif matches(hateful_reaches, row, meme):
            of_others[row.lookup].append(as_label(row))
    reaching = [label for label in map(for_the_meme, of_others.values()) if label and label.hateful]
    return sorted([*own, *reaching], key=lambda label: label.label_id)


def quarantined(connection: Connection) -> Pictures:
    return Pictures((row.picture, row.pdq) for row in connection.execute(_QUARANTINED))


def as_label(row: object) -> Label:
    return Label.model_validate(row, from_attributes=True)
