"""Finds the members of a cluster of copies that may say something else than the rest."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from memesift.matching.copy_rules import Match, match_copy, words_of_copies
from memesift.matching.label_rules import covers
from memesift.matching.words import overlap, same_words
from memesift.schema.meme import Meme, letters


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
    return Closeness("likely" if match else None, is_outlier=match is None or is_reworded)


def _words(meme: Meme) -> str:
    return next(iter(words_of_copies(meme)), "")
