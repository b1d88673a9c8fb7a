"""The scorer, which training, `score`, `evaluate` and the worker all use to score memes with one version."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from memesift.home import Home
from memesift.inputs.readings import NO_READER, MemeReader
from memesift.models.cache import FeatureCache, Features, MemoryCache
from memesift.models.devices import pick_device
from memesift.models.max_pooling import max_pool
from memesift.models.protocol import Model, fast_precisions
from memesift.models.registry import model_class
from memesift.registry import archive
from memesift.registry.model_store import verified_archive
from memesift.schema.card import Calibration, Fidelity, ModelCard, Precision, Thresholds
from memesift.schema.early_exit import EarlyExits, Estimator, Shortcut, usable_exits
from memesift.schema.errors import BadInputError, ModelError
from memesift.schema.meme import PREPROCESSING, Meme
from memesift.schema.settings import Settings
from memesift.scoring.probes import Probes
from memesift.scoring.wordings import Wordings
from memesift.stats.calibration import calibrate, uncalibrate
from memesift.stats.early_exit import expect
from memesift.stats.thresholds import effective_thresholds, lowest_threshold

log = logging.getLogger(__name__)

# How far a probe's score may move, in log-odds.
_MOVE_IN_FP32 = 0.02  # in fp32 on a CPU
_MOVE_WHEN_ROUNDED = 0.15  # on a GPU or in a lower precision, as two kinds of processor round differently
_MOVE_TOO_ROUGH = 0.5  # beyond this, a fast precision is given up for fp32


class Score(NamedTuple):
    raw: float
    """The model's own probability, on which pseudo-labels are chosen."""
    calibrated: float
    estimator: Estimator | None = None
    """The estimator at which the meme stopped early. None if this is the full model's score."""
    full: float | None = None
    """The full model's calibrated score, if the meme stopped early and is in the sample."""


def effective_precision(model: Model, checked: Mapping[Precision, Fidelity], settings: Settings) -> Precision:
    """Returns the precision that is set, or else the fastest on this device that passed its check."""
    passed = [name for name, fidelity in checked.items() if fidelity.passed]
    allowed = [name for name in fast_precisions(model, settings.precision) if name in (*passed, settings.precision)]
    return allowed[0] if allowed else "fp32"


def sharing_an_encoder(model: Model, loaded: Iterable[Model]) -> Model:
    """Returns the model on the encoder of the first loaded model that gives the same features, or else as it is."""
    return next((shared for other in loaded if (shared := model.with_encoder_of(other)) is not model), model)


@dataclass
class _SwitchableCache:
    """A cache that forwards to another, which can be replaced after a model is loaded."""

    cache: FeatureCache

    def among(self, keys: Collection[str]) -> dict[str, Features]:
        return self.cache.among(keys)

    def put(self, key: str, features: Features) -> None:
        self.cache.put(key, features)


@dataclass(frozen=True)
class Scorer:
    model: Model
    calibration: Calibration
    thresholds: Thresholds
    version: str
    review_no_text: bool = False
    languages: Collection[str] | None = None
    """The languages that the model can judge. With None, no language is checked."""
    reader: MemeReader = NO_READER
    """Reads the words in a picture. A caller applies it to a meme before `score`."""
    early_exits: EarlyExits = field(default_factory=dict)
    """The shortcuts that it may take, the fastest first. `score` never takes one."""
    is_calibrated: bool = True

    @classmethod
    def from_folder(
        cls,
        folder: Path,
        settings: Settings,
        cache: FeatureCache,
        device: torch.device,
        features: Path | None = None,
        loaded: Iterable[Model] = (),
    ) -> Self:
        """Loads an unpacked archive, on the encoder of a `loaded` model if one is the same.

        `features` is the folder where a model's precomputed features are now.
        """
        card = archive.read_card(folder)
        if card.preprocessing > PREPROCESSING:
            raise ModelError(
                f"Version {card.version} was trained with preprocessing {card.preprocessing}, and this memesift has "
                f"{PREPROCESSING}. Upgrade it."
            )
        recipe = card.recipe
        if features:
            if not recipe.reads_precomputed_features:
                raise BadInputError(f"Version {card.version} has its own encoder, and cannot read another's features.")
            recipe = recipe.with_precomputed_features(features)
        switch = _SwitchableCache(MemoryCache())  # empty, as features cached by older code would hide a moved score
        model = model_class(recipe.model).load(folder, recipe, card.preprocessing, switch, device)
        if model.encoder.identity != card.encoder:  # it names a folder or a Python config, which has changed
            log.warning(
                "The encoder of version %s is not set up as it was in training, so scores may differ.", card.version
            )
        offered = fast_precisions(model, settings.precision)
        is_unchecked = card.fidelity.keys().isdisjoint(offered) and not card.takes_the_starters_precision
        if settings.precision == "auto" and offered and is_unchecked:
            log.warning(
                "Version %s was not checked in %s, so it scores in fp32, which is slower.", card.version, offered[0]
            )
        scorer = cls.of(model, card, settings)
        scorer = replace(scorer, model=sharing_an_encoder(scorer.model, loaded))
        if probes := Probes.read(folder):
            scorer = scorer._checked_against(probes, settings)
        switch.cache = cache
        return scorer

    @classmethod
    def of(cls, model: Model, card: ModelCard, settings: Settings) -> Self:
        unchecked = fast_precisions(model, settings.precision) if card.takes_the_starters_precision else []
        choices = [card.learnt_in] if card.learnt_in in unchecked else unchecked
        model = model.at(choices[0] if choices else effective_precision(model, card.fidelity, settings))
        thresholds, reader = effective_thresholds(card, settings), MemeReader.from_settings(settings)
        scorer = cls(model, card.calibration, thresholds, card.version, settings.review_no_text, card.languages, reader)
        exits = usable_exits(card.early_exits, settings.early_exit)
        return replace(scorer, early_exits=exits, is_calibrated=card.is_calibrated)

    @classmethod
    def from_home(
        cls, home: Home, version: str | None = None, cache: FeatureCache | None = None, features: Path | None = None
    ) -> Self:
        """Loads a version of `hate`, by default the live one. Without `cache`, it stores no features."""
        with archive.unpacked(verified_archive(home, home.versions.get(version))) as folder:
            cache = cache or MemoryCache(behind=home.features)
            scorer = cls.from_folder(folder, home.settings, cache, pick_device(home.settings.device), features)
        return replace(scorer, reader=home.reader)

    def at(self, precision: Precision) -> Self:
        return replace(self, model=self.model.at(precision))

    def probes(self, checked: Mapping[Precision, Fidelity]) -> Probes:
        passed = [name for name, fidelity in checked.items() if fidelity.passed]
        return Probes.take(self._calibrated, dict.fromkeys([*passed, self.model.engine.precision]))

    def _checked_against(self, probes: Probes, settings: Settings) -> Self:
        """Scores the archive's probes again. Returns this scorer, or one in fp32 if its precision is too rough here.

        If the probes have moved in fp32 too, the cause is not rounding but the code or the weights, which is an error.
        """
        engine = self.model.engine
        exact = _MOVE_IN_FP32 if engine.device.type == "cpu" else _MOVE_WHEN_ROUNDED
        moved = probes.moved(self._calibrated, engine.precision)
        if moved <= (exact if engine.precision == "fp32" else _MOVE_WHEN_ROUNDED):
            return self
        if (in_fp32 := probes.moved(self._calibrated, "fp32")) > exact:
            found = (
                f"Version {self.version} no longer scores as it did when it was made: a probe meme has moved by "
                f"{in_fp32:.2f} in log-odds. Its encoders, memesift or a library has changed."
            )
            if not settings.allow_moved_scores:
                raise ModelError(f"{found} Go back to what it was made with, or set MEMESIFT_ALLOW_MOVED_SCORES=true.")
            log.warning("%s", found)
        elif moved > _MOVE_TOO_ROUGH and settings.precision == "auto":
            log.warning(
                "In %s on this machine, a probe meme of version %s moves by %.2f in log-odds. So it scores in fp32.",
                *(engine.precision, self.version, moved),
            )
            return self.at("fp32")
        return self

    def _calibrated(self, memes: Sequence[Meme], precision: Precision) -> list[float]:
        return [score.calibrated for score in self.at(precision).score(memes)]

    def score(self, memes: Sequence[Meme]) -> list[Score]:
        return self.score_wordings(Wordings.of(memes))

    def score_wordings(self, wordings: Wordings) -> list[Score]:
        logits = wordings.max_logits(self.model)
        if not np.isfinite(logits).all():  # NaN fails every comparison, and so would be allowed
            raise ModelError("The model gave a score that is not a number.")
        return self._scores(logits)

    @property
    def shortcut(self) -> Shortcut | None:
        return next(iter(self.early_exits), None)

    def taking(self, shortcut: Shortcut | None) -> Self:
        """Returns the scorer with no other shortcut than this one."""
        return replace(self, early_exits={name: each for name, each in self.early_exits.items() if name == shortcut})

    def estimate(self, wordings: Wordings, estimator: Estimator) -> list[Score | None]:
        """Returns an estimated score for each meme that is plainly below the thresholds, and None for the others."""
        checked = self.early_exits[self.shortcut] if self.shortcut else None
        if not (checked and (exits := checked.exits.get(estimator))):
            return [None] * len(wordings.memes)
        expected = expect(exits, self.model.estimators[estimator].logits(wordings.all))
        logits, upper = (max_pool(each, wordings.counts) for each in expected)
        are_sure = upper < uncalibrate(min(checked.threshold, lowest_threshold(self.thresholds)), self.calibration)
        scores = zip(self._scores(logits), are_sure, strict=True)
        return [score._replace(estimator=estimator) if is_sure else None for score, is_sure in scores]

    def _scores(self, logits: NDArray[np.float64]) -> list[Score]:
        return list(map(Score, expit(logits).tolist(), calibrate(logits, self.calibration).tolist()))
