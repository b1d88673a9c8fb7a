"""Finds the typical member of a cluster of copies, and the members that may say something else."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memesift.matching.copy_rules import Match, match_copy
from memesift.matching.label_rules import covers
from memesift.matching.noise import without_padding, without_typos
from memesift.matching.rewording import Comparison, is_unreadable, own_caption, words_in
from memesift.schema.meme import Meme, PictureText, letters


class Closeness(NamedTuple):
    """How a member compares with the typical one."""

    match: Match | None
    is_outlier: bool
    is_same: bool

    def shares(self, violates: bool) -> bool:
        """Returns whether the typical member's label suits this one. A frame or a slip can hide a threat."""
        return not self.is_outlier if violates else self.is_same


def closeness_to_typical(members: Sequence[Meme], weights: Sequence[int]) -> list[Closeness]:
    """Compares each member with the one whose words are nearest to those of most posts. `weights` count the posts."""
    if not members:
        return []
    cleaned = _cleaned(members)
    return _closeness_to(_typical(cleaned, weights), members, cleaned)


def closeness_to(seen: Meme, members: Sequence[Meme]) -> list[Closeness]:
    """Compares each member with the meme that a person has seen, however unusual that is."""
    everyone = [seen, *members]
    return _closeness_to(0, everyone, _cleaned(everyone))[1:]


def _closeness_to(at: int, members: Sequence[Meme], cleaned: Sequence[Meme]) -> list[Closeness]:
    typical, found = members[at], []
    for meme, plain in zip(members, cleaned, strict=True):
        if covers(typical, meme):
            found.append(Closeness("certain", is_outlier=False, is_same=True))
            continue
        match = match_copy(cleaned[at], plain)
        is_same = match == "certain" and Comparison(typical, meme).has_same_words
        is_explained = is_same or (match is not None and Comparison(cleaned[at], plain).says_the_same)
        found.append(Closeness(match, not is_explained, is_same))
    return found


def _typical(members: Sequence[Meme], weights: Sequence[int]) -> int:
    """Returns the position of the typical member. If most are screenshots, it is a meme that has no frame."""
    voters = [at for at, meme in enumerate(members) if weights[at] and not is_unreadable(meme)]
    voters = voters or [at for at, weight in enumerate(weights) if weight] or [0]
    words = {at: {*words_in(members[at].text), ("caption", letters(own_caption(members[at])))} for at in voters}
    total, votes, wordings = sum(weights[at] for at in voters), Counter[object](), Counter[str]()
    for at in voters:
        votes.update(dict.fromkeys(words[at], weights[at]))
        wordings[letters(members[at].text)] += weights[at]

    def agreement(at: int) -> tuple[int, int, bool]:
        meme = members[at]
        return sum(2 * votes[word] - total for word in words[at]), wordings[letters(meme.text)], not meme.caption

    best = max(voters, key=agreement)
    shorter = (at for at in voters if words[at] < words[best])
    unframed = [at for at in shorter if Comparison(members[at], members[best]).says_the_same]
    return max(unframed, key=agreement, default=best)


def _cleaned(members: Sequence[Meme]) -> list[Meme]:
    """Returns the members without the noise that sets each apart."""
    sent, captions = (without_padding([getattr(meme, name) for meme in members]) for name in ("sent_text", "caption"))
    texts = [meme.text if meme.text_is_read else text for meme, text in zip(members, sent, strict=True)]
    texts = without_typos(texts, is_read=all(meme.text_is_read for meme in members))
    return [
        replace(meme, text=text, caption=caption, reading=_reading_as(text, meme))
        for meme, text, caption in zip(members, texts, captions, strict=True)
    ]


def _reading_as(text: str, meme: Meme) -> PictureText | None:
    return replace(meme.reading, lines=(text,)) if meme.reading and meme.text_is_read and text else meme.reading
