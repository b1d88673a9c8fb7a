"""Finds memes by any part of their text, through an index of its every three characters."""

from collections.abc import Iterable

from sqlalchemy import Column, ColumnElement, Connection, column, delete, exists, insert, select, table, true

from memesift.schema.meme import Meme
from memesift.store.database import is_embedded
from memesift.store.tables import texts

_FEW = 2000
_TRIGRAMS = table("trigrams", column("rowid"), column("trigrams"))  # SQLite's. PostgreSQL finds its index by itself
_ADD = insert(texts)


def add_texts(connection: Connection, added: Iterable[Meme]) -> None:
    """A meme is found by its text, its caption and what was read in its picture."""
    searched = {meme.key: "\n".join(filter(None, _searched(meme))) for meme in added}
    if rows := [{"meme": key, "folded": words.casefold()} for key, words in searched.items() if words]:
        connection.execute(_ADD, rows)


def replace_text(connection: Connection, meme: Meme) -> None:
    connection.execute(delete(texts).where(texts.c.meme == meme.key))
    add_texts(connection, [meme])


def _searched(meme: Meme) -> tuple[str, ...]:
    return meme.text_as_sent, meme.caption_as_sent, meme.reading.as_read if meme.reading else ""


def has_words(connection: Connection, meme: Column[str], words: str) -> ColumnElement[bool]:
    """Few memes are named one by one. Of many, a walk from the newest soon meets enough."""
    if not (wanted := words.casefold().split()):
        return true()
    holds = [texts.c.folded.contains(word, autoescape=True) for word in wanted]
    query = select(texts.c.meme).where(*holds)
    trigrams = {word[at : at + 3] for word in wanted for at in range(len(word) - 2)}
    if is_embedded(connection) and trigrams:
        all_of = " ".join('"{}"'.format(each.replace('"', '""')) for each in sorted(trigrams))
        query = query.join(_TRIGRAMS, _TRIGRAMS.c.rowid == texts.c.id).where(_TRIGRAMS.c.trigrams.match(all_of))
    found = connection.scalars(query.limit(_FEW + 1)).all()
    return meme.in_(found) if len(found) <= _FEW else exists().where(texts.c.meme == meme, *holds)
