"""Names a meme's language, and says whether a model can judge all of it."""

from collections.abc import Collection
from typing import NamedTuple

from memesift.inputs.language import identify_language
from memesift.schema.meme import Meme


class Coverage(NamedTuple):
    language: str | None
    """The language that is not supported if there is one, as that is the one that a moderator must know."""
    unsupported_language: bool
    unreadable_text: bool
    frames_skipped: bool

    @property
    def can_be_judged(self) -> bool:
        return not (self.unsupported_language or self.unreadable_text or self.frames_skipped)


def coverage(meme: Meme, supported: Collection[str] | None) -> Coverage:
    """`supported` holds the model's languages. With None, every language is taken to be supported."""
    texts = dict.fromkeys([meme.text, *(meme.reading.lines if meme.reading else ()), meme.caption])
    found = [language for language in map(identify_language, filter(None, texts)) if language.code]
    certain = [language.code for language in found if language.certain]
    unsupported = [code for code in certain if supported is not None and code not in supported]
    named = [*unsupported, *certain, *(language.code for language in found), None]
    unreadable, skipped = meme.reading and meme.reading.unreadable, meme.picture and meme.picture.partly_scored
    return Coverage(named[0], bool(unsupported), bool(unreadable), bool(skipped))
