"""Tells the slips of a typist, of the reader and of a crop from changes of wording, one word at a time."""

import unicodedata
from difflib import SequenceMatcher
from itertools import permutations

import regex

from memesift.matching.words import same_words

# A list cannot be complete, so it only ever refuses what another rule would have forgiven.
_NEGATION = regex.compile(
    r"""
    no|not|never|none|nor|neither|nobody|nothing|nowhere|without|cannot|nope|nah|false|fake|lie|lies
    |(?:ai|ca|wo|do|does|did|is|are|was|were|has|have|had|should|would|could|must)nt
    |nicht|nie|nein|kein\w*|nunca|jamás|nadie|nada|sin|ne|pas|non|jamais|mai|não|nao|nem|niet|geen|nooit|nee|nigdy
    |tidak|tak|bukan|jangan|değil\w*|yok|nahi|nahin|mat|не|нет|لا|ليس|لن|لم|नहीं|मत|[不没沒无無非别別なず]
    """,
    regex.VERBOSE,
)
_LOOK_ALIKES = "aoec0", "iltfj1", "hnb", "nmr", "uvy", "un", "gq9", "s5", "do", ("rn", "m"), ("cl", "d"), ("vv", "w")
_MISREADINGS = {pair for alike in _LOOK_ALIKES for pair in permutations(alike, 2)}
_MISREADINGS |= {("", stroke) for stroke in "ilt1"}  # an exclamation mark or an edge that was read as a letter
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_LONG_WORD = 7  # letters. A shorter word is often one letter away from another


def is_negation(word: str) -> bool:
    return bool(_NEGATION.fullmatch(word))


def is_slip(word: str, other: str, *, is_read: bool) -> bool:
    """Returns whether `other` is `word` with one slip. "Iraq" is no slip for "Iran", nor "illegal" for "legal"."""
    word, other = (_ACCENT.sub("", unicodedata.normalize("NFD", each)) for each in (word, other))
    if same_words(word, other) or _is_swapped(word, other):
        return True
    edits = [each for each in SequenceMatcher(None, word, other).get_opcodes() if each[0] != "equal"]
    if len(edits) != 1:
        return False
    _, start, end, other_start, other_end = edits[0]
    lost, gained = word[start:end], other[other_start:other_end]
    if not (lost and gained) and {*lost, *gained} in ({*word[start - 1 : start]}, {*word[end : end + 1]}):
        return True  # a letter is repeated more or fewer times
    is_one_inside = max(len(lost), len(gained)) == 1 and start > 0 and end < len(word)
    if is_one_inside and (len(word) >= _LONG_WORD or (is_read and not gained)):
        return True
    return is_read and (lost, gained) in _MISREADINGS and bool(lost or start)


def is_cut(word: str, other: str) -> bool:
    """Returns whether `other` is what a crop leaves of `word`. Half of a letter may be read as another."""
    if len(other) >= len(word):
        return False
    start, end = (other[:-1], other[1:]) if len(other) > 2 else (other, other)
    return word.startswith(start) or word.endswith(end)


def _is_swapped(word: str, other: str) -> bool:
    """Returns whether two neighbouring letters have changed places."""
    swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))
    return len(word) == len(other) > 2 and other in swaps
