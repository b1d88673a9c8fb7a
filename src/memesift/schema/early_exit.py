"""The results of a version's early exit checks. docs/speed.md describes the method."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

Estimator = Literal["small_picture_no_text_tower", "small_picture", "no_text_tower"]
"""A cheap way to estimate a model's logit: by shrinking the picture, by skipping the text tower, or both."""

Shortcut = Literal["small_picture", "no_text_tower"]
SHORTCUTS: dict[Shortcut, tuple[Estimator, ...]] = {
    "small_picture": ("small_picture_no_text_tower", "small_picture"),
    "no_text_tower": ("no_text_tower",),
}
"""The estimators that a post goes through, in order, before the full model. The fastest shortcut comes first."""

ExitOutcome = Literal["unsampled", "confirmed", "missed"]
"""Whether a post that stopped early was in the sample, and if so, whether the full model allows it or flags it."""


class Exit(BaseModel):
    """Turns an estimator's output into the logit that the full model is expected to give."""

    slope: float
    intercept: float
    margin: float
    """How far the expected logit must be below the review threshold's logit for the post to stop."""


Exits = dict[Estimator, dict[str, Exit]]
"""For each estimator in turn, an exit for each of the parts that a post can have: `picture`, `text` or `both`."""


class EarlyExit(BaseModel):
    """One shortcut's exits, and how its scores compare with the full model's."""

    exits: Exits
    threshold: float
    """The review threshold at which it was checked. A higher threshold makes no more posts stop."""
    n: int
    flagged: int
    """How many of the `n` memes the full model flags."""
    missed: int
    """How many of those stop early, and so are no longer flagged."""
    stopped: int
    auroc_change: float | None
    """None without labelled memes of both classes that the version was not trained on."""
    passed: bool

    def __str__(self) -> str:
        auroc = "" if self.auroc_change is None else f", and AUROC moves by {100 * self.auroc_change:+.2f} points"
        return (
            f"{self.stopped / self.n:.0%} of {self.n} memes stop early; {self.flagged - self.missed} of "
            f"{self.flagged} are still flagged{auroc}. It {'passes' if self.passed else 'fails'}."
        )


EarlyExits = dict[Shortcut, EarlyExit]


def usable_exits(checked: Mapping[Shortcut, EarlyExit], setting: bool | Shortcut) -> EarlyExits:
    """Returns the shortcuts that passed their checks, the fastest first. One that the setting names need not pass."""
    return {
        name: checked[name]
        for name in SHORTCUTS
        if name in checked and (checked[name].passed if setting is True else name == setting)
    }
