"""The fusion model. With no head, it is the starter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray

from memesift.inputs.hub import pinned
from memesift.models.cache import FeatureCache, Features
from memesift.models.engine import Engine
from memesift.models.fusion import prior as priors
from memesift.models.fusion.encoder import FusionEncoder
from memesift.models.fusion.estimates import FusionEstimate
from memesift.models.fusion.head import Head
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.prior import Prior
from memesift.models.fusion.recipe import FusionRecipe
from memesift.models.fusion.rule import Rule
from memesift.models.fusion.text_estimator import TextEstimator
from memesift.models.fusion.towers import Towers
from memesift.models.max_pooling import max_pool
from memesift.models.protocol import Estimate, Model
from memesift.schema.card import Precision
from memesift.schema.early_exit import Estimator
from memesift.schema.meme import PREPROCESSING, Example, Meme
from memesift.schema.recipes.parts import Pretrained
from memesift.schema.settings import Settings

_HEAD, _RULE = "head.safetensors", "rule.safetensors"
_AT_ONCE = 1024  # pairings. One meme can have thousands, and each is compared with every landmark


@dataclass
class Fusion:
    FASTEST_FIRST: ClassVar[tuple[Precision, ...]] = ("fp16", "int8", "bf16")

    recipe: FusionRecipe
    encoder: FusionEncoder
    head: Head | None = None
    _rule: Rule | None = None
    text_estimator: TextEstimator | None = None

    @classmethod
    def from_recipe(
        cls, recipe: FusionRecipe, settings: Settings, starter: Path | None, cache: FeatureCache, device: torch.device
    ) -> Self:
        return cls._without_head(recipe, starter, cache, device, PREPROCESSING)

    @classmethod
    def _without_head(
        cls, recipe: FusionRecipe, starter: Path | None, cache: FeatureCache, device: torch.device, preprocessing: int
    ) -> Self:
        """`starter` is the folder of an unpacked archive, from which the prior is read."""
        recipe = recipe.model_copy(
            update={"towers": pinned(recipe.towers), "starter": bool(starter) and recipe.starter}
        )
        towers = Towers(recipe.towers, preprocessing)
        prior = Prior.load(starter / priors.FOLDER, towers.identity) if starter and recipe.starter else None
        estimator = TextEstimator.load(starter / priors.FOLDER) if starter and prior and prior.has_same_towers else None
        return cls(recipe, FusionEncoder(towers, prior, cache, Engine(device)), text_estimator=estimator)

    @classmethod
    def load(
        cls, folder: Path, recipe: FusionRecipe, preprocessing: int, cache: FeatureCache, device: torch.device
    ) -> Self:
        model = cls._without_head(recipe, folder, cache, device, preprocessing)
        if recipe.rule:
            model._rule = Rule.load(folder / _RULE)
        if (folder / _HEAD).exists() or not (recipe.starter or recipe.rule):
            model.head = Head.load(folder / _HEAD, recipe.head.sharpness)
        return model

    @property
    def rule(self) -> Rule | None:
        """The recipe's rule. It is encoded on first use, so that it needs the encoder in no further precision."""
        if self.recipe.rule and not self._rule:
            self._rule = Rule.of(self.recipe.rule, self.encoder)
        return self._rule

    @property
    def engine(self) -> Engine:
        return self.encoder.engine

    @property
    def preprocessing(self) -> int:
        return self.encoder.towers.preprocessing

    @property
    def pretrained_languages(self) -> list[str] | None:
        return self.encoder.prior.settings.languages if self.encoder.prior else []

    @property
    def notes(self) -> list[str]:
        if not self.recipe.starter:
            return []
        return ["It builds on the starter, whose model card lists its data and their licences."]

    def at(self, precision: Precision) -> "Fusion":
        towers, prior, cache = self.encoder.towers, self.encoder.prior, self.encoder.cache
        engine = replace(self.engine, precision=precision)
        return self if engine == self.engine else replace(self, encoder=FusionEncoder(towers, prior, cache, engine))

    def with_rule(self, rule: str, examples: Sequence[Example] = ()) -> "Fusion":
        """Returns a model with no head that shares this one's encoder, and scores by the rule and its examples."""
        recipe = self.recipe.model_copy(update={"rule": rule})
        encoded = Rule.of(rule, self.encoder).with_examples(examples, self.encoder)
        return replace(self, recipe=recipe, head=None, _rule=encoded)

    def with_encoder_of(self, other: Model) -> "Fusion":
        if isinstance(other, Fusion) and other.encoder.can_replace(self.encoder):
            return replace(self, encoder=other.encoder)
        return self

    def untrained_copy(self) -> "Fusion":
        return replace(self, head=None)

    def save(self, folder: Path) -> None:
        if self.encoder.prior:
            self.encoder.prior.save(folder / priors.FOLDER)
        if self.text_estimator:
            self.text_estimator.save(folder / priors.FOLDER)
        if self.rule:
            self.rule.save(folder / _RULE)
        if self.head:
            self.head.save(folder / _HEAD)

    @property
    def downloads(self) -> list[Pretrained]:
        return [self.recipe.towers] + ([self.encoder.prior.settings.text_encoder] if self.encoder.prior else [])

    def check(self, meme: Meme) -> None:
        self.encoder.towers.tokenizer.check(meme.text)

    def can_judge(self, meme: Meme) -> bool:
        return True

    def features(self, meme: Meme) -> dict[str, Features]:
        return self.encoder.features(meme)

    def feature_keys(self, meme: Meme) -> set[str]:
        return self.encoder.keys(meme)

    def logits(self, memes: Sequence[Meme]) -> NDArray[np.float64]:
        return self.logits_of(self.encoder.pairings(memes))

    @property
    def estimators(self) -> dict[Estimator, Estimate]:
        is_a_bare_rule = bool(self.rule and not self.rule.examples and not self.head)
        estimate, text = partial(FusionEstimate, self.encoder, self.logits_of, is_a_bare_rule), self.text_estimator
        found: dict[Estimator, Estimate] = {"small_picture": estimate(small_picture=True)}
        if text:
            found["small_picture_no_text_tower"] = estimate(small_picture=True, text_estimator=text)
            found["no_text_tower"] = estimate(text_estimator=text)
        return found

    def logits_of(self, memes: Sequence[Sequence[Pairing]]) -> NDArray[np.float64]:
        pairings = list(chain.from_iterable(memes))
        logits = np.empty(len(pairings))
        for start in range(0, len(pairings), _AT_ONCE):
            prior = self.prior_logits(some := pairings[start : start + _AT_ONCE])
            logits[start : start + _AT_ONCE] = self.head.logits(some, prior) if self.head else prior
        return max_pool(logits, [len(each) for each in memes])

    def prior_logits(self, pairings: Sequence[Pairing]) -> NDArray[np.float64]:
        prior = self.rule or self.encoder.prior
        return prior.logits(pairings) if prior else np.zeros(len(pairings))
