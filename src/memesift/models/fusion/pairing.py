"""The fusion model scores pairings, and a meme gets the highest logit of its pairings."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from memesift.models.cache import Features

Parts = Literal["picture", "text", "both"]
PARTS: tuple[Parts, ...] = ("picture", "text", "both")


class Pairing(NamedTuple):
    """The features of one view of a meme's picture and one window of its text. A part that the meme lacks is None."""

    picture: Features | None
    text: Features | None
    hate: Features | None
    """The starter's text encoder's output for the window: a logit, then a vector. It is None without the starter."""

    @property
    def parts(self) -> Parts:
        return "text" if self.picture is None else "picture" if self.text is None else "both"

    def only(self, parts: Parts) -> "Pairing":
        """Returns the pairing with only these parts."""
        if parts == "picture":
            return Pairing(self.picture, None, None)
        return self._replace(picture=None) if parts == "text" else self


def having(parts: Parts, pairings: Sequence[Pairing]) -> list[int]:
    return [row for row, pairing in enumerate(pairings) if pairing.parts in (parts, "both")]
