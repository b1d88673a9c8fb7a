"""Puts the memes of a data file in the review queue."""

import time
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

from sqlalchemy import Engine

from memesift.matching.label_rules import same_meme
from memesift.matching.near_duplicates import candidate_copies
from memesift.review.overrides import labels_on
from memesift.review.precedence import label_for_meme
from memesift.schema.meme import Meme
from memesift.schema.policy import HATE
from memesift.store import review_tasks
from memesift.store.database import PAUSE, in_chunks
from memesift.store.kept_files import KeptFiles, Upload
from memesift.store.memes import add_memes, keep
from memesift.store.policies import get_policy
from memesift.store.quarantine_copies import HiddenPictures
from memesift.store.quarantines import quarantined

_AT_ONCE = 200  # memes in a transaction, as verdicts wait for it to end


class FileMeme(NamedTuple):
    meme: Meme
    read_image: Callable[[], bytes] | None = None
    language: str | None = None


class FileQueue:
    def __init__(self, engine: Engine, files: KeptFiles) -> None:
        self._engine = engine
        self._files = files

    def add(self, wanted: Sequence[FileMeme], policy: str = HATE) -> int:
        """Queues each meme, unless it or a copy is labelled, waiting or in quarantine. Returns how many it queued."""
        new, queued = self._new_among(wanted, policy), 0
        for chunk in in_chunks(new, _AT_ONCE):
            with self._files.writing(Upload(each.meme, each.read_image) for each in chunk) as (connection, has_picture):
                index = quarantined(connection)
                if some := [each for each in chunk if has_picture(each.meme) and not index.matches(each.meme)]:
                    add_memes(connection, [each.meme for each in some])
                for meme, _, language in some:
                    keep(connection, meme, "report")
                    review_tasks.add(connection, policy, "file", meme, None, priority=-time.time(), language=language)
            queued += len(some)
            time.sleep(PAUSE)
        return queued

    def _new_among(self, wanted: Sequence[FileMeme], policy: str) -> list[FileMeme]:
        distinct: dict[str, FileMeme] = {}
        for each in wanted:
            distinct.setdefault(each.meme.key, each)
        memes = [each.meme for each in distinct.values()]
        with self._engine.connect() as connection:
            get_policy(connection, policy)
            index = HiddenPictures(connection)
            queued = review_tasks.open_about(connection, memes, ["file"])
            known = zip(memes, labels_on(connection, memes), queued, strict=True)
            is_new = [
                not (label_for_meme(given[policy]) or index.matches(meme) or any(t.policy == policy for t in waiting))
                for meme, given, waiting in known
            ]
        for at, copies in enumerate(candidate_copies(memes, memes)):
            earlier = (memes[other] for other in copies if other < at and is_new[other])
            is_new[at] = is_new[at] and not any(same_meme(memes[at], meme) for meme in earlier)
        return list(compress(distinct.values(), is_new))
