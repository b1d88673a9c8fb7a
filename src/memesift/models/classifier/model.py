"""Turns a pretrained classifier's labels into the log-odds that a meme is hateful."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp

from memesift.inputs.hub import pinned
from memesift.models.cache import FeatureCache, Features
from memesift.models.classifier.encoder import open_encoder
from memesift.models.classifier.recipe import ClassifierRecipe
from memesift.models.engine import Engine
from memesift.models.protocol import NO_EVIDENCE, Estimate, Model
from memesift.schema.card import Precision
from memesift.schema.early_exit import Estimator
from memesift.schema.errors import ModelError
from memesift.schema.meme import PREPROCESSING, Meme
from memesift.schema.recipes.parts import Pretrained
from memesift.schema.settings import Settings

_LABELS_LISTED = 50  # in an error message


class Classifier:
    FASTEST_FIRST: ClassVar[tuple[Precision, ...]] = ()

    def __init__(self, recipe: ClassifierRecipe, preprocessing: int, cache: FeatureCache, device: torch.device) -> None:
        self.recipe = recipe.model_copy(update={"classifier": pinned(recipe.classifier)})
        self.preprocessing = preprocessing
        self.engine = Engine(device)
        self.encoder = open_encoder(self.recipe, preprocessing, cache, self.engine)
        config = self.encoder.config
        labels = [str(config.id2label[index]) for index in range(config.num_labels)]
        multi_label = recipe.multi_label
        if multi_label is None:
            multi_label = config.problem_type == "multi_label_classification"
        self._is_softmax = len(labels) > 1 and not multi_label
        self._is_hateful = np.isin(labels, recipe.hateful_labels)
        self._check_labels(labels)

    @classmethod
    def from_recipe(
        cls,
        recipe: ClassifierRecipe,
        settings: Settings,
        starter: Path | None,
        cache: FeatureCache,
        device: torch.device,
    ) -> Self:
        return cls(recipe, PREPROCESSING, cache, device)

    @classmethod
    def load(
        cls, folder: Path, recipe: ClassifierRecipe, preprocessing: int, cache: FeatureCache, device: torch.device
    ) -> Self:
        return cls(recipe, preprocessing, cache, device)

    def save(self, folder: Path) -> None:
        """Writes nothing, as the weights stay where the recipe says."""

    @property
    def downloads(self) -> list[Pretrained]:
        return [self.recipe.classifier]

    @property
    def pretrained_languages(self) -> list[str] | None:
        return self.recipe.languages

    @property
    def notes(self) -> list[str]:
        reads = self.encoder.READS
        return [f"It judges a meme by its {reads} alone, and sends a meme with no {reads} to review."]

    def at(self, precision: Precision) -> Self:
        return self

    def with_encoder_of(self, other: Model) -> Self:
        if not (isinstance(other, Classifier) and other._encoding == self._encoding):
            return self
        model = copy.copy(self)
        model.encoder = other.encoder
        return model

    @property
    def _encoding(self) -> tuple[object, ...]:
        """Everything that determines a meme's features."""
        return self.encoder.identity, self.encoder.READS, self.recipe.max_tokens, self.preprocessing, self.engine

    def untrained_copy(self) -> Self:
        return self

    def check(self, meme: Meme) -> None:
        self.encoder.inputs(meme)

    def can_judge(self, meme: Meme) -> bool:
        return any(map(self.encoder.inputs, meme.wordings))

    def features(self, meme: Meme) -> dict[str, Features]:
        return self.encoder.features(self.encoder.inputs(meme))

    def feature_keys(self, meme: Meme) -> set[str]:
        return set(self.encoder.inputs(meme))

    @property
    def estimators(self) -> dict[Estimator, Estimate]:
        return {}

    def logits(self, memes: Sequence[Meme]) -> NDArray[np.float64]:
        inputs = [self.encoder.inputs(meme) for meme in memes]
        features = self.encoder.features({key: each for by_key in inputs for key, each in by_key.items()})
        log_odds = {key: self._log_odds(each) for key, each in features.items()}
        return np.array([np.max([log_odds[key] for key in keys], initial=NO_EVIDENCE) for keys in inputs])

    def _log_odds(self, features: Features) -> float:
        """Under a softmax, the hateful labels' probabilities are added. Of independent labels, the highest counts."""
        logits = features[: len(self._is_hateful)].astype(np.float64)
        if self._is_softmax:
            return float(logsumexp(logits[self._is_hateful]) - logsumexp(logits[~self._is_hateful]))
        return float(logits[self._is_hateful].max())

    def _check_labels(self, labels: Sequence[str]) -> None:
        name = self.recipe.classifier.name
        if unknown := [label for label in self.recipe.hateful_labels if label not in labels]:
            listed = ", ".join(map(repr, labels[:_LABELS_LISTED]))
            if len(labels) > _LABELS_LISTED:
                listed += f" and {len(labels) - _LABELS_LISTED} more in its config.json"
            raise ModelError(f"{name} has no label {unknown[0]!r}. Choose hateful_labels from: {listed}.")
        if self._is_softmax and self._is_hateful.all():
            raise ModelError(
                f"hateful_labels names every label of {name}, so every meme would be hateful. Leave out the harmless "
                "ones, or set multi_label: true if several labels can be true at once."
            )
