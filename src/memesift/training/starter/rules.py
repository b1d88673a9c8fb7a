"""Fits the starter's weights for written rules, on the frozen encoders. It changes no score for hate."""

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression

from memesift.inputs.memes import decode_meme
from memesift.models.cache import Features
from memesift.models.fusion import prior as priors
from memesift.models.fusion.clauses import clauses
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.rule_weights import RuleWeights, backgrounds_of, embed, rule_digest
from memesift.schema.meme import Meme
from memesift.schema.submission import Submission
from memesift.training.fusion.fit import extract
from memesift.training.starter.config import RuleTuning

TUNED_POLICIES = "tuned_policies.json"

_FOLDS = 4
_VIOLATING_WEIGHT = 5.0


class Labelled(NamedTuple):
    windows: list[Pairing]
    violates: dict[str, bool]
    """By the name of each policy under which the text's label is known."""


def tune_rules(model: Fusion, config: RuleTuning, data_folder: Path, out: Path) -> None:
    """Writes the weights into the starter's folder `out`, with the names of the policies that real texts tuned."""
    real, written = real_texts(model, data_folder / config.labelled), written_texts(model, config)
    weights = general_weights(model, config)
    policies = tuned_rules(config)
    for name, words in policies.items():
        weights.tuned[rule_digest(words)] = tuned_filter(name, real, written, weights, config)
    save_file(weights.state(), out / priors.FOLDER / priors.RULES)
    measured = [name for name in policies if any(name in text.violates for text in real)]
    (out / TUNED_POLICIES).write_text(json.dumps(measured) + "\n", encoding="utf-8")


def tuned_rules(config: RuleTuning) -> dict[str, str]:
    """Returns the words of each rule that the starter is tuned for, by the name of its policy."""
    return {name: _read(each.policy)["rule"] for name, each in config.policies.items()}


def real_texts(model: Fusion, path: Path) -> list[Labelled]:
    """Reads JSON lines that have a `text`, and 0 or 1 under the name of each policy whose label is known."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    windows = _encoded(model, [row.pop("text") for row in rows])
    return [Labelled(its, {name: bool(row[name]) for name in row}) for its, row in zip(windows, rows, strict=True)]


def real_memes(path: Path) -> list[Meme]:
    """Returns the texts that `real_texts` reads."""
    return [decode_meme(Submission(text=json.loads(line)["text"])) for line in path.read_bytes().splitlines()]


def written_texts(model: Fusion, config: RuleTuning) -> list[Labelled]:
    """Returns the config's sentences. One that violates a policy has no label under those that overlap it."""
    harmless = [*_ordinary(config), *chain.from_iterable(_read(config.topics).values())]
    texts = [Labelled(its, dict.fromkeys(config.policies, False)) for its in _encoded(model, harmless)]
    for name, each in config.policies.items():
        labels = {other: other == name for other, policy in config.policies.items() if name not in policy.overlaps}
        texts += [Labelled(its, labels) for its in _encoded(model, _read(each.sentences)["violating"])]
    return texts


def general_weights(model: Fusion, config: RuleTuning) -> RuleWeights:
    """Fits the mix for a text on pairs of a topic's rule and a sentence.

    Each rule is whitened by a background that lacks its own sentences, as a user's rule will be.
    """
    ordinary, topics = _windows(model, _ordinary(config)), _read(config.topics)
    posts = [_windows(model, sentences) for sentences in topics.values()]
    everything = [*chain.from_iterable(posts), *ordinary]
    owners = np.repeat([*range(len(posts)), -1], [*map(len, posts), len(ordinary)])
    picture = np.array([config.picture.likeness, config.picture.bias], np.float32)
    likeness, violates = [], []
    for fold in range(_FOLDS):
        known = [each for each, owner in zip(everything, owners, strict=True) if owner < 0 or owner % _FOLDS != fold]
        plain = RuleWeights(backgrounds_of(known), {"text": np.array([1, 1, 0], np.float32)})
        _, vectors = embed(everything, plain.centres)["text"]
        split = len(plain.centres["text"])
        for topic in range(fold, len(posts), _FOLDS):
            subject = model.encoder.phrases(clauses([*topics][topic]).forbidden[:1])
            products = vectors * plain.filters(subject)["text"][0, :-1]
            likeness.append(np.add.reduceat(products, [0, split], axis=1))
            violates.append(owners == topic)
    evidence, labels = np.concatenate(likeness), np.concatenate(violates)
    slopes = LogisticRegression(C=100).fit(evidence, labels).coef_[0]
    bias = -np.quantile(evidence[~labels] @ slopes, 1 - config.false_alarms)
    return RuleWeights(backgrounds_of(everything), {"picture": picture, "text": np.r_[slopes, bias].astype(np.float32)})


def tuned_filter(
    name: str, real: Sequence[Labelled], written: Sequence[Labelled], weights: RuleWeights, config: RuleTuning
) -> Features:
    """Fits a logistic regression on the windows of the texts, and returns it as a filter."""
    texts = [text for text in (*real, *written) if name in text.violates]
    lengths = np.array([len(text.windows) for text in texts])
    _, vectors = embed([window for text in texts for window in text.windows], weights.centres)["text"]
    violates = np.repeat([text.violates[name] for text in texts], lengths)
    # Every window of a harmless text is harmless, but only some of a violating text's need violate.
    shares = np.where(violates, _VIOLATING_WEIGHT / np.repeat(lengths, lengths), np.repeat(lengths, lengths) ** -0.5)
    fitted = LogisticRegression(C=2).fit(vectors, violates, shares)
    return np.array([*fitted.coef_[0], fitted.intercept_[0] - config.policies[name].threshold], np.float32)


def _ordinary(config: RuleTuning) -> list[str]:
    allowed = (_read(each.sentences)["allowed"] for each in config.policies.values())
    return list(chain(*_read(config.ordinary).values(), *allowed))


def _encoded(model: Fusion, texts: Sequence[str]) -> list[list[Pairing]]:
    return extract(model, [decode_meme(Submission(text=text)) for text in texts])


def _windows(model: Fusion, texts: Sequence[str]) -> list[Pairing]:
    return list(chain.from_iterable(_encoded(model, texts)))


def _read(path: str) -> Any:
    return yaml.safe_load(Path(path).read_bytes())
