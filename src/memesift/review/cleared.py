"""The wordings in a cluster of copies that people have found not to violate a policy."""

from collections import defaultdict
from collections.abc import Iterable

from memesift.matching.label_rules import covers
from memesift.matching.rewording import Comparison
from memesift.schema.meme import Meme
from memesift_client.replies import Label

_MOST_WORDINGS = 5  # under each policy, as each post is compared with each of them


class Cleared:
    def __init__(self, labelled: Iterable[tuple[Meme, Label]]) -> None:
        self._memes = defaultdict[str, list[Meme]](list)
        for meme, label in labelled:
            is_cleared, known = label.scope == "meme" and not label.violates, self._memes[label.policy]
            if is_cleared and len(known) < _MOST_WORDINGS and not self.has(label.policy, meme):
                known.append(meme)

    def has(self, policy: str, meme: Meme, *, is_flagged: bool = False) -> bool:
        return any(is_cleared_with(known, meme, is_flagged) for known in self._memes[policy])


def is_cleared_with(cleared: Meme, copy: Meme, is_flagged: bool) -> bool:
    """Returns whether a copy is no news to the person who cleared a meme. That does not allow it.

    People give a popular meme captions of their own, so a caption is news only if the post is flagged.
    """
    words = Comparison(cleared, copy)
    return covers(cleared, copy) or (
        words.says_the_same if is_flagged or not copy.picture else words.picture_says_the_same
    )
