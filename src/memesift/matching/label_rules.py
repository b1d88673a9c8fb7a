"""Decides which memes a person's label applies to.

Every label applies to copies of its meme that have the same words. A violating label also applies to a meme that only
adds to the labelled one, such as the same picture with a new caption.
"""

import hashlib
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import NDArray

from memesift.matching.hash_index import HashIndex, look_alike
from memesift.matching.near_duplicates import candidate_copies, group_by, picture_identity
from memesift.schema.meme import Meme, letters

_NEARLY_THE_SAME = 0.9  # of the letters of two readings
_LONGEST_COMPARED = 1000  # letters. Comparing takes quadratic time


def same_meme(meme: Meme, other: Meme) -> bool:
    """Returns whether two memes have the same words on the same picture, even if it was resized or recompressed."""
    return covers(meme, other) and covers(other, meme)


def covers(labelled: Meme, other: Meme) -> bool:
    """Returns whether every label on `labelled`, even a "not violating", also applies to `other`.

    It is False if `other` has words that the person who labelled the meme did not see.
    """
    if labelled.typed != other.typed:
        return False
    if _same_pixels(labelled, other):
        return True
    if not (labelled.typed and look_alike(labelled.whole_pdq, other.whole_pdq)):
        return False
    if other.reading is None:
        return bool(other.text)  # the caller's text is all that is known of its words, and a caption is not that
    return not other.reading.unreadable and letters(*other.reading.lines) in _words_seen(labelled)


def violation_reaches(labelled: Meme, other: Meme) -> bool:
    """Returns whether a violating label on the first meme applies to the second, even if an "allow" would not."""
    if labelled.typed not in ((), other.typed, (other.sent_text,)):
        return False
    if _same_pixels(labelled, other):
        return True
    if not labelled.typed:
        # With fewer views, it may lack the frame that broke the rule.
        return reads_the_same(labelled, other) and _view_count(other) >= _view_count(labelled)
    if not look_alike(labelled.whole_pdq, other.whole_pdq):
        return False
    if labelled.reading is None or other.reading is None:
        return bool(labelled.sent_text or other.sent_text)
    if labelled.reading.unreadable or other.reading.unreadable:
        return labelled.reading.unreadable and other.reading.unreadable
    ours, theirs = (letters(*each.lines)[:_LONGEST_COMPARED] for each in (labelled.reading, other.reading))
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio() >= _NEARLY_THE_SAME


def reads_the_same(meme: Meme, other: Meme) -> bool:
    """Returns whether two memes are copies of one picture with the same words in it, whatever their captions."""
    words = words_lookup(meme)
    return words is not None and words == words_lookup(other) and look_alike(meme.reading_pdq, other.reading_pdq)


def words_lookup(meme: Meme) -> str | None:
    """Returns a hash of the words in the picture, or None if they are unknown or the picture has no usable hash."""
    if not meme.reading_pdq or (meme.reading.unreadable if meme.reading else not meme.text):
        return None
    words = letters(*meme.reading.lines) if meme.reading else letters(meme.text)
    return hashlib.sha256(f"words:{words}".encode()).hexdigest()


def are_among(memes: Sequence[Meme], others: Iterable[Meme]) -> NDArray[np.bool_]:
    """Returns, for each meme, whether it is the same meme as one of `others`."""
    known = list(others)
    found = zip(memes, candidate_copies(memes, known), strict=True)
    return np.array([any(same_meme(meme, known[at]) for at in copies) for meme, copies in found], bool)


def first_copies(memes: Sequence[Meme]) -> list[int]:
    """Returns, for each meme, the position of the first one that is the same meme."""
    found = list(range(len(memes)))
    for positions in group_by(lambda at: memes[at].lookup, range(len(memes))).values():
        if len(positions) == 1:
            continue
        index, firsts = HashIndex(), list[int]()
        for position in positions:
            meme, picture = memes[position], picture_identity(memes[position])
            earlier = (firsts[at] for at in index.find(*picture) if same_meme(memes[firsts[at]], meme))
            found[position] = next(earlier, position)
            if found[position] == position:
                index.add([picture])
                firsts.append(position)
    return found


def _same_pixels(meme: Meme, other: Meme) -> bool:
    return (meme.picture and meme.picture.digest) == (other.picture and other.picture.digest)


def _view_count(meme: Meme) -> int:
    return meme.picture.view_count if meme.picture else 0


def _words_seen(labelled: Meme) -> set[str]:
    """Returns the OCR results, as letters only, that a copy of the picture may have and still get its labels."""
    sent = {letters(labelled.sent_text)} if labelled.sent_text else set()
    if labelled.reading is None:
        return sent | {""} if sent else sent
    return sent if labelled.reading.unreadable else sent | {letters(*labelled.reading.lines)}
