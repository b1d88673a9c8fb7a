"""Proposes the few memes, among many, of which a new one may be a copy. `copy_rules` then decides."""

import threading
from array import array
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from memesift.matching.copy_rules import has_few_words, signature_of, words_of_copies
from memesift.matching.signatures import Signature
from memesift.matching.sketch_index import SketchIndex, SketchQuery
from memesift.matching.word_index import WordIndex
from memesift.schema.meme import Meme

_BY_WORDS, _BY_PICTURE = 4, 2  # the most candidates
_RANKED_BY_PICTURE = 256
_AT_ONCE = 2000  # memes, so that loading many holds neither the lock nor much memory


class _Entry(NamedTuple):
    id: int
    signature: Signature | None
    texts: list[str]
    is_terse: bool


class CopyIndex:
    """Holds memes, or pictures alone, under the caller's integer ids. It keeps no text, and threads may share it.

    A meme with words is found by them, so it does not matter how many others have its template.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ids = array("q")  # by row
        self._removed: set[int] = set()  # rows
        self._words = WordIndex()
        self._wordy, self._terse = SketchIndex(), SketchIndex()  # the pictures with more than a few words, and the rest

    def __len__(self) -> int:
        return len(self._ids) - len(self._removed)

    def add(self, memes: Iterable[tuple[int, Meme]]) -> None:
        """Adds memes for `candidates` to find."""
        self._add(
            _Entry(number, signature_of(meme), words_of_copies(meme), has_few_words(meme)) for number, meme in memes
        )

    def add_pictures(self, signatures: Iterable[tuple[int, bytes | None]]) -> None:
        """Adds pictures for `picture_candidates` to find."""
        self._add(_Entry(number, Signature.from_bytes(signature), [], True) for number, signature in signatures)

    def remove(self, ids: Iterable[int]) -> None:
        """Stops proposing these ids until they are added again. It frees no memory."""
        unwanted = list(ids)
        with self._lock:
            self._removed.update(np.flatnonzero(np.isin(self._ids, unwanted)).tolist())

    def candidates(self, meme: Meme) -> list[int]:
        """Returns a few ids to check with `match_copy`, the likeliest first."""
        if not len(self):
            return []
        signature, texts = signature_of(meme), words_of_copies(meme)
        with self._lock:
            shares = self._words.search(texts, _RANKED_BY_PICTURE)
            # Words rule out the other captions of a template, unless they were lost or read in a mirror.
            lacks_words = has_few_words(meme) or (meme.reading and meme.reading.unreadable)
            is_crowded = len(shares) > _BY_WORDS
            if not (signature and (self._terse or is_crowded or lacks_words or not meme.sent_text)):
                return self._best_ids(shares, _BY_WORDS)
            query = SketchQuery.of(signature)
            if is_crowded:  # many pictures may have the same words, so the picture counts too
                cosines = self._wordy.cosines(query.upright, shares) | self._terse.cosines(query.upright, shares)
                shares = {row: share + cosines.get(row, 0) / 2 for row, share in shares.items()}
            by_picture = self._terse.search(query.every)
            if lacks_words:
                by_picture |= self._wordy.search(query.every)
            elif not meme.sent_text:
                by_picture |= self._wordy.search(query.turned)
            return list(dict.fromkeys(self._best_ids(shares, _BY_WORDS) + self._best_ids(by_picture, _BY_PICTURE)))

    def picture_candidates(self, signature: bytes | None, most: int = _BY_WORDS) -> list[int]:
        """Returns up to `most` ids to check with `match_picture`, the likeliest first."""
        if not (len(self) and (parsed := Signature.from_bytes(signature))):
            return []
        windows = SketchQuery.of(parsed).every
        with self._lock:
            return self._best_ids(self._terse.search(windows) | self._wordy.search(windows), most)

    def _add(self, entries: Iterable[_Entry]) -> None:
        remaining = iter(entries)
        while batch := list(islice(remaining, _AT_ONCE)):
            with self._lock:
                rows = list(enumerate(batch, len(self._ids)))
                self._ids.extend(entry.id for entry in batch)
                self._words.add([(row, text) for row, entry in rows for text in entry.texts])
                self._terse.add([(row, each.signature) for row, each in rows if each.signature and each.is_terse])
                self._wordy.add([(row, each.signature) for row, each in rows if each.signature and not each.is_terse])

    def _best_ids(self, scores: dict[int, float], most: int) -> list[int]:
        rows = sorted(scores.keys() - self._removed, key=lambda row: (-scores[row], row))
        return list(dict.fromkeys(self._ids[row] for row in rows[:most]))
