"""Decides whether a meme is an altered copy of another: certainly, likely, or not at all.

These rules are looser than those of `label_rules`. They may spread a block or a review, and never an "allow".
"""

from itertools import product, starmap
from typing import Literal, NamedTuple

from memesift.matching.alignment import Alignment, align, detail, may_be_mirrored
from memesift.matching.signatures import BLANK, Signature
from memesift.matching.words import keeps_symbols, overlap, same_words, skeleton
from memesift.schema.meme import Meme

Match = Literal["certain", "likely"]

# Similarities of two pictures, from `alignment`.
_CERTAIN_WITH_WORDS, _LIKELY_WITH_WORDS = 0.8, 0.45
_CERTAIN_ALONE, _LIKELY_ALONE = 0.85, 0.75
_CERTAIN_IF_GENERIC, _LIKELY_IF_GENERIC = 0.96, 0.88
_LIKELY_MIRRORED, _DIFFERENT = 0.7, 0.6

_MOSTLY_FLAT, _A_PAGE, _A_PAGE_WITH_PANELS = 0.5, 0.55, 0.35  # the share of a picture that is one shade
_LITTLE_DETAIL = 20  # frequencies. A photo has about 60
_MOSTLY_KEPT = 0.6  # of the area. A smaller part may lack what the decision was about

_MISTYPED, _MISREAD, _HALF_READ = 0.1, 0.2, 0.4  # the share of the shorter text that a copy may get wrong
_FAIR_PART = 0.4  # of the longer text
_FAIR_PART_OF_A_TEXT_POST = 0.7
_A_PHRASE = 12  # letters
_A_FEW_WORDS = 20  # letters
_SCRAP = 3  # letters
_SHARED_BY_CHANCE = 0.5  # of the shorter text


class _Likeness(NamedTuple):
    whole: float
    """The similarity of most of the first picture to the second, or to the picture inside the second."""
    part: float
    """The highest similarity of any of their sketches."""
    mirrored: bool
    frames_only: bool
    """Whether both have a picture inside a frame, and those pictures differ."""
    may_be_the_frame: bool
    """Whether a picture was found inside only one of them, and they are most alike with that one's frame."""
    flatness: float
    detail: float


class _Text(NamedTuple):
    words: str
    errors: float = _MISTYPED

    @property
    def is_read(self) -> bool:
        return self.errors > _MISTYPED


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


def has_few_words(meme: Meme) -> bool:
    """Returns whether a meme has too few words for them to be relied on to find its copies, or its original."""
    return len(skeleton(meme.text)) <= _A_FEW_WORDS


def _match_picture_and_words(labelled: Meme, other: Meme, ours: Signature, theirs: Signature) -> Match | None:
    known, seen = _texts_in_picture(labelled), _texts_in_picture(other)
    by_text = [[_match_texts(one, text, _FAIR_PART) for one in known] for text in seen]
    matches = [set(each) - {None} for each in by_text]
    if labelled.sent_text:  # the label may be about that text, whatever was read in the picture
        matches.append({each[0] for each in by_text} - {None})
    if matches[-1] if labelled.sent_text else any(matches):
        likeness = _likeness(ours, theirs)
        same = all("certain" in each for each in matches) and _all_was_seen(labelled, other)
        if same and likeness.whole >= (_CERTAIN_IF_GENERIC if likeness.frames_only else _CERTAIN_WITH_WORDS):
            return "certain"
        # A page of text is its words, however they are laid out.
        return "likely" if likeness.part >= _LIKELY_WITH_WORDS or likeness.flatness >= _MOSTLY_FLAT else None
    if not (known or seen) and labelled.reading and other.reading and _all_was_seen(labelled, other):
        return _match_alone(_likeness(ours, theirs))
    if labelled.sent_text and other.sent_text:
        return None
    common = overlap(labelled.text, other.text)
    # A blur or a crop may leave the reader few of the words, or none. A frame may add many to a few.
    strays = _SCRAP if other.reading and other.reading.unreadable else min(_SCRAP, common.shared)
    lost_words = has_few_words(other) and common.second - common.shared <= strays
    gained_words = has_few_words(labelled) and skeleton(labelled.text) in skeleton(other.text)
    if lost_words or gained_words:
        return "likely" if _match_alone(_likeness(ours, theirs)) else None
    # The reader makes nonsense of mirrored words, so they are no sign of another caption.
    is_nonsense = common.shared <= _SHARED_BY_CHANCE * min(common.first, common.second)
    may_be = is_nonsense and any(starmap(may_be_mirrored, product(ours.sketches, theirs.sketches)))
    return "likely" if may_be and _likeness(ours, theirs).mirrored else None


def _limited_by_caption(match: Match | None, labelled: Meme, other: Meme) -> Match | None:
    """A label may be about the post's own words. So the same meme without them is no match."""
    if not (match and labelled.caption):
        return match
    caption = _Text(labelled.caption)
    posted = [_Text(other.caption), *_texts_in_picture(other)]
    matches = {_match_texts(caption, text, _FAIR_PART_OF_A_TEXT_POST) for text in posted}
    return match if "certain" in matches else "likely" if "likely" in matches else None


def _match_texts(known: _Text, seen: _Text, fair_part: float) -> Match | None:
    shorter, longer = sorted((len(skeleton(known.words)), len(skeleton(seen.words))))
    if not shorter:
        return "certain" if known.words == seen.words != "" else None
    if same_words(known.words, seen.words):
        return "certain" if known.is_read or keeps_symbols(known.words, seen.words) else "likely"
    is_read = known.is_read or seen.is_read
    most_missing = min(1 + max(known.errors, seen.errors) * shorter, _HALF_READ * shorter)
    if shorter - (common := overlap(known.words, seen.words, most_missing)).shared > most_missing:
        return None
    # A screenshot's frame may add any amount of text.
    return "likely" if common.shared >= fair_part * longer or (is_read and common.shared >= _A_PHRASE) else None


def _match_alone(likeness: _Likeness) -> Match | None:
    if likeness.frames_only or likeness.flatness >= BLANK:
        return None
    # Pages with one layout are alike whatever is on them, and so are many simple shapes and blurs.
    is_a_page = likeness.flatness >= (_A_PAGE_WITH_PANELS if likeness.may_be_the_frame else _A_PAGE)
    is_generic = is_a_page or likeness.detail < _LITTLE_DETAIL
    certain, likely = (_CERTAIN_IF_GENERIC, _LIKELY_IF_GENERIC) if is_generic else (_CERTAIN_ALONE, _LIKELY_ALONE)
    return "certain" if likeness.whole >= certain else "likely" if likeness.part >= likely else None


def _likeness(ours: Signature, theirs: Signature) -> _Likeness:
    found: dict[tuple[int, int], Alignment] = {}
    pairs = product(range(len(ours.sketches)), range(len(theirs.sketches)))
    for one, other in sorted(pairs, key=lambda pair: pair[0] != pair[1]):
        # A whole is compared with an inside only if like does not already match like.
        if one == other or min(each.similarity for each in found.values()) < _CERTAIN_ALONE:
            found[one, other] = align(ours.sketches[one], theirs.sketches[other])
    _, *with_an_inside = every = list(found.values())
    best = max(found, key=found.__getitem__)
    wholes = [each for (one, _), each in found.items() if one == 0 and each.kept >= _MOSTLY_KEPT]
    return _Likeness(
        whole=max((each.similarity for each in wholes), default=0),
        part=found[best].similarity,
        mirrored=any(each.mirrored and each.similarity >= _LIKELY_MIRRORED for each in every),
        frames_only=(1, 1) in found and all(each.similarity < _DIFFERENT for each in with_an_inside),
        may_be_the_frame=len(ours.sketches) != len(theirs.sketches) and best == (0, 0),
        flatness=min(ours.flatness, theirs.flatness),
        detail=min(detail(ours.sketches[best[0]]), detail(theirs.sketches[best[1]])),
    )


def _all_was_seen(labelled: Meme, other: Meme) -> bool:
    """Returns False if either meme may hold words or frames that the comparison knows nothing of."""
    assert labelled.picture
    assert other.picture
    if any(meme.reading and meme.reading.unreadable for meme in (labelled, other)):
        return False
    # A signature does not show every frame. Words that were read come from every frame.
    all_read = bool(labelled.reading and labelled.reading.lines and other.reading)
    return labelled.picture.view_count == 1 or (all_read and other.picture.view_count >= labelled.picture.view_count)


def _texts_in_picture(meme: Meme) -> list[_Text]:
    read = " ".join(meme.reading.lines) if meme.reading else ""
    errors = _HALF_READ if meme.reading and meme.reading.unreadable else _MISREAD
    return [text for text in (_Text(meme.sent_text), _Text(read, errors)) if text.words]


def _typed(meme: Meme) -> _Text:
    return _Text(" ".join(meme.typed))
