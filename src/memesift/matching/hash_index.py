"""Compares pictures by their fingerprints, and finds the copies of a picture among many.

A fingerprint is a PDQ hash. That of a picture too plain for PDQ is followed by a grey thumbnail.
"""

import threading
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, Self

import numpy as np

from memesift.schema.meme import PDQ_BYTES, Meme

_PDQ_DISTANCE = 32  # of 256 bits; PDQ's authors take anything under this for a match
_USUAL_ERROR, _LARGEST_ERROR = 0.8, 4  # grey levels that JPEG leaves in the thumbnail of a flat picture


def look_alike(one: bytes | None, other: bytes | None) -> bool:
    """Returns whether two fingerprints match. Two plain pictures are compared by their thumbnails."""
    if not (one and other):
        return False
    if len(one) > PDQ_BYTES and len(other) > PDQ_BYTES:
        return _same_thumbnail(one[PDQ_BYTES:], other[PDQ_BYTES:])
    return (int.from_bytes(one[:PDQ_BYTES]) ^ int.from_bytes(other[:PDQ_BYTES])).bit_count() < _PDQ_DISTANCE


class HashIndex:
    """An exact index of pictures, each given as its digest and its fingerprint. It is safe to share among threads.

    Pictures are numbered from 0 in the order in which they were added. A lookup scans the hashes with faiss's flat
    binary index. At this distance, faiss's hash-table index is no faster and takes ten times the memory.
    """

    def __init__(self, pictures: Iterable[tuple[str | None, bytes | None]] = ()) -> None:
        self._lock = threading.Lock()  # faiss releases the GIL, and adding moves the memory that a search reads
        self._size = 0
        self._by_digest: dict[str | None, list[int]] = {}
        self._plain: dict[int, bytes] = {}
        self._hashes: Any = None
        self._position_of_hash: list[int] = []
        self._keep: Callable[[int], bool] = lambda _: True
        self.add(pictures)

    def add(self, pictures: Iterable[tuple[str | None, bytes | None]]) -> None:
        with self._lock:
            hashes = bytearray()
            for digest, fingerprint in pictures:
                self._by_digest.setdefault(digest, []).append(self._size)
                if fingerprint:
                    hashes += fingerprint[:PDQ_BYTES]
                    self._position_of_hash.append(self._size)
                    if len(fingerprint) > PDQ_BYTES:
                        self._plain[self._size] = fingerprint
                self._size += 1
            if hashes:
                if self._hashes is None:
                    self._hashes = _faiss().IndexBinaryFlat(8 * PDQ_BYTES)
                self._hashes.add(np.frombuffer(hashes, np.uint8).reshape(-1, PDQ_BYTES))

    def near(self, fingerprint: bytes | None) -> list[int]:
        """Returns the positions, in order, of the pictures whose fingerprint matches this one by `look_alike`."""
        if not fingerprint or self._hashes is None:
            return []
        with self._lock:
            found = [self._position_of_hash[row] for row in _search(self._hashes, fingerprint[:PDQ_BYTES])]
            if len(fingerprint) > PDQ_BYTES:
                found = [position for position in found if position not in self._plain]
                found += [position for position, other in self._plain.items() if look_alike(fingerprint, other)]
        return sorted(filter(self._keep, found))

    def find(self, digest: str | None, fingerprint: bytes | None) -> list[int]:
        """Returns the positions, in order, of the pictures that have this digest or a matching fingerprint."""
        return sorted({*filter(self._keep, self._by_digest.get(digest, ())), *self.near(fingerprint)})

    def contains(self, digest: str | None, fingerprint: bytes | None) -> bool:
        """Returns whether the index has this picture or a copy of it."""
        return any(map(self._keep, self._by_digest.get(digest, ()))) or bool(self.near(fingerprint))

    def matches(self, meme: Meme) -> bool:
        """Returns whether the index has the meme's picture or a copy of it. The meme's text plays no part."""
        return meme.picture is not None and self.contains(meme.picture.digest, meme.picture.fingerprint)

    def filtered(self, keep: Callable[[int], bool]) -> Self:
        """Returns a view for lookups that finds only the positions which `keep` accepts. It copies no pictures."""
        view = copy(self)
        view._keep = keep
        return view


def _same_thumbnail(one: bytes, other: bytes) -> bool:
    """Compares grey levels with a tolerance, as recompressing moves each, and more so at a higher contrast."""
    ours, theirs = (np.frombuffer(each, np.uint8).astype(np.float32) for each in (one, other))
    difference, contrast = ours - theirs, min(ours.std(), theirs.std())
    return bool(
        np.abs(difference).max() <= _LARGEST_ERROR + contrast and difference.std() <= _USUAL_ERROR + contrast / 5
    )


def _search(hashes: Any, pdq: bytes) -> list[int]:
    """Returns the matching rows of a faiss index.

    It searches on the calling thread alone, so that faiss starts no threads that compete with PyTorch's. The thread
    count is put back afterwards, because the two libraries may share one OpenMP runtime.
    """
    faiss = _faiss()
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        _, _, rows = hashes.range_search(np.frombuffer(pdq, np.uint8)[None], _PDQ_DISTANCE)
    finally:
        faiss.omp_set_num_threads(threads)
    return list(rows.tolist())


def _faiss() -> Any:
    import faiss  # only once there is a hash to index, as it takes 0.1 s and 15 MB

    return faiss
