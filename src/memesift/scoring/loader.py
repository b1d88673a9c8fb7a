"""Loads the models of several policies, so that those with the same frozen encoder share one copy of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

import torch

from memesift.home import Home
from memesift.models.cache import FeatureCache, MemoryCache
from memesift.models.devices import pick_device
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.rule_weights import rule_digest
from memesift.models.protocol import Model
from memesift.models.registry import model_class
from memesift.registry.archive import unpacked
from memesift.registry.model_store import verified_archive
from memesift.registry.starter import check_can_score, rule_exits, starter_folder
from memesift.schema.card import STARTER, Calibration, Thresholds
from memesift.schema.early_exit import usable_exits
from memesift.schema.errors import BadInputError, StarterOffError
from memesift.schema.meme import Example
from memesift.schema.settings import Settings
from memesift.schema.version import Version
from memesift.scoring.probes import probe_memes
from memesift.scoring.scorer import Scorer, sharing_an_encoder
from memesift.scoring.sources import ModelSource, model_source


class ModelLoader:
    def __init__(
        self, settings: Settings, cache: FeatureCache, device: torch.device, archive_of: Callable[[Version], Path]
    ) -> None:
        self.settings = settings
        self.cache = cache
        self._device = device
        self._archive_of = archive_of
        self._in_use: WeakValueDictionary[int, Model] = (
            WeakValueDictionary()
        )  # weak, so that an unused encoder is freed

    @classmethod
    def of_home(cls, home: Home, cache: FeatureCache | None = None, device: torch.device | None = None) -> Self:
        """Without `cache`, the models read the home's features and write none."""
        cache, device = cache or MemoryCache(behind=home.features), device or pick_device(home.settings.device)
        return cls(home.settings, cache, device, partial(verified_archive, home))

    def share(self, model: Model) -> Model:
        """Returns the model on an encoder that is already loaded, if one will do. Later models may use its encoder."""
        model = sharing_an_encoder(model, self._in_use.values())
        self._in_use[id(model)] = model
        return model

    def load(self, source: ModelSource, features: Path | None = None) -> Scorer:
        card = source.version.card
        if card.is_measured:
            return self.load_archive(source.version, features)
        if features:
            raise BadInputError(f"Version {card.version} has its own encoder, and cannot read another's features.")
        if source.policy.model:
            model = model_class(card.recipe.model).from_recipe(
                card.recipe, self.settings, None, self.cache, self._device
            )
            scorer = Scorer.of(self.share(model), card, self.settings)
            scorer.score(probe_memes())  # which loads its weights, so that a fault in them shows now
            return scorer
        check_can_score(source.policy, self.settings)
        return self.load_rule(source.policy.rule, source.examples)

    def load_archive(self, version: Version, features: Path | None = None) -> Scorer:
        with unpacked(self._archive_of(version)) as folder:
            return self._from_folder(folder, features)

    def load_rule(self, rule: str, examples: Sequence[Example]) -> Scorer:
        """Returns a scorer of a written rule, on the current starter's encoder."""
        starter = self._starter.model
        assert isinstance(starter, Fusion)
        model = starter.with_rule(rule, examples)
        checked = {} if examples else rule_exits(self.settings.starter, rule_digest(rule))
        return replace(
            self._starter,
            model=model,
            calibration=Calibration(),
            thresholds=Thresholds(),
            version=STARTER,
            is_calibrated=False,
            early_exits=usable_exits(checked, self.settings.early_exit),
        )

    @cached_property
    def _starter(self) -> Scorer:
        if not (folder := starter_folder(self.settings.starter)):
            raise StarterOffError("A written rule needs the starter, and the setting `starter` is none. Turn it on.")
        return self._from_folder(folder)

    def _from_folder(self, folder: Path, features: Path | None = None) -> Scorer:
        loaded = list(self._in_use.values())
        scorer = Scorer.from_folder(folder, self.settings, self.cache, self._device, features, loaded)
        self._in_use[id(scorer.model)] = scorer.model
        return scorer


def load_version(
    home: Home, version: Version, loader: ModelLoader | None = None, features: Path | None = None
) -> Scorer:
    """Loads a version of any policy, trained or not."""
    scorer = (loader or ModelLoader.of_home(home)).load(model_source(home, version), features)
    return replace(scorer, reader=home.reader)
