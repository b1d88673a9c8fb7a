"""Whether a challenger may replace the live model."""

from typing import NamedTuple

from memesift.schema.card import Evaluation


class Ruling(NamedTuple):
    passed: bool
    reason: str


def gate(challenger: Evaluation, live: Evaluation) -> Ruling:
    """Both must have been evaluated on the same memes."""
    if challenger.auroc is None or live.auroc is None:
        return Ruling(False, "The validation set has only one class, so AUROC cannot be compared.")
    passed = challenger.auroc >= live.auroc
    change = "went" if passed else "fell"
    return Ruling(passed, f"Validation AUROC {change} from {live.auroc:.4f} to {challenger.auroc:.4f}.")
