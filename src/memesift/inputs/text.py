"""Text normalisation, which decides when two texts are the same.

Stored keys and every trained model depend on its output. Further cleaning belongs in `inputs.preprocessing`.
"""

import unicodedata
from itertools import groupby

import regex

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]|(?![\s\x1c-\x1f])\p{Cc}")
_BRAILLE_BLANK = "\u2800"  # drawn as a space, but not classed as one
_RUN_OF_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{32,}")  # the two half-width signs become marks
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_LETTER = regex.compile(r"\p{L}")
_LATIN_LETTER = regex.compile(r"\p{Latin}")
_OTHER_LETTER = regex.compile(r"(?!\p{Latin})\p{L}")

# Cyrillic, Greek and Armenian letters that are drawn like a Latin one. Case matters: Greek Nu is N, but nu is v.
_DRAWN_LIKE = {
    "a": "\u0410\u0430\u0391\u03b1",
    "b": "\u0412\u0392",
    "c": "\u0421\u0441",
    "d": "\u0501",
    "e": "\u0415\u0435\u0395",
    "h": "\u041d\u04ba\u04bb\u0397\u0570",
    "i": "\u0406\u0456\u04c0\u0399\u03b9",
    "j": "\u0408\u0458\u037f\u03f3",
    "k": "\u041a\u043a\u039a\u03ba",
    "l": "\u04cf",
    "m": "\u041c\u043c\u039c",
    "n": "\u039d\u0578",
    "o": "\u041e\u043e\u039f\u03bf\u0555\u0585",
    "p": "\u0420\u0440\u03a1\u03c1",
    "q": "\u051a\u051b",
    "s": "\u0405\u0455",
    "t": "\u0422\u0442\u03a4",
    "u": "\u03c5\u057d",
    "v": "\u0474\u0475\u03bd",
    "w": "\u051c\u051d",
    "x": "\u0425\u0445\u03a7\u03c7",
    "y": "\u0423\u0443\u04ae\u04af\u03a5",
    "z": "\u0396",
}
_TO_LATIN = {ord(letter): latin for latin, letters in _DRAWN_LIKE.items() for letter in letters}

# Small capitals and the one-storey a and g, which are Latin already, and which NFKC leaves alone.
_VARIANT_TO_PLAIN = {
    **{ord(unicodedata.lookup(f"LATIN LETTER SMALL CAPITAL {plain}")): plain for plain in "abcdefghijklmnopqrstuvwyz"},
    0x0251: "a",
    0x0261: "g",
}


def normalise(text: str) -> str:
    """Returns the same string for texts that look the same to a reader."""
    # One step can expose work for another (dropping a joiner lets an accent compose), so repeat until none is left.
    while (cleaned := _clean(text)) != text:
        text = cleaned
    return text


def _clean(text: str) -> str:
    text = unicodedata.normalize("NFKC", _RUN_OF_MARKS.sub(_sort_marks, _INVISIBLE.sub("", text)))
    if not text.isascii():
        text = _unmask_latin(text).replace(_BRAILLE_BLANK, " ")
    return " ".join(unicodedata.normalize("NFKC", text.casefold()).split())


def _sort_marks(match: regex.Match[str]) -> str:
    """Sorts a long run of combining marks as NFKC would, because NFKC itself takes quadratic time for it."""
    marks = "".join(unicodedata.normalize("NFKD", mark) for mark in match[0])
    runs = groupby(marks, key=lambda mark: unicodedata.combining(mark) > 0)
    return "".join(mark for _, run in runs for mark in sorted(run, key=unicodedata.combining))


def _unmask_latin(text: str) -> str:
    """Replaces look-alikes in Latin words, and leaves real Russian or Greek alone."""
    text = text.translate(_VARIANT_TO_PLAIN)
    if _is_latin(text) and 2 * len(_LATIN_LETTER.findall(text)) > len(_LETTER.findall(text)):
        # In a text that is mostly Latin, even a word made only of look-alikes is a Latin word.
        return text.translate(_TO_LATIN)
    return _WORD.sub(lambda word: word[0].translate(_TO_LATIN) if _is_latin(word[0]) else word[0], text)


def _is_latin(text: str) -> bool:
    return bool(_LATIN_LETTER.search(text)) and not _OTHER_LETTER.search(text.translate(_TO_LATIN))
