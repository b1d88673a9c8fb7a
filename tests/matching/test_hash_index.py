import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memesift.matching.hash_index import HashIndex, look_alike


def fingerprints(seed, count):
    """Hashes about 32 bits from each other. Some have a thumbnail of one of two greys, and some are missing."""
    draw = np.random.default_rng(seed)
    original = draw.integers(2, size=256, dtype=np.uint8)
    hashes = (np.packbits(original ^ (draw.random(256) < 0.07)).tobytes() for _ in range(count))
    return [[pdq, pdq, pdq + bytes([10] * 64), pdq + bytes([90] * 64), None][draw.integers(5)] for pdq in hashes]


@given(st.integers(0, 1000))
def test_it_finds_what_comparing_every_pair_finds(seed):
    pictures = [(str(number % 25), each) for number, each in enumerate(fingerprints(seed, 40))]
    index = HashIndex(stored := pictures[:20])
    index.add(pictures[20:30])
    stored += pictures[20:30]
    for digest, fingerprint in pictures:
        expected = [at for at, (its, other) in enumerate(stored) if its == digest or look_alike(fingerprint, other)]
        assert (index.find(digest, fingerprint), index.contains(digest, fingerprint)) == (expected, bool(expected))


def test_a_filtered_view_leaves_the_index_as_it_is():
    index = HashIndex([("a", bytes(32)), ("b", bytes(32))])
    assert (index.filtered(bool).find("a", bytes(32)), index.find("a", bytes(32))) == ([1], [0, 1])


def test_threads_can_add_and_search_at_once():
    index, hashes = HashIndex(), np.random.default_rng(0).integers(256, size=(40, 500, 32), dtype=np.uint8)

    def add_and_find(some):
        index.add((None, each.tobytes()) for each in some)
        return [len(index.near(each.tobytes())) for each in some[:10]]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(add_and_find, hashes)) == [[1] * 10] * 40


def test_a_search_leaves_the_number_of_openmp_threads_as_it_was():
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(3)
    try:
        assert (HashIndex([("a", bytes(32))]).near(bytes(32)), faiss.omp_get_max_threads()) == ([0], 3)
    finally:
        faiss.omp_set_num_threads(before)


def test_faiss_is_not_imported_until_there_is_a_hash_to_index():
    code = (
        "import sys; from memesift.matching.hash_index import HashIndex;"
        "print(HashIndex([('a', None)]).contains('b', bytes(32)), 'faiss' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False False\n"
