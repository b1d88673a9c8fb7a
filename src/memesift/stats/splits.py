"""Assigns people's labels to the training set, the fixed set, or the share that is held back for the gate."""

from collections.abc import Sequence
from dataclasses import replace

from memesift.matching.near_duplicates import group_copies
from memesift.schema.meme import Example, Meme, Split


def arrange(base: Sequence[Example], labels: Sequence[Example], learnt: Sequence[Meme], share: float) -> list[Example]:
    """Gives each example a split. `base` came from files, and `labels` from people, which must be oldest first.

    `learnt` is what the live version trained on. All copies of a picture get one split, which the hash of their first
    label picks, so a meme does not change split as labels arrive. Only a trusted label can add to the fixed set or
    correct it, because that set is the check on all the other labels.
    """
    by_key, in_base = {label.meme.key: label for label in labels}, {example.meme.key for example in base}
    arranged = [_relabelled(example, by_key.get(example.meme.key)) for example in base]
    arranged += [
        replace(label, split="val") for label in labels if label.source == "trusted" and label.meme.key not in in_base
    ]
    new = [label for label in labels if label.source != "trusted" and label.meme.key not in in_base]

    groups = iter(group_copies([*learnt, *(example.meme for example in (*arranged, *new))]).tolist())
    sides: dict[int, Split | None] = {next(groups): "train" for _ in learnt}
    for example, group in zip(arranged, groups, strict=False):
        sides[group] = sides.get(group, "train") if example.split == "train" else None
    for label, group in zip(new, groups, strict=True):
        if side := sides.setdefault(group, "held_back" if is_held_back(label.meme, share) else "train"):
            arranged.append(replace(label, split=side))
    return arranged


def is_held_back(meme: Meme, share: float) -> bool:
    """Returns whether the meme's hash falls in the share of labels that is held back."""
    return int(meme.key[:8], 16) < share * 16**8


def _relabelled(example: Example, label: Example | None) -> Example:
    if label is None or label.violates == example.violates or (example.split == "val" and label.source != "trusted"):
        return example
    return replace(label, split=example.split)
