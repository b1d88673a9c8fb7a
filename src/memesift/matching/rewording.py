"""Decides whether a copy of a meme still says what the meme says.

A difference counts as a change of meaning unless copying explains it: a slip, a crop, a screenshot's frame or a mirror.
The last three must show in the picture, because the words alone cannot tell them from an edit.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from itertools import product, starmap
from typing import NamedTuple

import regex

from memesift.matching.alignment import Alignment, align
from memesift.matching.copy_rules import match_picture, signature_of
from memesift.matching.slips import is_cut, is_negation, is_slip
from memesift.matching.words import keeps_symbols, same_words
from memesift.schema.meme import Meme, letters

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+")
_WATERMARK = regex.compile(r"(?<!\S)@\w+|\b[a-z]++\.(?:com|net|org)\b")
_MOST_WORDS, _LONGEST_WORD = 300, 60  # Comparing takes quadratic time
_UNCROPPED = 0.99  # of the area
_CUT_OFF = 0.25  # the share of the letters that a crop may take
_SHORT_WORD = 3  # letters. A crop may take such a word whole


class _Texts(NamedTuple):
    """The words of two memes from one source."""

    known: str
    other: str
    is_read: bool = False


@dataclass
class Comparison:
    """Compares the words of `other` with those of `known`, of which it must already be known to be a copy."""

    known: Meme
    other: Meme

    @property
    def has_same_words(self) -> bool:
        """Whether they have the same letters, symbols and caption."""
        return all(
            same_words(ours, theirs) and keeps_symbols(theirs, ours) and (is_read or keeps_symbols(ours, theirs))
            for ours, theirs, is_read in (self._captions, *self._in_the_picture)
        )

    @property
    def says_the_same(self) -> bool:
        return self._is_explained(self._captions) and self.picture_says_the_same

    @property
    def picture_says_the_same(self) -> bool:
        """It is False if the words in either picture were neither sent nor read."""
        if any(meme.picture and not (meme.text or meme.reading) for meme in (self.known, self.other)):
            return False
        return all(self._is_explained(each) or self._is_mirror_writing(each) for each in self._in_the_picture)

    @property
    def _captions(self) -> _Texts:
        return _Texts(own_caption(self.known), own_caption(self.other))

    @property
    def _in_the_picture(self) -> Iterator[_Texts]:
        """Sent words and read words must both agree, so that neither excuses the other."""
        both = self.known, self.other
        if self.known.sent_text or self.other.sent_text:
            yield _Texts(self.known.text, self.other.text, any(meme.text_is_read for meme in both))
        if self.known.reading or self.other.reading:
            ours, theirs = (" ".join(meme.reading.lines) if meme.reading else meme.text for meme in both)
            yield _Texts(_WATERMARK.sub("", ours), _WATERMARK.sub("", theirs), is_read=True)

    @cached_property
    def _alignment(self) -> Alignment | None:
        ours, theirs = signature_of(self.known), signature_of(self.other)
        return max(starmap(align, product(ours.sketches[:1], theirs.sketches))) if ours and theirs else None

    def _is_cropped(self) -> bool:
        return self._alignment is not None and self._alignment.kept < _UNCROPPED

    def _is_frame(self, words: list[str]) -> bool:
        """Returns whether words come from around a picture, and include a time or a count, as an app's do."""
        signature = signature_of(self.other)
        return bool(signature and len(signature.sketches) > 1) and any(map(str.isdigit, "".join(words)))

    def _is_mirror_writing(self, texts: _Texts) -> bool:
        ours, theirs = self.known.picture, self.other.picture
        if not (texts.is_read and ours and theirs and self.other.reading):
            return False
        known, read = words_in(texts.known)[:_MOST_WORDS], words_in(texts.other)[:_MOST_WORDS]
        if _negations(read) - _negations(known) or not (self.other.reading.unreadable or _reads_backwards(known, read)):
            return False
        is_mirrored = self._alignment is not None and self._alignment.mirrored
        return is_mirrored and match_picture(ours.signature, theirs.signature) == "certain"

    def _is_explained(self, texts: _Texts) -> bool:
        if not (keeps_symbols(texts.known, texts.other) or (texts.is_read and keeps_symbols("", texts.other))):
            return False
        if same_words(texts.known, texts.other):
            return True
        ours, theirs = words_in(texts.known), words_in(texts.other)
        if max(len(ours), len(theirs)) > _MOST_WORDS:
            return False
        around, cut_off = list[str](), 0
        for _, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
            before, after = ours[start:end], theirs[other_start:other_end]
            if same_words("".join(before), "".join(after)):
                continue
            if _negations(before) != _negations(after):
                return False
            lost, gained, cut = _unpaired(before, after, texts.is_read)
            if gained and (lost or not (start == 0 or end == len(ours))):
                return False
            if not all(len(word) <= _SHORT_WORD and word.isascii() for word in lost):
                return False
            around, cut_off = around + gained, cut_off + cut + sum(map(len, lost))
        if not texts.is_read:
            return not (around or cut_off)
        is_crop = not cut_off or (cut_off <= _CUT_OFF * len("".join(ours)) and self._is_cropped())
        return is_crop and (not around or self._is_frame(around))


def words_in(text: str) -> list[str]:
    """Returns a text's words, without punctuation. Each character is a word in a script that has no spaces."""
    return list(filter(None, map(letters, _WORD.findall(text))))


def own_caption(meme: Meme) -> str:
    """Returns a meme's caption, unless that only repeats the words in its picture."""
    return "" if letters(meme.text) and letters(meme.caption) == letters(meme.text) else meme.caption


def is_unreadable(meme: Meme) -> bool:
    """Returns whether a picture has words that are not known."""
    return bool(meme.reading and meme.reading.unreadable and not meme.sent_text)


def _reads_backwards(known: list[str], read: list[str]) -> bool:
    """Returns whether most of the longer words that were read resemble known words when they are reversed."""
    longer = [word[:_LONGEST_WORD] for word in read if len(word) > _SHORT_WORD]
    backwards = [word for word in longer if word not in known and get_close_matches(word[::-1], known, 1, 0.5)]
    return 2 * len(backwards) > len(longer)


def _negations(words: list[str]) -> Counter[str]:
    return Counter(filter(is_negation, words))


def _unpaired(before: list[str], after: list[str], is_read: bool) -> tuple[list[str], list[str], int]:
    """Pairs words in order. Returns those that were lost, those that were gained, and how many letters were cut off."""

    def slipped(word: str, other: str) -> bool:
        return max(len(word), len(other)) <= _LONGEST_WORD and is_slip(word, other, is_read=is_read)

    if is_read and after and len(before) > len(after) and slipped("".join(before), "".join(after)):
        return [], [], 0  # the reader has also lost a space
    lost, gained, cut, rest = list[str](), list[str](), 0, before
    for other in after:
        at = next((at for at, word in enumerate(rest) if slipped(word, other) or is_cut(word, other)), None)
        if at is None:
            gained.append(other)
            continue
        cut += 0 if slipped(rest[at], other) else len(rest[at]) - len(other)
        lost, rest = lost + rest[:at], rest[at + 1 :]
    return lost + rest, gained, cut
