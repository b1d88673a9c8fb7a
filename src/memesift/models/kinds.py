"""The two kinds of model. Each has a recipe and an encoder, gives features and logits, and can be saved."""

from pathlib import Path

import numpy as np
import torch

from memesift.models.cache import FeatureCache, Features
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import unit
from memesift.models.visualbert import VisualBert
from memesift.schema.meme import Meme
from memesift.schema.recipes import Recipe

Model = Fusion | VisualBert


def load_model(folder: Path, recipe: Recipe, cache: FeatureCache, device: torch.device) -> Model:
    if recipe.model == "fusion":
        return Fusion.load(folder, recipe, cache, device)
    return VisualBert.load(folder, recipe, cache, device)


def directions(model: Model, meme: Meme) -> dict[str, Features]:
    """A unit vector for each frozen encoder: its output, averaged over the meme's windows or regions."""
    sums: dict[str, Features] = {}
    for key, features in model.features(meme).items():
        encoder = key.partition("/")[0]
        sums[encoder] = sums.get(encoder, 0) + np.atleast_2d(features).sum(axis=0)
    return {encoder: unit(total) for encoder, total in sums.items()}
