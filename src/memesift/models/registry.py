"""The kinds of model. To add one, write a folder beside this file and add its line to `KINDS`.

The folder has the kind's name, and at least two modules:
- `recipe.py` has a subclass of `BaseRecipe` whose field `model` is the kind's name. The gateway and the command line
  parse recipes, so this module must not import PyTorch.
- `model.py` has a class that follows the protocol `Model`.

Each module is imported when it is first needed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

if TYPE_CHECKING:
    from memesift.models.protocol import Model
    from memesift.schema.recipes.parts import BaseRecipe


class Kind(NamedTuple):
    recipe: str
    """The name of the class in `recipe.py`."""
    model: str
    """The name of the class in `model.py`."""
    trainer: str | None = None
    """A module that follows the protocol `training.fit.Trainer`. A kind without one is only calibrated."""


KINDS = {
    "fusion": Kind("FusionRecipe", "Fusion", trainer="memesift.training.fusion.fit"),
    "visualbert": Kind("VisualBertRecipe", "VisualBert", trainer="memesift.training.visualbert.trainer"),
    "classifier": Kind("ClassifierRecipe", "Classifier"),
}
"""By the value of `model` in a recipe. The first is the default."""


def recipe_class(kind: str) -> "type[BaseRecipe]":
    return cast("type[BaseRecipe]", getattr(import_module(f"memesift.models.{kind}.recipe"), KINDS[kind].recipe))


def model_class(kind: str) -> "type[Model]":
    return cast("type[Model]", getattr(import_module(f"memesift.models.{kind}.model"), KINDS[kind].model))


def is_trainable(recipe: "BaseRecipe") -> bool:
    return KINDS[recipe.model].trainer is not None
