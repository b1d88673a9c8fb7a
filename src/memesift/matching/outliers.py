"""Finds the members of a cluster of copies that may say something else than the rest."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from memesift.matching.copy_rules import Match, match_copy, words_of_copies
from memesift.matching.label_rules import covers
from memesift.matching.words import overlap, same_words
from memesift.schema.meme import Meme, letters

_SLIP, _FRAME = 2, 12  # letters. Two more letters may be a "no", and a screenshot's frame adds many
_LONGEST = 1000  # letters. Comparing takes quadratic time


class Closeness(NamedTuple):
    match: Match | None
    is_outlier: bool


def closeness_to_typical(members: Sequence[Meme]) -> list[Closeness]:
    """Compares each member with the first one that has the commonest words, which the leader may not have."""
    wordings = [letters(_words(meme)) for meme in members]
    typical = members[wordings.index(Counter(wordings).most_common(1)[0][0])] if members else None
    return [_closeness(typical, meme) for meme in members if typical]


def _closeness(typical: Meme, meme: Meme) -> Closeness:
    if (match := "certain" if covers(typical, meme) else match_copy(typical, meme)) == "certain":
        return Closeness("certain", is_outlier=False)
    ours, theirs = _words(typical), _words(meme)
    common = overlap(ours, theirs)
    # Words that share little matched by the picture alone, as when the reader makes nonsense of a mirror image.
    is_reworded = not same_words(ours, theirs) and 2 * common.shared >= min(common.first, common.second)
    if is_reworded and (typical.text_is_read or meme.text_is_read):
        is_reworded = not _may_be_misread(letters(ours)[:_LONGEST], letters(theirs)[:_LONGEST])
    return Closeness("likely" if match else None, is_outlier=match is None or is_reworded)


def _may_be_misread(ours: str, theirs: str) -> bool:
    """Returns whether two readings differ only by slips of a letter or two, or at an end by a crop or a frame."""
    for tag, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        lost, gained, is_at_an_end = end - start, other_end - other_start, start == 0 or end == len(ours)
        is_slip = max(lost, gained) <= _SLIP and gained - lost < _SLIP
        if not (tag == "equal" or is_slip or (is_at_an_end and not 0 < gained < _FRAME)):
            return False
    return True


def _words(meme: Meme) -> str:
    return next(iter(words_of_copies(meme)), "")
