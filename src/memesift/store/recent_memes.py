"""Finds the memes of recent posts that can still be shown and scored."""

from itertools import filterfalse

from sqlalchemy import Engine, func, select

from memesift.schema.meme import Meme
from memesift.store.memes import MEME_COLUMNS, Memes
from memesift.store.quarantines import quarantined
from memesift.store.tables import memes, verdicts

_POSTS_SEARCHED = 10_000


def recent_memes(engine: Engine, store: Memes, most: int) -> list[Meme]:
    """Returns the newest first. Each has no picture or a kept one, and none is in quarantine."""
    posts = select(*verdicts.c["meme", "created_at"]).order_by(verdicts.c.created_at.desc()).limit(_POSTS_SEARCHED)
    recent = posts.subquery()
    latest = select(recent.c.meme, func.max(recent.c.created_at).label("posted")).group_by(recent.c.meme).subquery()
    is_whole = memes.c.picture.is_(None) | (memes.c.kept_for != "nothing")
    query = select(*MEME_COLUMNS).join_from(latest, memes, latest.c.meme == memes.c.key).where(is_whole)
    with engine.connect() as connection:
        rows = connection.execute(query.order_by(latest.c.posted.desc()).limit(most)).all()
        return list(filterfalse(quarantined(connection).matches, map(store.from_row, rows)))
