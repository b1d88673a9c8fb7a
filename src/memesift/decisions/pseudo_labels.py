"""Which of a model's own predictions it may learn from."""

from collections.abc import Sequence

from memesift.decisions.copies import are_copies
from memesift.schema.meme import Example


def pseudo_label(raw_probability: float, low: float, high: float) -> bool | None:
    """FixMatch's rule: a confident prediction is a label. None when it is not confident."""
    if raw_probability >= high:
        return True
    return False if raw_probability <= low else None


def admit(proposed: Sequence[Example], labelled: Sequence[Example]) -> list[Example]:
    """Leaves out repeats, memes that have a real label, and any picture or text by which the model is judged."""
    judging = [example.meme for example in labelled if example.split != "train"]
    leaks = are_copies([example.meme for example in proposed], of=judging)
    trained_on = {example.meme.text for example in labelled if example.split == "train"}
    judging_texts = {meme.text for meme in judging if meme.text} - trained_on
    seen = {example.meme.key for example in labelled}
    admitted = []
    for example, leak in zip(proposed, leaks, strict=True):
        if not leak and example.meme.text not in judging_texts and example.meme.key not in seen:
            seen.add(example.meme.key)
            admitted.append(example)
    return admitted
