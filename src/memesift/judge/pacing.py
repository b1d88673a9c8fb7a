"""Decides when the judge may be asked: it spreads the day's budget, and backs off after failures."""

import math
import random
from datetime import UTC, datetime, timedelta

from memesift.judge.protocol import JudgeError

_RESERVE = 0.25  # of the day's budget. Posts that wait for review can draw on it at any hour
_NEVER_SPREAD = 20  # requests, so that a small trial does not take all day
_NONSENSE_TOLERATED = 4  # replies in a row. A few odd memes must not hold up the others
_MAX_BACKOFF, _MAX_RETRY_AFTER = 300, 3600  # seconds


def allowance(per_day: int, now: datetime, *, is_awaited: bool) -> int:
    """Returns how many requests may have been made since midnight in UTC, counting one that is made now.

    All but a reserve is released evenly through the day. Memes that nobody waits for never draw on the reserve.
    """
    now = now.astimezone(UTC)
    elapsed = (now - now.replace(hour=0, minute=0, second=0, microsecond=0)) / timedelta(days=1)
    released = (1 - _RESERVE) * per_day * elapsed
    if not is_awaited:
        return math.floor(released)
    return min(max(math.ceil(released + _RESERVE * per_day), _NEVER_SPREAD), per_day)


def pause_after(error: JudgeError, failures: int) -> timedelta:
    """Returns how long all replicas leave the judge alone. `failures` are those in a row, counting this one."""
    if error.fault == "nonsense" and (failures := failures - _NONSENSE_TOLERATED) <= 0:
        return timedelta()
    backoff = min(2 ** min(failures, 16), _MAX_BACKOFF) * random.uniform(0.5, 1)
    return timedelta(seconds=max(backoff, min(error.retry_after, _MAX_RETRY_AFTER)))
