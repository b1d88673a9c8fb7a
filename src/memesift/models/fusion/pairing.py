"""The unit that is scored. Of a meme's pairings, the worst counts."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from memesift.models.cache import Features
from memesift.models.similarity import unit as unit

Parts = Literal["picture", "text", "both"]
PARTS: tuple[Parts, ...] = ("picture", "text", "both")


class Pairing(NamedTuple):
    """One view of a meme's picture with one window of its text. What the meme lacks is None."""

    picture: Features | None
    text: Features | None
    hate: Features | None
    """The window, as the starter's text encoder reads it: a logit, then a vector. Also None without the starter."""

    @property
    def parts(self) -> Parts:
        return "text" if self.picture is None else "picture" if self.text is None else "both"

    def only(self, parts: Parts) -> "Pairing":
        """With the other modality dropped."""
        if parts == "picture":
            return Pairing(self.picture, None, None)
        return self._replace(picture=None) if parts == "text" else self


def having(parts: Parts, pairings: Sequence[Pairing]) -> list[int]:
    return [row for row, pairing in enumerate(pairings) if pairing.parts in (parts, "both")]
