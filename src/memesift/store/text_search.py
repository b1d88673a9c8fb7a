"""Finds memes by any part of their text, through an index of trigrams."""

from collections.abc import Iterable

import regex
from sqlalchemy import Column, ColumnElement, Connection, and_, column, delete, exists, or_, select, table, true

from memesift.inputs.preprocessing import preprocess
from memesift.inputs.text import normalise
from memesift.schema.meme import Meme
from memesift.store.bulk_inserts import insert_rows
from memesift.store.database import is_embedded
from memesift.store.tables import texts

_FEW = 2000  # matching memes, up to which the index is used
_TRIGRAMS = table("trigrams", column("rowid"), column("trigrams"))  # SQLite's. PostgreSQL finds its index by itself
_PREPROCESSING = 2  # the stored index was made with this version, so another would need a migration
_QUOTE = regex.compile(r"[\p{Quotation_Mark}`\u00b4\u02bc\u2032]")  # and what people type for an apostrophe
_DASH = regex.compile(r"\p{Dash}")


def searchable(text: str) -> str:
    """Returns what the index holds for a text."""
    return "\n".join(_spellings(text))


def add_texts(connection: Connection, added: Iterable[Meme]) -> None:
    """Indexes each meme's text, its caption and the words that were read in its picture."""
    searched = {meme.key: "\n".join(filter(None, _searched(meme))) for meme in added}
    rows = [{"meme": key, "folded": searchable(words)} for key, words in searched.items() if words]
    insert_rows(connection, texts, rows)


def replace_text(connection: Connection, meme: Meme) -> None:
    connection.execute(delete(texts).where(texts.c.meme == meme.key))
    add_texts(connection, [meme])


def _searched(meme: Meme) -> tuple[str, ...]:
    return meme.text_as_sent, meme.caption_as_sent, meme.reading.as_read if meme.reading else ""


def has_words(connection: Connection, meme: Column[str], words: str) -> ColumnElement[bool]:
    """Returns a condition that the meme has all the words, in either of their spellings."""
    if not (spellings := [spelling.split() for spelling in _spellings(words)]):
        return true()
    found = {key for wanted in spellings for key in _first_memes_with(connection, wanted)}
    if len(found) <= _FEW:
        return meme.in_(found)
    # For common words, scanning the newest posts is faster than using the index.
    return exists().where(texts.c.meme == meme, or_(*map(_contains_all, spellings)))


def _spellings(text: str) -> list[str]:
    """Returns the text as it is written and, if that differs, with no styling, invisible characters or quotes.

    Both are needed, because whether a Cyrillic or Greek letter is taken for a Latin one depends on the words around it.
    """
    plain = preprocess(normalise(_QUOTE.sub("", text)), _PREPROCESSING)
    plain = _DASH.sub("-", _QUOTE.sub("", plain))  # an HTML entity may have become a quote
    return list(dict.fromkeys(" ".join(each.split()) for each in (text.casefold(), plain) if each.strip()))


def _contains_all(words: list[str]) -> ColumnElement[bool]:
    return and_(*(texts.c.folded.contains(word, autoescape=True) for word in dict.fromkeys(words)))


def _first_memes_with(connection: Connection, words: list[str]) -> Iterable[str]:
    query = select(texts.c.meme).where(_contains_all(words))
    trigrams = {word[at : at + 3] for word in words for at in range(len(word) - 2)}
    if is_embedded(connection) and trigrams:
        all_of = " ".join('"{}"'.format(each.replace('"', '""')) for each in sorted(trigrams))
        query = query.join(_TRIGRAMS, _TRIGRAMS.c.rowid == texts.c.id).where(_TRIGRAMS.c.trigrams.match(all_of))
    return connection.scalars(query.limit(_FEW + 1)).all()
