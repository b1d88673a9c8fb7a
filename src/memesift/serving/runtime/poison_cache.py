"""The memes that lately brought down a worker. Sent again, they are refused before they can do it again."""

import hashlib

from cachetools import TTLCache

from memesift.schema.errors import UnscorableError
from memesift.schema.verdict import Refusal, Submission

_MOST, _SECONDS = 1000, 3600


class PoisonCache:
    def __init__(self) -> None:
        self._known: TTLCache[bytes, None] = TTLCache(_MOST, _SECONDS)

    def add(self, culprit: Submission) -> Refusal:
        self._known[_digest(culprit)] = None
        return _refusal(culprit)

    def screen(self, item: Submission | Refusal) -> Submission | Refusal:
        return _refusal(item) if self._known and isinstance(item, Submission) and _digest(item) in self._known else item


def _digest(submission: Submission) -> bytes:
    parts = submission.image or b"", (submission.text or "").encode(), (submission.caption or "").encode()
    return b"".join(hashlib.sha256(part).digest() for part in parts)


def _refusal(culprit: Submission) -> Refusal:
    error = UnscorableError("The model's worker failed on this meme twice. Have a person look at it.")
    return Refusal(ref=culprit.ref, error=error.problem())
