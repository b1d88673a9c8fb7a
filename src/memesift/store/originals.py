"""The `originals` table: the memes whose altered copies follow their violating label."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, exists, insert, select, update

from memesift.store.database import among, execute_among
from memesift.store.tables import labels, matches, originals, retractions, verdicts

_MEMES = select(originals.c.meme)
_STANDING = select(labels.c.meme).outerjoin(retractions)
_STANDING = _STANDING.where(labels.c.violates, labels.c.scope == "meme", retractions.c.label.is_(None))


def add(connection: Connection, keys: Iterable[str]) -> None:
    """Adds those of the memes that are not originals yet. Their earlier copies are then looked for."""
    wanted = dict.fromkeys(keys)
    known = {row.meme for row in among(connection, _MEMES, originals.c.meme, wanted)}
    if new := [{"meme": key} for key in wanted if key not in known]:
        has_posts = connection.scalar(select(exists(select(verdicts.c.id))))
        connection.execute(insert(originals).values(is_scanned=not has_posts), new)


def renew(connection: Connection, key: str) -> None:
    """Makes every process index a meme again, if it is an original, as its reading or its signature has changed."""
    if connection.execute(delete(originals).where(originals.c.meme == key)).rowcount:
        add(connection, [key])


def delete_unlabelled(connection: Connection, keys: Collection[str]) -> None:
    """Deletes those of the memes that have no violating label left. Their matches stay, for a sweep to find."""
    unlabelled = set(keys) - {row.meme for row in among(connection, _STANDING, labels.c.meme, keys)}
    execute_among(connection, delete(originals), originals.c.meme, unlabelled)
    execute_among(connection, delete(matches).where(matches.c.match.is_(None)), matches.c.original, unlabelled)


def mark_scanned(connection: Connection, ids: Iterable[int]) -> None:
    execute_among(connection, update(originals).values(is_scanned=True), originals.c.id, ids)
