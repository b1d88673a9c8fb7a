"""A recipe says how to make a model. Users write it in YAML, and each kind of model defines its own fields."""

from typing import Annotated, Any, Union

from pydantic import Discriminator, GetCoreSchemaHandler, GetPydanticSchema

from memesift.models.registry import KINDS, recipe_class
from memesift.schema.recipes.parts import BaseRecipe


def _schema_of_any_kind(_: object, handler: GetCoreSchemaHandler) -> Any:
    """Runs when a class with a `Recipe` field is defined, and no sooner, as the kinds' recipes import this package."""
    classes = tuple(map(recipe_class, KINDS))
    return handler.generate_schema(Annotated[Union[classes], Discriminator("model")])  # noqa: UP007


Recipe = Annotated[BaseRecipe, GetPydanticSchema(_schema_of_any_kind)]
"""Pydantic parses a field of this type as the recipe of the kind that `model` names."""
