"""Erases memes on request, whatever they were kept for."""

from collections.abc import Collection, Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Engine, Row, Select, delete, select, update

from memesift.schema.errors import HomeError, NotFoundError
from memesift.schema.meme import LEARNT, Meme
from memesift.store.audit_log import note
from memesift.store.database import writing
from memesift.store.erasure import HAS_FILES, delete_memes, delete_posts, picture_is_claimed, text_is_claimed
from memesift.store.events import Events
from memesift.store.files import FeatureFiles, PictureFiles
from memesift.store.matches import rows_about_any
from memesift.store.memes import Memes
from memesift.store.rulings import quarantined
from memesift.store.tables import examples, labels, memes, quarantines, retractions, reviews, verdicts, versions
from memesift.store.versions import name_of

_MEMES = select(memes, memes.c.key.label("meme"))


class Forgotten(BaseModel):
    memes: int
    """With their copies."""
    posts: int
    labels: int
    versions: list[str]
    """Those that trained on them."""
    picture_stays_for: list[str]
    """The ids of other memes that are kept, and have other words on the very same picture."""


class Forgetting:
    def __init__(
        self, engine: Engine, memes: Memes, events: Events, pictures: PictureFiles, features: FeatureFiles
    ) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._pictures = pictures
        self._features = features

    def preview(self, ids: Sequence[str], refs: Sequence[str]) -> Forgotten:
        with self._engine.connect() as connection:
            return _describe(connection, self._with_copies(connection, _named(connection, ids, refs)))

    def forget(self, ids: Sequence[str], refs: Sequence[str]) -> Forgotten:
        """All or none. An id is a verdict's or a meme's. The caller holds the lock `UPKEEP`."""
        with writing(self._engine) as connection:
            named = _named(connection, ids, refs)
            doomed, posts = self._with_copies(connection, named), sorted({row.id for row in named} - {None})
            found = _describe(connection, doomed)
            erased_labels = self._delete_rows(connection, [meme.key for meme in doomed], posts)
            counts = found.model_dump(include={"memes", "posts", "versions"})
            note(connection, "meme.forgotten", verdicts=[*posts], labels=[*erased_labels], **counts)
            self._delete_files(connection, doomed)  # before the commit, so that after a kill the same ids finish it
        return found

    def _with_copies(self, connection: Connection, named: Sequence[Row[Any]]) -> list[Meme]:
        """A label or a report may be on a recompressed copy, which has the text too."""
        rows = rows_about_any(connection, _MEMES, memes.c.lookup, [self._memes.from_row(row) for row in named])
        doomed = [self._memes.from_row(row) for row in rows]
        if any(map(quarantined(connection).show, doomed)):
            raise HomeError(
                "The picture is in quarantine, and you may be bound to keep it, so nothing was erased. "
                "If you are not, release it first. See: memesift quarantine list"
            )
        return doomed

    def _delete_rows(self, connection: Connection, keys: Collection[str], named_posts: Collection[str]) -> list[int]:
        """Returns the labels' ids."""
        erased = sorted(connection.scalars(_labels_of(keys)))
        self._events.give_up(connection, verdicts.c.meme.in_(keys))
        self._events.forget(connection, named_posts, erased)
        connection.execute(update(versions).where(versions.c.number.in_(_pupils_of(keys))).values(learnt_erased=True))
        connection.execute(delete(examples).where(examples.c.meme.in_(keys)))
        for column in (reviews.c.label, retractions.c.label, labels.c.id):
            connection.execute(delete(column.table).where(column.in_(erased)))
        delete_posts(connection, _posts_of(keys))
        delete_memes(connection, keys)
        return erased

    def _delete_files(self, connection: Connection, doomed: Sequence[Meme]) -> None:
        for digest in {meme.picture.digest for meme in doomed if meme.picture}:
            if not picture_is_claimed(connection, digest):
                self._pictures.erase(digest)
                self._features.delete(digest)
                released = update(quarantines).where(quarantines.c.picture == digest)
                connection.execute(released.values(picture="", pdq=None, reason=None))
        for wording in {each.text: each for meme in doomed for each in meme.wordings if each.text}.values():
            if not text_is_claimed(connection, wording):
                self._features.delete(wording.text_digest)


def _named(connection: Connection, ids: Sequence[str], refs: Sequence[str]) -> list[Row[Any]]:
    """Memes, each with the id of the post by which it was named."""
    posts = select(memes, verdicts.c.id).outerjoin_from(memes, verdicts)
    wanted = [
        *((f"verdict or meme has the id {each!r}", verdicts.c.id == each.lower(), each.lower()) for each in ids),
        *((f"verdict has the ref {each!r}", verdicts.c.ref == each, None) for each in refs),
    ]
    named: list[Row[Any]] = []
    for words, post, key in wanted:
        rows = connection.execute(posts.where(post)).all()
        if not (rows := rows or connection.execute(posts.where(memes.c.key == key)).all()):
            raise NotFoundError(f"No {words}, so nothing was erased. It may have expired or been forgotten already.")
        named += rows
    return named


def _describe(connection: Connection, doomed: Sequence[Meme]) -> Forgotten:
    keys, digests = [meme.key for meme in doomed], {meme.picture.digest for meme in doomed if meme.picture}
    others = select(memes.c.key).where(memes.c.picture.in_(digests), memes.c.key.not_in(keys), HAS_FILES)
    return Forgotten(
        memes=len(keys),
        posts=len(connection.execute(_posts_of(keys)).all()),
        labels=len(connection.execute(_labels_of(keys)).all()),
        versions=[name_of(number) for number in sorted(connection.scalars(_pupils_of(keys)))],
        picture_stays_for=sorted(connection.scalars(others)),
    )


def _posts_of(keys: Collection[str]) -> Select[Any]:
    return select(verdicts.c.id).where(verdicts.c.meme.in_(keys))


def _labels_of(keys: Collection[str]) -> Select[Any]:
    return select(labels.c.id).where(labels.c.meme.in_(keys) | labels.c.verdict.in_(_posts_of(keys)))


def _pupils_of(keys: Collection[str]) -> Select[Any]:
    """The versions that trained on them."""
    return select(examples.c.version).where(examples.c.meme.in_(keys), examples.c.split.in_(LEARNT)).distinct()
