"""Says where each picture's files belong, and records the moves that will put them there.

A row of `file_moves` names only a digest. Its destination is looked up when it is carried out, so a move can be
repeated, and one that is no longer needed does nothing. A file that belongs nowhere is deleted.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, insert, select

from memesift.schema.meme import Meme
from memesift.store.bulk_inserts import add_to_rows
from memesift.store.database import among, execute_among
from memesift.store.deletion import HAS_FILES, text_is_claimed
from memesift.store.quarantines import quarantined
from memesift.store.tables import file_move_counts, file_moves, memes

Place = Literal["pictures", "vault", "nowhere"]

_PREFIX = 3  # hexadecimal digits: few enough to name no picture, and enough for two pictures seldom to share a count
_MOVES, _COUNTS = select(file_moves), select(file_move_counts)
_MEMES = select(*memes.c["picture", "pdq"]).add_columns(HAS_FILES.label("has_files"))


def places(connection: Connection, digests: Collection[str]) -> dict[str, Place]:
    """Returns where the files of each digest belong."""
    rows, hidden = among(connection, _MEMES, memes.c.picture, digests), quarantined(connection)
    claimed, fingerprints = {row.picture for row in rows if row.has_files}, {r.picture: r.pdq for r in rows if r.pdq}
    return {
        each: "vault" if hidden.contains(each, fingerprints.get(each)) else "pictures" if each in claimed else "nowhere"
        for each in digests
    }


def unneeded(connection: Connection, released: Sequence[Meme]) -> set[str]:
    """Returns the digests of these memes' pictures and texts whose files must leave the ordinary blobs."""
    pictures = places(connection, {meme.picture.digest for meme in released if meme.picture})
    wordings = {each.text_digest: each for meme in released for each in meme.wordings if each.text}
    texts = {digest for digest, each in wordings.items() if not text_is_claimed(connection, each)}
    return texts | {digest for digest, place in pictures.items() if place != "pictures"}


def schedule(connection: Connection, digests: Iterable[str]) -> None:
    """Records moves, in the transaction that changes where these digests' files belong."""
    if rows := [{"digest": digest} for digest in set(digests)]:
        connection.execute(insert(file_moves), rows)


def unfinished(connection: Connection, digests: Iterable[str]) -> list[Row[Any]]:
    return among(connection, _MOVES, file_moves.c.digest, digests)


def all_unfinished(connection: Connection) -> set[str]:
    return set(connection.scalars(select(file_moves.c.digest)))


def finish(connection: Connection, moves: Sequence[Row[Any]]) -> None:
    """Deletes moves that have been carried out, and raises their counts."""
    execute_among(connection, delete(file_moves), file_moves.c.id, (move.id for move in moves))
    prefixes = sorted({move.digest[:_PREFIX] for move in moves})
    add_to_rows(connection, file_move_counts, [{"prefix": prefix, "moves": 1} for prefix in prefixes])


def counts(connection: Connection, digests: Collection[str]) -> dict[str, int]:
    """Returns a number for each digest that rises whenever a move of it finishes. It may rise at other times too."""
    rows = among(connection, _COUNTS, file_move_counts.c.prefix, (digest[:_PREFIX] for digest in digests))
    moves = {row.prefix: row.moves for row in rows}
    return {digest: moves.get(digest[:_PREFIX], 0) for digest in digests}
