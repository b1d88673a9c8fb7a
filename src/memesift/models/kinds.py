"""The two kinds of model. Each has a recipe and an encoder, gives features and logits, and can be saved."""

from pathlib import Path
from typing import Literal

import numpy as np
import torch

from memesift.models.cache import FeatureCache, Features
from memesift.models.devices import native_precisions
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import unit
from memesift.models.visualbert.model import VisualBert
from memesift.schema.card import Precision
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Meme
from memesift.schema.recipes import Recipe

Model = Fusion | VisualBert


def load_model(folder: Path, recipe: Recipe, preprocessing: int, cache: FeatureCache, device: torch.device) -> Model:
    if recipe.model == "fusion":
        return Fusion.load(folder, recipe, preprocessing, cache, device)
    return VisualBert.load(folder, recipe, preprocessing, cache, device)


def fast_precisions(model: Model, setting: Literal["auto"] | Precision) -> list[Precision]:
    """Those under fp32 that the model may take on its device, the fastest first."""
    native = [each for each in model.FASTEST_FIRST if each in native_precisions(model.engine.device)]
    if setting not in ("auto", "fp32", *native):
        raise BadInputError(
            f"The precision is set to {setting}, which this {model.engine.device.type.upper()} device lacks. "
            f"Set MEMESIFT_PRECISION to one of: {', '.join(['auto', *native, 'fp32'])}."
        )
    return [each for each in native if setting in ("auto", each)]


def directions(model: Model, meme: Meme) -> dict[str, Features]:
    """A unit vector for each frozen encoder: its output, averaged over the meme's windows or regions."""
    sums: dict[str, Features] = {}
    for key, features in model.features(meme).items():
        encoder = key.partition("/")[0]
        sums[encoder] = sums.get(encoder, 0) + np.atleast_2d(features).sum(axis=0)
    return {encoder: unit(total) for encoder, total in sums.items()}
