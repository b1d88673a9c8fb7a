"""Compares the words of two memes, as people retype them and as the reader misreads them.

No list of negations or of groups' names could be complete in every language. So two texts are the same only if they
have the same letters, and any other small difference, even a typo, makes them merely similar.
"""

import math
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import regex

from memesift.schema.meme import letters

_LEET = dict(zip("4@83960$57", "aabeggosst", strict=True)) | {"1": "il", "!": "il", "|": "il"}
_FOLDED = str.maketrans({sign: plain[0] for sign, plain in _LEET.items()} | {"l": "i"})
_NOT_SPELLING = regex.compile(r"[^\p{L}\p{M}\p{N}@$!|]|[!|]++(?![\p{L}\p{N}])|(?<![\p{L}\p{N}!|])[!|]++")
_SITE = regex.compile(r"\b[a-z]++\.(?:com|net|org)\b")  # a meme maker stamps its name on every caption
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_REPEAT = regex.compile(r"(.)\1+")
_SYLLABLE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_SYMBOL = regex.compile(r"(?![$|^`])[\p{Sm}\p{So}]")
_NEGATING_SYMBOLS = frozenset("≠¬✖✗✘❌❎⛔🚫🙅👎")

_GRAM = 4  # letters
_LONGEST = 1500  # letters that are compared for similarity
_LONGEST_IN_ORDER = 200  # letters. Comparing in order takes quadratic time
_SIMILAR_LENGTHS = 2.5  # times. Scraps of a much shorter text are found in a longer one by chance


class Overlap(NamedTuple):
    """The sizes of two texts and of what they have in common, in letters."""

    shared: int
    first: int
    second: int


def same_words(first: str, second: str) -> bool:
    """Returns whether two normalised texts differ only in spaces, punctuation, symbols and leet."""
    if letters(first) == letters(second):
        return True
    ours, theirs = _NOT_SPELLING.sub("", first), _NOT_SPELLING.sub("", second)
    return len(ours) == len(theirs) and all(
        one == other or one in _LEET.get(other, "") or other in _LEET.get(one, "")
        for one, other in zip(ours, theirs, strict=True)
    )


def keeps_symbols(first: str, second: str) -> bool:
    """Returns whether the second text has every emoji and symbol of the first, and adds none that means "no"."""
    ours, theirs = set(_SYMBOL.findall(first)), set(_SYMBOL.findall(second))
    return ours <= theirs and _NEGATING_SYMBOLS.isdisjoint(theirs - ours)


@lru_cache(maxsize=256)  # a batch's texts are each compared many times
def skeleton(text: str) -> str:
    """Returns a normalised text's letters, without sites' names or what leet, accents and stretching change."""
    text = text[: 2 * _LONGEST]
    spelling = (_NOT_SPELLING.sub("", _SITE.sub("", text)) or _NOT_SPELLING.sub("", text)).translate(_FOLDED)
    if spelling.isascii():
        return _REPEAT.sub(r"\1", spelling)[:_LONGEST]
    spelling = _REPEAT.sub(r"\1", _ACCENT.sub("", unicodedata.normalize("NFD", spelling)))
    return _SYLLABLE.sub(r"\g<0>\g<0>", spelling)[:_LONGEST]  # one of these says as much as two letters


def overlap(first: str, second: str, most_missing: float = math.inf) -> Overlap:
    """Measures what two normalised texts share. The order of their lines does not matter.

    If more than `most_missing` letters of the shorter text are not shared, `shared` may be too low.
    """
    ours, theirs = skeleton(first), skeleton(second)
    shared = min(_letters_found(ours, theirs), _letters_found(theirs, ours))
    shorter, longer = sorted((len(ours), len(theirs)))
    is_comparable = shared < shorter and longer <= min(_LONGEST_IN_ORDER, _SIMILAR_LENGTHS * shorter)
    if is_comparable and shorter - _longest_common_subsequence(ours, theirs) <= most_missing:
        # Scattered errors spoil most grams, and still leave pairs of letters in their order.
        blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        shared = max(shared, sum(block.size for block in blocks if block.size > 1))
    return Overlap(shared, len(ours), len(theirs))


def _longest_common_subsequence(text: str, other: str) -> int:
    """Returns its length, by the bit-parallel method. It bounds what `SequenceMatcher` finds, and is far quicker."""
    places = dict.fromkeys(other, 0)
    for at, letter in enumerate(text):
        places[letter] = places.get(letter, 0) | 1 << at
    unmatched = every = (1 << len(text)) - 1
    for letter in other:
        matched = unmatched & places[letter]
        unmatched = (unmatched + matched) | (unmatched - matched)
    return len(text) - (unmatched & every).bit_count()


def _letters_found(text: str, other: str) -> int:
    """Counts the letters of `text` that are in a run which `other` also has."""
    starts = [at for at in range(len(text) - _GRAM + 1) if text[at : at + _GRAM] in other]
    return len({at + offset for at in starts for offset in range(_GRAM)})
