"""A recipe: everything that says how to train a model, as a user writes it in YAML."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from memesift.schema.errors import BadInputError
from memesift.schema.recipes.fusion import FusionRecipe
from memesift.schema.recipes.visualbert import PrecomputedRegions, VisualBertRecipe

Recipe = Annotated[FusionRecipe | VisualBertRecipe, Field(discriminator="model")]


def reading_features(recipe: Recipe, folder: Path) -> VisualBertRecipe:
    """The same recipe on a folder of precomputed features."""
    if not isinstance(recipe, VisualBertRecipe):
        raise BadInputError(f"Precomputed regions are for VisualBERT, and {recipe.name} is not a VisualBERT recipe.")
    settings = recipe.regions.model_dump(include={"count", "width"})
    return recipe.model_copy(update={"regions": PrecomputedRegions(folder=str(folder.resolve()), **settings)})


def reads_precomputed_features(recipe: Recipe) -> bool:
    return isinstance(recipe, VisualBertRecipe) and isinstance(recipe.regions, PrecomputedRegions)


def builds_on_the_starter(recipe: Recipe) -> bool:
    return isinstance(recipe, FusionRecipe) and recipe.starter
