"""How people's labels join the data that a version was trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memesift.decisions.copies import are_copies, group_copies, hold_out
from memesift.schema.meme import Example

LEAST_OF_A_CLASS = 20
"""Labels that a home with no validation set needs, to make one of a part of them."""
_ONE_TO_VALIDATION_IN = 4


def with_labels(known: Sequence[Example], labels: Sequence[Example], seed: int) -> list[Example]:
    """A person's label outranks any other on the same meme. No copy of a meme that judges the model is trained on.

    A validation set that came from a file stays as it is. One that was made of people's labels grows with them.
    """
    by_key = {label.meme.key: label for label in labels}
    merged = [_relabelled(example, by_key.get(example.meme.key)) for example in known]
    seen = {example.meme.key for example in known}
    new = [label for label in labels if label.meme.key not in seen]
    judging = [example for example in known if example.split != "train"]
    if not judging:
        return merged + _first_validation(new, seed)
    if all(example.source == "person" for example in judging):
        return merged + _more_validation(new, known)
    leaks = are_copies([label.meme for label in new], of=[example.meme for example in judging])
    return merged + [label for label, leak in zip(new, leaks, strict=True) if not leak]


def count_pictures(examples: Sequence[Example]) -> tuple[int, int]:
    """The distinct pictures, or bare texts, that are labelled hateful and that are labelled harmless."""
    hateful, groups = np.array([each.hateful for each in examples], bool), group_copies([e.meme for e in examples])
    return len(set(groups[hateful])), len(set(groups[~hateful]))


def _relabelled(example: Example, label: Example | None) -> Example:
    if label is None or (label.hateful == example.hateful and not example.is_pseudo):
        return example
    return replace(label, split=example.split)


def _first_validation(labels: Sequence[Example], seed: int) -> list[Example]:
    if min(count_pictures(labels)) < LEAST_OF_A_CLASS:
        return list(labels)
    hateful, groups = np.array([label.hateful for label in labels]), group_copies([label.meme for label in labels])
    if (held := hold_out(hateful, groups, 1 / _ONE_TO_VALIDATION_IN, seed)) is None:
        return list(labels)
    return [replace(label, split="val") if out else label for label, out in zip(labels, held, strict=True)]


def _more_validation(labels: Sequence[Example], known: Sequence[Example]) -> list[Example]:
    """A label goes where its picture's copies are. A new picture goes by its hash, so that small batches split too."""
    groups = group_copies([example.meme for example in (*known, *labels)])
    of_known, of_labels = groups[: len(known)], groups[len(known) :]
    judges = dict.fromkeys(of_known, False) | {
        g: True for g, e in zip(of_known, known, strict=True) if e.split == "val"
    }
    for group, label in zip(of_labels, labels, strict=True):
        judges.setdefault(group, int(label.meme.key, 16) % _ONE_TO_VALIDATION_IN == 0)
    return [
        replace(each, split="val") if judges[group] else each for group, each in zip(of_labels, labels, strict=True)
    ]
