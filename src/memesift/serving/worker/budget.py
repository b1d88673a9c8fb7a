"""Limits how much of a batch a worker processes at once, so that it stays within its timeout and its memory."""

import math
from collections.abc import Iterable
from itertools import accumulate

from memesift.schema import limits
from memesift.schema.meme import Meme

PIXELS = 2 * limits.PICTURE_PIXELS
WORK_PER_MEME = 4
"""A batch's work may be this times `batch_size`. A still picture costs 2 with a given text, and 4 if it is read."""

_WINDOW_BYTES = 128
_READING_WORK_PER_VIEW = 3  # includes the text that reading will produce


def work(meme: Meme, will_be_read: bool = False) -> int:
    """Estimates a meme's encoder passes: one for each view of its picture, and one for each window of its texts."""
    views = meme.picture.view_count if meme.picture else 0
    windows = sum(math.ceil(len(text.encode()) / _WINDOW_BYTES) for text in {each.text for each in meme.wordings})
    return views * (1 + _READING_WORK_PER_VIEW * will_be_read) + windows


def count_fitting(costs: Iterable[int], budget: int) -> int:
    """Returns how many leading items fit the budget. The first always does, as the input limits bound one meme."""
    taken = 0
    for total in accumulate(costs):  # stops early, as counting a picture's frames takes time
        if total > budget:
            return taken or 1
        taken += 1
    return taken
