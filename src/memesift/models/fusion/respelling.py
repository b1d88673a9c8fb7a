"""Guesses the plain spelling of a text whose letters are disguised: spaced, stretched, in leet or run together.

The guess never replaces the text, as it can be wrong. The text encoder reads both.
"""

import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice, product

import regex
import wordninja

Rarity = Callable[[Sequence[str]], list[float]]
"""A function that estimates each text's negative log-probability. A misspelt text gets a higher value."""

_WORD = regex.compile(r"(?!@\p{L}{4})[\p{L}\p{M}\d@$]+(?:(?:[!|']|\*+)[\p{L}\p{M}\d@$]+)*")  # not the @ of a mention
_SPACED = regex.compile(  # three or more single characters, with the same separator between them
    r"(?<![\p{L}\p{M}\d'@$])[\w@$](?P<gap>[^\p{L}\p{M}\d]{1,3})(?:[\w@$!](?P=gap))+[\w@$](?![\p{L}\p{M}\d'])"
)
_JOINER = regex.compile(
    r"(?<=[\p{L}\p{M}\d])[^\p{L}\p{M}\d\s'@$!*,]{1,3}(?=\p{L})(?![\p{Han}\p{Hiragana}\p{Katakana}])"
)
_MARKUP = regex.compile(r"</?[a-z]+(?: [a-z-]+=[^<>]{0,80})?/?>|\[/?[a-z]+\]")  # tags of HTML and of forums
_ACCENT = regex.compile(r"(?<=[a-z])\p{M}+")
_STRETCHED = regex.compile(r"(\p{L})\1\1|(\p{L})\2(\p{L})\3(\p{L})\4")
_FLAG_LETTERS = {0x1F1E6 + place: ord("a") + place for place in range(26)}
_LEET = dict(zip("4@839605$7", "aabeggosst", strict=True)) | {"1": "il", "!": "il", "|": "il", "*": "aeiou"}
_MOST_GUESSES = 64  # for one word
_LONGEST_RUN = 200  # letters
_SHORTEST_RUN = 9  # letters, below which a word is not taken for several unless it was spaced or a hashtag
_MANY_ACCENTS = 0.15  # for each character: more than most languages use
_CLEARLY_COMMONER = 4.0  # in rarity
_A_BREAK_IN_A_WORD = 1.5  # in rarity. Without it, words that are run together would cost no more than with spaces


def token_rarity(tokens: Sequence[int], words: int) -> float:
    """Estimates rarity from token ids, which are in order of frequency. By Zipf's law, frequency is one over rank."""
    return sum(math.log(12 * (token + 10)) for token in tokens) + _A_BREAK_IN_A_WORD * (len(tokens) - words)


def respell(text: str, rarity: Rarity) -> str:
    """Returns the text itself unless another spelling is clearly more ordinary."""
    guess = _MARKUP.sub(" ", text).strip().translate(_FLAG_LETTERS)
    unaccented, accents = _ACCENT.subn("", unicodedata.normalize("NFD", guess))
    if accents > _MANY_ACCENTS * len(guess):
        guess = unicodedata.normalize("NFC", unaccented)
    guess = _SPACED.sub(lambda run: "#" + run[0][:: len(run["gap"]) + 1], guess)  # now it is like a hashtag
    if 2 * len(_JOINER.findall(guess)) > guess.count(" "):
        guess = _JOINER.sub(" ", guess)
    guess = _WORD.sub(lambda word: _plain(word[0], word.string[: word.start()].endswith("#"), rarity), guess)
    guess = " ".join(guess.replace("#", " ").split())
    if guess == text or not guess:
        return text
    as_typed, respelt = rarity([text, guess])
    return guess if respelt < as_typed - _CLEARLY_COMMONER else text


def _plain(word: str, is_run_together: bool, rarity: Rarity) -> str:
    if len(word) > _LONGEST_RUN or word.isdigit():
        return word
    guesses = list(dict.fromkeys([word, *islice(_spellings(word), _MOST_GUESSES)]))
    if len(guesses) > 1:
        as_typed, *others = rarity(guesses)
        word = min(zip([as_typed - _CLEARLY_COMMONER, *others], guesses, strict=True))[1]
    if word.isascii() and word.isalpha() and (is_run_together or len(word) >= _SHORTEST_RUN):
        whole, parted = rarity([word, english_words := " ".join(wordninja.split(word))])
        return english_words if parted < whole + _CLEARLY_COMMONER * is_run_together else word
    return word


def _spellings(word: str) -> Iterator[str]:
    """Yields the word with letters in place of leet's signs. If it is stretched, runs are cut to one or two letters."""
    stretched, choices = bool(_STRETCHED.search(word)), []
    for character, run in groupby(word):
        length = len(list(run))
        lengths = (1, 2) if stretched and length > 1 else (length,)
        choices.append([letter * count for count in lengths for letter in _LEET.get(character, character)])
    return map("".join, product(*choices))
