"""The `doubts` table, which has the labels that each policy's latest challenger disagreed with."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, delete, exists, insert

from memesift.store.database import execute_among
from memesift.store.tables import doubts, labels


def replace(connection: Connection, policy: str, by_label: Mapping[int, float]) -> None:
    connection.execute(delete(doubts).where(exists().where(labels.c.id == doubts.c.label, labels.c.policy == policy)))
    if by_label:
        connection.execute(insert(doubts), [{"label": label, "doubt": doubt} for label, doubt in by_label.items()])


def delete_on(connection: Connection, label_ids: Collection[int]) -> None:
    execute_among(connection, delete(doubts), doubts.c.label, label_ids)
