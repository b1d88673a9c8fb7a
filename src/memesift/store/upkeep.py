"""Lets go of what was kept only for a time, so that the caps have room for new traffic."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Engine, delete, exists, select, update

from memesift.store.blobs import FeatureFiles, PictureFiles
from memesift.store.database import writing
from memesift.store.queue import OPEN, UNANSWERED
from memesift.store.tables import candidates, examples, labels, memes, reviews

_AT_ONCE = 500  # memes in a transaction, as verdicts wait for it to end
_SETTLED = timedelta(hours=1)  # a picture that was put more lately may be on its way to a row


def release(engine: Engine, pictures: PictureFiles, features: FeatureFiles, keep_days: float) -> None:
    now = datetime.now(UTC)
    cutoff = now - timedelta(days=keep_days)
    with writing(engine) as connection:
        in_hand = reviews.c.held_until.is_not(None) & (reviews.c.held_until > now)
        connection.execute(delete(reviews).where(OPEN, reviews.c.expires_at < now, ~in_hand))
        connection.execute(delete(candidates).where(candidates.c.created_at < cutoff))
    due = (
        memes.c.kept_for.in_(["candidate", "flagged", "sample", "report", "nothing"])
        & (memes.c.kept_at < now - _SETTLED)
        & ((memes.c.kept_at < cutoff) | (memes.c.kept_for == "nothing"))
        & ~exists().where(reviews.c.meme == memes.c.key, UNANSWERED)
    )
    with writing(engine) as connection:
        learnt_from = exists().where(examples.c.meme == memes.c.key)
        connection.execute(update(memes).where(due, learnt_from).values(kept_for="training"))
    while True:
        with writing(engine) as connection:
            rows = connection.execute(select(memes.c.key, memes.c.picture).where(due).limit(_AT_ONCE)).all()
            if not rows:
                return
            connection.execute(update(memes).where(memes.c.key.in_([row.key for row in rows])).values(kept_for=None))
            for digest in {row.picture for row in rows} - {None}:
                labelled = exists().where(labels.c.meme == memes.c.key, labels.c.scope == "meme")
                shared = exists().where(memes.c.picture == digest, memes.c.kept_for.is_not(None) | labelled)
                if not connection.scalar(select(shared)) and pictures.delete(digest, put_before=now - _SETTLED):
                    features.delete(digest)
