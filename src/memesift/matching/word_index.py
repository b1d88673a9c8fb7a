"""Finds the texts that share much of their wording with a query, even if one is only a part of the other.

Each text is indexed under a sample of its runs of five letters, and a query looks up all of its own.
"""

from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np

from memesift.matching.postings import Integers, Postings
from memesift.matching.words import skeleton

_GRAM = 5  # letters
_SAMPLED = 24  # grams of each text
_MOST_FOR_A_GRAM = 128
_LEAST_SHARE = 0.2  # of the shorter text's grams
_LEAST_GRAMS = 7  # or a quarter of the longer text's
_LEAST_HITS = 3
_MULTIPLIERS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1], np.int64)
_KEY_MASK = 2**31 - 1


class WordIndex:
    """Holds texts under row numbers. It is not thread-safe."""

    def __init__(self) -> None:
        self._postings = Postings()
        self._rows = array("i")  # by text
        self._gram_counts = array("i")

    def add(self, texts: Sequence[tuple[int, str]]) -> None:
        if not texts:
            return
        grams = [_grams(text) for _, text in texts]
        samples = [each[:_SAMPLED] for each in grams]
        numbers = len(self._rows) + np.arange(len(texts))
        self._postings.add(np.concatenate(samples), np.repeat(numbers, [len(each) for each in samples]))
        self._rows.extend(row for row, _ in texts)
        self._gram_counts.extend(map(len, grams))

    def search(self, texts: Iterable[str], most: int) -> dict[int, float]:
        """Returns the best rows in order, each with an estimate from 0 to 1 of how much of the wording it shares."""
        found = sorted((each for text in texts for each in self._search(text, most)), reverse=True)
        best: dict[int, float] = {}
        for share, row in found:
            best.setdefault(row, share)
        return best

    def _search(self, text: str, most: int) -> list[tuple[float, int]]:
        grams = _grams(text)
        _, found = self._postings.find(grams, _MOST_FOR_A_GRAM)
        if len(found) < (fewest := min(_LEAST_HITS, len(grams) / 4)):
            return []
        numbers, hits = np.unique(found, return_counts=True)
        numbers, hits = numbers[hits >= fewest], hits[hits >= fewest]
        if not len(numbers):
            return []
        sizes = np.asarray(self._gram_counts)[numbers]
        shorter, longer = np.minimum(sizes, len(grams)), np.maximum(sizes, len(grams))
        shared = np.minimum(hits * np.maximum(sizes / _SAMPLED, 1), shorter)
        shares = (shared / shorter + shared / longer) / 2
        least = np.maximum(_LEAST_SHARE * shorter, np.minimum(_LEAST_GRAMS, longer / 4))
        enough = np.flatnonzero((shared >= least) & (hits >= np.minimum(_LEAST_HITS, longer / 4)))
        best = enough[np.argsort(shares[enough], kind="stable")[-most:]]
        return [(float(shares[at]), self._rows[numbers[at]]) for at in best]


@lru_cache(maxsize=256)  # a batch's texts are each looked for in several indexes
def _grams(text: str) -> Integers:
    """Returns the hashes of the text's distinct grams, in order, so that the first ones are a random sample."""
    spelling = skeleton(text)
    if len(spelling) < _GRAM:
        return np.array([crc32((spelling or text).encode(errors="replace")) & _KEY_MASK])
    codes = np.frombuffer(spelling.encode("utf-32-le"), np.uint32).astype(np.int64)
    return np.unique(np.correlate(codes, _MULTIPLIERS) & _KEY_MASK)
