"""Stores and lists the labels that a model most disagrees with, among those that it did not train on."""

import heapq
from collections.abc import Sequence
from itertools import islice

from sqlalchemy import Connection, Engine, select

from memesift.review.overrides import labels_by_key, labels_on
from memesift.review.precedence import label_for_meme
from memesift.schema.meme import Meme
from memesift.schema.quality import DoubtedLabel
from memesift.schema.words import words_of
from memesift.store import doubts, tables
from memesift.store.database import writing
from memesift.store.memes import MEME_COLUMNS
from memesift.store.quarantines import quarantined
from memesift.store.tables import labels, memes

_DOUBTED_FROM = 0.5
_STORED = 200  # more than are listed, so that the list fills up as labels are corrected


def save_doubts(engine: Engine, policy: str, judged: Sequence[tuple[Meme, bool, float]]) -> None:
    """Replaces a policy's doubted labels. It takes memes, each with the answer that it had and the doubt about that.

    It leaves out the examples of a training file, which have no label that could be corrected here.
    """
    doubted = [each for each in judged if each[2] > _DOUBTED_FROM]
    with engine.connect() as connection:
        given = labels_on(connection, [meme for meme, _, _ in doubted])
    by_label = {
        label.label_id: float(doubt)
        for (_, violates, doubt), its in zip(doubted, given, strict=True)
        if (label := label_for_meme(its[policy])) and label.violates == violates
    }
    kept = heapq.nlargest(_STORED, by_label, key=by_label.__getitem__)
    with writing(engine) as connection:
        doubts.replace(connection, policy, {label: by_label[label] for label in kept})


def doubted_labels(connection: Connection, policy: str, most: int) -> list[DoubtedLabel]:
    """Returns the doubted labels that are still in force and not in quarantine, the most doubted first."""
    query = select(tables.doubts, labels.c.meme, *MEME_COLUMNS).select_from(tables.doubts.join(labels).join(memes))
    query = query.where(labels.c.id.in_(select(tables.doubts.c.label)), labels.c.policy == policy)
    rows = connection.execute(query.order_by(tables.doubts.c.doubt.desc(), labels.c.id)).all()
    labelled, hidden = labels_by_key(connection, rows), quarantined(connection)
    found = (
        DoubtedLabel(meme=meme.key, has_picture=bool(meme.picture), **words_of(meme), label=label, doubt=row.doubt)
        for row in rows
        for meme, given in [labelled[row.meme]]
        if (label := label_for_meme(given[policy])) and label.label_id == row.label and not hidden.matches(meme)
    )
    return list(islice(found, most))
