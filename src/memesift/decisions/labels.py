"""How people's labels join the data that a version was trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memesift.decisions.copies import are_copies, group_copies, hold_out
from memesift.schema.meme import Example

LEAST_OF_A_CLASS = 20
"""Labels that a home with no validation set needs, to make one of a part of them."""
_VALIDATION_SHARE = 0.25


def with_labels(known: Sequence[Example], labels: Sequence[Example], seed: int) -> list[Example]:
    """A person's label outranks any other on the same meme. No copy of a meme that judges the model is trained on."""
    by_key = {label.meme.key: label for label in labels}
    merged = [_relabelled(example, by_key.get(example.meme.key)) for example in known]
    seen = {example.meme.key for example in known}
    new = [label for label in labels if label.meme.key not in seen]
    if judging := [example.meme for example in known if example.split != "train"]:
        leaks = are_copies([label.meme for label in new], of=judging)
        return merged + [label for label, leak in zip(new, leaks, strict=True) if not leak]
    return merged + _with_validation(new, seed)


def _relabelled(example: Example, label: Example | None) -> Example:
    if label is None or (label.hateful == example.hateful and not example.is_pseudo):
        return example
    return replace(label, split=example.split)


def _with_validation(labels: Sequence[Example], seed: int) -> list[Example]:
    hateful, groups = np.array([label.hateful for label in labels], bool), group_copies([each.meme for each in labels])
    enough = min(len(set(groups[hateful])), len(set(groups[~hateful]))) >= LEAST_OF_A_CLASS
    if not enough or (held := hold_out(hateful, groups, _VALIDATION_SHARE, seed)) is None:
        return list(labels)
    return [replace(label, split="val") if out else label for label, out in zip(labels, held, strict=True)]
