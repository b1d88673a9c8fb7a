"""Cleans a normalised text further for a model. Each archive names the version of the cleaning that it uses.

It undoes only what has one possible reading. It plays no part in deciding whether two posts are the same.
"""

import html
import re
import string
from collections.abc import Callable

from memesift.inputs.text import normalise

_ENTITY = re.compile(r"&#?\w{1,32};")
_WHITE_ON_BLACK_A = (0x1F150, 0x1F170)  # the first of the circled letters and of the squared, which NFKC leaves alone
_LINES_THROUGH_LETTERS = (0x0305, *range(0x0332, 0x0339))  # overlines, underlines and strikethroughs
_UNSTYLED: dict[int, str | None] = {
    **{start + place: letter for start in _WHITE_ON_BLACK_A for place, letter in enumerate(string.ascii_lowercase)},
    **dict.fromkeys(_LINES_THROUGH_LETTERS),
}


def _decode_html_entities(text: str) -> str:
    """Decodes only entities that end in a semicolon: "this&nothing" is not meant to hold `&not`."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _unstyle_letters(text: str) -> str:
    return text.translate(_UNSTYLED)


STEPS: dict[int, tuple[Callable[[str], str], ...]] = {
    1: (),
    2: (_decode_html_entities, _unstyle_letters, normalise),
}
"""The steps of each preprocessing version. Trained models depend on these, so a change needs a new version."""


def preprocess(text: str, version: int) -> str:
    """Returns the text as it is if nothing would be left of it."""
    cleaned = text
    for step in STEPS[version]:
        cleaned = step(cleaned)
    return cleaned or text
