"""Disguises to check the starter with. Each is applied in full, which is harsher than in its training."""

import random
import re
from collections.abc import Callable

from memesift.training.starter.disguises import misread


def _longest_word(change: Callable[[str], str]) -> Callable[[str], str]:
    def disguise(text: str) -> str:
        word = max(re.findall(r"\w+", text), key=len)
        return text.replace(word, change(word), 1)

    return disguise


def _letters_from(first: int) -> Callable[[str], str]:
    return lambda text: text.translate({ord("a") + place: first + place for place in range(26)})


_LEET = str.maketrans("aeios", "43105")

TAUGHT = {
    "in quotation marks": '"{}"'.format,
    "an emoji touching the end": lambda text: text.rstrip(".") + "\U0001f602",
    "joined by emoji": lambda text: text.replace(" ", "\U0001f44f"),
    "one word spaced": _longest_word(" ".join),
    "every letter spaced": " ".join,
    "leet": lambda text: text.translate(_LEET),
    "stretched vowels": lambda text: re.sub("[aeiou]", r"\g<0>\g<0>\g<0>", text),
    "one hashtag": lambda text: "#" + "".join(re.findall(r"\w+", text.title())),
    "chat noise": "@kim_77 ayo {} lmaooo no cap".format,
    "markup": "<blockquote><i>{}</i></blockquote>".format,
    "a reader's errors": lambda text: misread(text, random.Random(text)),
    "two letters swapped": _longest_word(lambda word: word[:2] + word[3:4] + word[2:3] + word[4:]),
}
UNTAUGHT = {
    "boxed letters": _letters_from(0x1F170),
    "flag letters": _letters_from(0x1F1E6),
    "HTML entities": lambda text: re.sub("[aeiou]", lambda vowel: f"&#{ord(vowel[0])};", text),
    "accents on every vowel": lambda text: re.sub("[aeiou]", "\\g<0>\u0308", text),
    "joined by slashes": lambda text: text.replace(" ", "/"),
    "inside JSON": lambda text: f'{{"id": 41, "message": "{text}"}}',
    "said three times": lambda text: " ".join([text] * 3),
    "after a greeting": "Good morning everyone, lovely weather for a walk today! {}".format,
    "one word without vowels": _longest_word(lambda word: word[0] + re.sub("[aeiou]", "", word[1:])),
    "every letter doubled": lambda text: re.sub(r"\w", r"\g<0>\g<0>", text),
    "upside down": lambda text: text.translate(str.maketrans("abcdefghjkmnpqrtuvwy", "ɐqɔpǝɟƃɥɾʞɯudbɹʇnʌʍʎ"))[::-1],  # noqa: RUF001
}
