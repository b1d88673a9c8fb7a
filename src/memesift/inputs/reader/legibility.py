"""Decides which lines were read, and whether a picture has prominent writing that was not."""

from collections.abc import Sequence

import regex

from memesift.inputs.language import Language, identify_language
from memesift.inputs.reader.lines import Box, Line

_CONFIDENT = 0.75
_CONFIDENT_OF_FEW = 0.9  # Many shapes in a photo look a little like one or two characters.
_MIN_DENSITY = 0.7  # This counts characters for each height of the line's length. Chinese has 1.3 and English 2.2.
_MIN_ASPECT = 2.5
_PROMINENT_IN_PICTURE = 0.01
_PROMINENT_IN_WRITING = 1 / 3

# The recogniser knows only part of the Greek and Vietnamese alphabets, and drops or swaps their other letters.
_GREEK_WORD = regex.compile(r"\p{Greek}\S*\p{Greek}")
_VIETNAMESE = Language("vi", certain=True)
# It reads Cyrillic capitals as the Latin ones that they resemble. Real Latin text soon needs another letter.
_CYRILLIC_READ_AS_LATIN = regex.compile(r"(?:[ABCEHKMOPTXY][\W\d]*+){14,}")


def is_shaped_like_writing(box: Box) -> bool:
    """Returns False for a nearly square box, as the detector also finds round things such as coins and eyes."""
    return box.aspect >= _MIN_ASPECT


def is_trusted(line: Line) -> bool:
    return line.confidence >= (_CONFIDENT if line.characters > 2 else _CONFIDENT_OF_FEW)


def is_fully_read(line: Line) -> bool:
    """Returns False also for a line with too few letters for its length, as unknown letters are skipped."""
    dense = line.characters >= _MIN_DENSITY * line.box.aspect
    return is_trusted(line) and dense and not _GREEK_WORD.search(line.text)


def is_unreadable(lines: Sequence[Line], text: str, picture_area: float) -> bool:
    """Returns whether prominent writing was missed. `lines` has every line tried, and `text` the trusted ones."""
    read = sum(line.box.area for line in lines if is_fully_read(line))
    unread = sum(line.box.area for line in lines if not is_fully_read(line) and is_shaped_like_writing(line.box))
    if unread >= max(_PROMINENT_IN_PICTURE * picture_area, _PROMINENT_IN_WRITING * (read + unread)):
        return True
    looks_cyrillic = _CYRILLIC_READ_AS_LATIN.fullmatch(text) is not None and len(set(text)) > 6  # not "HAHAHA"
    return looks_cyrillic or (not text.isascii() and identify_language(text.casefold()) == _VIETNAMESE)
