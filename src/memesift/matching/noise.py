"""Removes the noise from the texts of a flood: random letters at either end, and a different typo in each.

One text cannot show whether its odd word is noise, but many can. Random letters often cannot be pronounced, and typos
fall on many different words. So texts that differ in one real word are left as they are.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import regex

from memesift.matching.rewording import words_in
from memesift.matching.slips import is_negation, is_slip
from memesift.schema.meme import letters

_NO_WORD = regex.compile(r"^[b-df-hj-np-tv-xz]+$|[b-df-hj-np-tv-xz]{4}|\d")
_FEWEST, _LEAST_SHARE = 3, 0.2  # of the texts, that must have noise of their own
_RARE = 0.1  # of the texts
_MOST_WORDS, _LONGEST_WORD = 100, 30  # Comparing takes quadratic time


def without_padding(texts: Sequence[str]) -> list[str]:
    backwards = [text[::-1] for text in _without_last_scraps(texts, 1)]
    return [text[::-1] for text in _without_last_scraps(backwards, -1)]


def without_typos(texts: Sequence[str], *, is_read: bool) -> list[str]:
    """Corrects each rare word that is a slip for a word of most texts. If typos abound, any one letter may be wrong."""
    split = [text.split() for text in texts]
    counts = Counter(phrase for words in split for phrase in {*words, *map(" ".join, pairwise(words))})
    usual = [phrase for phrase, count in counts.most_common(2 * _MOST_WORDS) if 2 * count > len(texts)]
    slips, typos = dict[str, str](), dict[str, str]()
    for text, words in zip(texts, split, strict=True):
        missing = [phrase for phrase in usual if f" {phrase} " not in f" {text} " and _is_plain(phrase)]
        for word in words[:_MOST_WORDS]:
            if counts[word] > max(_RARE * len(texts), 2) or not _is_plain(word):
                continue
            for phrase in (phrase for phrase in missing if abs(len(phrase) - len(word)) <= 1):
                if " " not in phrase and is_slip(phrase, word, is_read=is_read):
                    slips.setdefault(word, phrase)
                elif _differ_by_one_letter(phrase, word):
                    typos.setdefault(word, phrase)
    abound = len(set(typos.values())) >= _FEWEST and len(typos) >= _LEAST_SHARE * len(texts)
    corrections = typos | slips if abound else slips
    return [" ".join(corrections.get(word, word) for word in words) for words in split]


def _is_plain(phrase: str) -> bool:
    """Returns whether a phrase has no negation, and is in a script that has spaces between its words."""
    words = words_in(phrase)
    return len(phrase) <= _LONGEST_WORD and len(words) == len(phrase.split()) and not any(map(is_negation, words))


def _differ_by_one_letter(first: str, second: str) -> bool:
    if len(first) == len(second):
        return sum(map(str.__ne__, first, second)) == 1
    shorter, longer = sorted((first, second), key=len)
    return shorter in (longer[:at] + longer[at + 1 :] for at in range(len(longer)))


def _without_last_scraps(texts: Sequence[str], direction: int) -> list[str]:
    """`direction` is -1 if the texts are written backwards."""
    last_words = [text.rpartition(" ")[2] for text in texts]
    stem = _start_of_most(last_words)  # the scrap may follow a word with no space
    scraps = [word.removeprefix(stem) for word in last_words]
    counts = Counter(scraps)
    rare = {scrap for scrap, count in counts.items() if scrap and count <= max(_RARE * len(texts), 1)}
    random = [scrap for scrap in rare if _NO_WORD.search(scrap)]
    if len(random) < max(_FEWEST, _LEAST_SHARE * len(texts)):
        return list(texts)
    lengths = set(map(len, random))
    padding = {scrap for scrap in rare if len(scrap) in lengths and not is_negation(letters(scrap[::direction]))}
    return [
        text[: -len(scrap)].strip() if scrap in padding else text for text, scrap in zip(texts, scraps, strict=True)
    ]


def _start_of_most(words: Sequence[str]) -> str:
    """Returns the longest start that more than half of the words have. In sorted order, the middle word has it."""
    middle = sorted(words)[len(words) // 2] if words else ""
    size = 0
    while size < len(middle) and 2 * sum(word.startswith(middle[: size + 1]) for word in words) > len(words):
        size += 1
    return middle[:size]
