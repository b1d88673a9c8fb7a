"""How much of a batch a worker takes on at once, so that it outlasts neither its time nor its memory."""

import math
from collections.abc import Iterable
from itertools import accumulate

from memesift.schema import limits
from memesift.schema.meme import Meme

PIXELS = 2 * limits.PICTURE_PIXELS
WORK_PER_MEME = 4
"""A batch may take this times `batch_size`. A plain picture takes 2 with its text, and 4 if it is read."""

_WINDOW_BYTES = 128
_READING_WORK_PER_VIEW = 3  # with the text that it will give


def work(meme: Meme, will_be_read: bool = False) -> int:
    """Its views and, by the length of its texts, its windows: each is a pass through an encoder."""
    views = meme.picture.view_count if meme.picture else 0
    windows = sum(math.ceil(len(text.encode()) / _WINDOW_BYTES) for text in {each.text for each in meme.wordings})
    return views * (1 + _READING_WORK_PER_VIEW * will_be_read) + windows


def count_fitting(costs: Iterable[int], budget: int) -> int:
    """How many to take from the front. The first always goes, as the limits bound any one meme."""
    taken = 0
    for total in accumulate(costs):  # and no further: a picture's frames take time to count
        if total > budget:
            return taken or 1
        taken += 1
    return taken
