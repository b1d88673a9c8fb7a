"""Decides whether a meme is an altered copy of another: certainly, likely, or not at all.

These rules are looser than those of `label_rules`. They may spread a block or a review, and never an "allow".
"""

from typing import Literal, NamedTuple

from memesift.matching.alignment import align
from memesift.matching.signatures import Signature
from memesift.matching.words import keeps_symbols, overlap, same_words
from memesift.schema.meme import Meme

Match = Literal["certain", "likely"]

# Similarities of two pictures, from `alignment`.
_CERTAIN_WITH_WORDS, _LIKELY_WITH_WORDS = 0.8, 0.5
_CERTAIN_ALONE, _LIKELY_ALONE = 0.88, 0.72
_MOSTLY_KEPT = 0.6  # of the area. A smaller part may lack what the decision was about

_MISTYPED, _MISREAD = 0.1, 0.2  # the share of the shorter text's letters that a copy may get wrong
_FAIR_PART = 0.4  # of the longer text
_FAIR_PART_OF_A_TEXT_POST = 0.7
_A_PHRASE = 12  # letters


class _Likeness(NamedTuple):
    whole: float
    """The similarity of most of the first picture to the second, or to the picture inside the second."""
    part: float
    """The highest similarity of any of their sketches."""
    mirrored: bool


class _Text(NamedTuple):
    words: str
    is_read: bool


def match_copy(labelled: Meme, other: Meme) -> Match | None:
    """Returns how surely `other` is a copy of `labelled`, by picture and words. It needs no pixels."""
    if labelled.picture is None and other.picture is None:
        return _match_texts(_typed(labelled), _typed(other), _FAIR_PART_OF_A_TEXT_POST)
    ours, theirs = signature_of(labelled), signature_of(other)
    if not (ours and theirs):
        return None
    return _limited_by_caption(_match_picture_and_words(labelled, other, ours, theirs), labelled, other)


def match_picture(known: bytes | None, other: bytes | None) -> Match | None:
    """Returns how surely the second signature is that of a copy of the first one's picture, whatever the words."""
    ours, theirs = Signature.from_bytes(known), Signature.from_bytes(other)
    return _match_alone(_likeness(ours, theirs)) if ours and theirs else None


def signature_of(meme: Meme) -> Signature | None:
    return Signature.from_bytes(meme.picture.signature) if meme.picture else None


def words_of_copies(meme: Meme) -> list[str]:
    """Returns the texts, at least one of which a copy that matches by its words must resemble."""
    return [text.words for text in (_texts_in_picture(meme) if meme.picture else [_typed(meme)]) if text.words]


def _match_picture_and_words(labelled: Meme, other: Meme, ours: Signature, theirs: Signature) -> Match | None:
    known, seen = _texts_in_picture(labelled), _texts_in_picture(other)
    matches = [{_match_texts(one, text, _FAIR_PART) for one in known} - {None} for text in seen]
    likeness = _likeness(ours, theirs)
    if any(matches):
        same = all("certain" in each for each in matches) and _all_was_seen(labelled, other)
        if same and likeness.whole >= _CERTAIN_WITH_WORDS:
            return "certain"
        return "likely" if likeness.part >= _LIKELY_WITH_WORDS or (ours.plain and theirs.plain) else None
    by_picture = _match_alone(likeness)
    if not known and not seen and labelled.reading and other.reading and _all_was_seen(labelled, other):
        return by_picture
    # The reader makes nonsense of mirrored words, so they are no sign of another caption.
    garbled = likeness.mirrored and not (labelled.sent_text and other.sent_text)
    return "likely" if by_picture and (garbled or not (known and seen)) else None


def _limited_by_caption(match: Match | None, labelled: Meme, other: Meme) -> Match | None:
    """A label may be about the post's own words. So a copy without them is never certain."""
    if not (match and labelled.caption):
        return match
    caption = _Text(labelled.caption, is_read=False)
    posted = [_Text(other.caption, is_read=False), *_texts_in_picture(other)]
    matches = {_match_texts(caption, text, _FAIR_PART_OF_A_TEXT_POST) for text in posted}
    if "certain" in matches:
        return match
    return "likely" if "likely" in matches or _texts_in_picture(labelled) else None


def _match_texts(known: _Text, seen: _Text, fair_part: float) -> Match | None:
    common = overlap(known.words, seen.words)
    shorter, longer = sorted((common.first, common.second))
    if not shorter:
        return "certain" if known.words == seen.words != "" else None
    if same_words(known.words, seen.words):
        return "certain" if known.is_read or keeps_symbols(known.words, seen.words) else "likely"
    is_read = known.is_read or seen.is_read
    if shorter - common.shared > min(1 + (_MISREAD if is_read else _MISTYPED) * shorter, shorter / 3):
        return None
    # A screenshot's frame may add any amount of text.
    return "likely" if common.shared >= fair_part * longer or (is_read and common.shared >= _A_PHRASE) else None


def _match_alone(likeness: _Likeness) -> Match | None:
    return "certain" if likeness.whole >= _CERTAIN_ALONE else "likely" if likeness.part >= _LIKELY_ALONE else None


def _likeness(ours: Signature, theirs: Signature) -> _Likeness:
    found = [[align(one, other) for other in theirs.sketches] for one in ours.sketches]
    best = max(each for row in found for each in row)
    whole = max((each.similarity for each in found[0] if each.kept >= _MOSTLY_KEPT), default=0)
    return _Likeness(whole, best.similarity, best.mirrored)


def _all_was_seen(labelled: Meme, other: Meme) -> bool:
    """Returns False if either meme may hold words or frames that the comparison knows nothing of."""
    assert labelled.picture
    assert other.picture
    if any(meme.reading and meme.reading.unreadable for meme in (labelled, other)):
        return False
    # A signature shows only the first frame. Words that were read come from every frame.
    all_read = bool(labelled.reading and labelled.reading.lines and other.reading)
    return labelled.picture.view_count == 1 or (all_read and other.picture.view_count >= labelled.picture.view_count)


def _texts_in_picture(meme: Meme) -> list[_Text]:
    read = " ".join(meme.reading.lines) if meme.reading else ""
    return [text for text in (_Text(meme.sent_text, is_read=False), _Text(read, is_read=True)) if text.words]


def _typed(meme: Meme) -> _Text:
    return _Text(" ".join(meme.typed), is_read=False)
