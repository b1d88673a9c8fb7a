"""Works out which languages a trained version can judge."""

from collections import Counter
from collections.abc import Sequence

from memesift.inputs.language import identify_language
from memesift.schema.meme import TRAINING_SPLITS, Example

_ENOUGH_MEMES, _ENOUGH_SHARE = 20, 0.1  # either is enough


def languages_covered(pretrained: Sequence[str] | None, examples: Sequence[Example]) -> list[str] | None:
    """Returns the pretrained languages and those with enough labelled memes, or None if that is not known."""
    if pretrained is None:
        return None
    texts = {
        each.meme.text or each.meme.caption for each in examples if each.split in TRAINING_SPLITS and not each.is_pseudo
    }
    counts = Counter(code for code, certain in map(identify_language, texts) if code and certain)
    learnt = {code for code, count in counts.items() if count >= min(_ENOUGH_MEMES, _ENOUGH_SHARE * len(texts))}
    return sorted({*pretrained, *learnt}) or None
