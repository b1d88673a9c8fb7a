"""The two kinds of model. Each has a recipe and an encoder, gives features and logits, and can be saved."""

from pathlib import Path

import torch

from memesift.models.cache import FeatureCache
from memesift.models.fusion.model import Fusion
from memesift.models.visualbert import VisualBert
from memesift.schema.recipes import Recipe

Model = Fusion | VisualBert


def load_model(folder: Path, recipe: Recipe, cache: FeatureCache, device: torch.device) -> Model:
    if recipe.model == "fusion":
        return Fusion.load(folder, recipe, cache, device)
    return VisualBert.load(folder, recipe, cache, device)
