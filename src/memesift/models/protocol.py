"""What scoring and training need from a model of any kind."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray

from memesift.models.cache import FeatureCache, Features
from memesift.models.devices import native_precisions
from memesift.models.engine import Engine
from memesift.schema.card import Precision
from memesift.schema.early_exit import Estimator
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Meme
from memesift.schema.recipes.parts import BaseRecipe, Pretrained
from memesift.schema.settings import Settings

NO_EVIDENCE = -1000.0
"""The logit of a meme that a model cannot judge. Under any calibration it gives a score of about 0."""


class Estimate(Protocol):
    """A cheap way to estimate a model's logits, for the early exit."""

    def logits(self, memes: Sequence[Meme]) -> Mapping[str, NDArray[np.float64]]:
        """Returns each meme's estimate under the name of the parts that it has, and NaN under the other names.

        A model under which either part can flag a meme by itself gives an estimate for each part.
        """

    def features(self, meme: Meme) -> dict[str, Features]:
        """Returns the encoder's output that the estimate needs, by cache key."""


class Encoder(Protocol):
    """The frozen part of a model, whose output is cached."""

    @property
    def identity(self) -> str:
        """A name that changes whenever the encoder's output could."""


@runtime_checkable
class Model(Protocol):
    """Turns memes into logits. It reads only a meme's `picture` and `text`.

    The scorer passes a caption or an OCR reading as the `text` of a further meme, from `Meme.wordings`.
    """

    FASTEST_FIRST: ClassVar[tuple[Precision, ...]]
    """The precisions below fp32 in which it can run."""

    @classmethod
    def from_recipe(
        cls, recipe: Any, settings: Settings, starter: Path | None, cache: FeatureCache, device: torch.device
    ) -> "Model":
        """Returns an untrained model in fp32. `starter` is the starter's folder, if the recipe builds on it."""

    @classmethod
    def load(cls, folder: Path, recipe: Any, preprocessing: int, cache: FeatureCache, device: torch.device) -> "Model":
        """Returns the model that `save` wrote to the folder, in fp32."""

    def save(self, folder: Path) -> None:
        """Writes the files that go into the archive."""

    @property
    def recipe(self) -> BaseRecipe:
        """The recipe for the model card, with the revisions of its `downloads` pinned."""

    @property
    def encoder(self) -> Encoder: ...

    @property
    def engine(self) -> Engine: ...

    @property
    def preprocessing(self) -> int:
        """The version of `inputs.preprocessing` with which it cleans a text."""

    @property
    def downloads(self) -> list[Pretrained]:
        """The pretrained networks that it needs and that its archive does not contain."""

    @property
    def pretrained_languages(self) -> list[str] | None:
        """The languages in which it can recognise hate without training. None if that is not known."""

    @property
    def notes(self) -> list[str]:
        """Sentences for the model card that a user should read before relying on it."""

    def at(self, precision: Precision) -> "Model":
        """Returns the same model in another precision."""

    def with_encoder_of(self, other: "Model") -> "Model":
        """Returns the same model on the other's loaded encoder if that gives the same features, and else itself."""

    def untrained_copy(self) -> "Model":
        """Returns an untrained model that shares this one's encoder and precision."""

    def check(self, meme: Meme) -> None:
        """Raises a BadInputError for a meme that it refuses to score, so that the meme spoils no batch."""

    def can_judge(self, meme: Meme) -> bool:
        """Returns whether any wording has a part that the model reads. If none has, the meme goes to review."""

    def features(self, meme: Meme) -> dict[str, Features]:
        """Returns the encoder's output by cache key.

        The part of a key after the slash must begin with the picture's digest or the meme's `text_digest`, as that
        is how erasure finds it.
        """

    def feature_keys(self, meme: Meme) -> set[str]:
        """Returns the keys of `features` without computing them."""

    def logits(self, memes: Sequence[Meme]) -> NDArray[np.float64]:
        """Returns the uncalibrated log-odds that each meme is hateful. A meme's batch must not affect its result."""

    @property
    def estimators(self) -> Mapping[Estimator, Estimate]:
        """It is empty for a model that has no early exit."""


def fast_precisions(model: Model, setting: Literal["auto"] | Precision) -> list[Precision]:
    """Returns the precisions below fp32 that the model, its device and the setting allow, the fastest first."""
    native = native_precisions(model.engine.device)
    if setting not in ("auto", "fp32", *native):
        raise BadInputError(
            f"The precision is set to {setting}, which this {model.engine.device.type.upper()} device lacks. "
            f"Set MEMESIFT_PRECISION to one of: {', '.join(['auto', *native, 'fp32'])}."
        )
    return [each for each in model.FASTEST_FIRST if each in native and setting in ("auto", each)]
