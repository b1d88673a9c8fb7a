"""Remembers the memes that recently crashed a worker, so that they are refused if they are sent again."""

import hashlib

from cachetools import TTLCache

from memesift.schema.errors import UnscorableError
from memesift.schema.submission import Submission
from memesift_client.replies import Refusal

_MAX_ENTRIES, _TTL_SECONDS = 1000, 3600


class PoisonCache:
    def __init__(self) -> None:
        self._digests: TTLCache[bytes, None] = TTLCache(_MAX_ENTRIES, _TTL_SECONDS)

    def add(self, submission: Submission) -> Refusal:
        self._digests[_digest(submission)] = None
        return _refusal(submission)

    def screen(self, item: Submission | Refusal) -> Submission | Refusal:
        """Returns a refusal if the item is in the cache, and otherwise the item."""
        return (
            _refusal(item)
            if self._digests and isinstance(item, Submission) and _digest(item) in self._digests
            else item
        )


def _digest(submission: Submission) -> bytes:
    parts = submission.image or b"", (submission.text or "").encode(), (submission.caption or "").encode()
    return b"".join(hashlib.sha256(part).digest() for part in parts)


def _refusal(submission: Submission) -> Refusal:
    error = UnscorableError("The model's worker failed on this meme twice. Have a person look at it.")
    return Refusal(ref=submission.ref, error=error.problem())
