"""Turns of the loop at a steady interval."""

import logging
import re
import time
from collections.abc import Callable
from typing import NoReturn

from memesift.schema.errors import MemesiftError

log = logging.getLogger(__name__)

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_PART = r"(\d{1,6}(?:\.\d+)?)\s*([smhd])\s*"


def parse_interval(text: str) -> float:
    """Seconds, from such as `6h`, `1.5d` or `1h30m`."""
    spelling = text.strip().lower()
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, spelling))
    if not re.fullmatch(f"(?:{_PART})+", spelling) or not 0 < seconds <= 366 * _SECONDS["d"]:
        raise ValueError(f"{text!r} is not an interval of up to a year. Write it like 90s, 30m, 6h or 1d.")
    return seconds


def repeat(turn: Callable[[], None], seconds: float) -> NoReturn:
    """Starts a turn now and then every `seconds`, never two at once. One that fails does not end the schedule."""
    while True:
        due = time.monotonic() + seconds
        try:
            turn()
        except MemesiftError as error:
            log.error("%s", error)
        except Exception:
            log.exception("This turn failed.")
        time.sleep(max(due - time.monotonic(), 0))
