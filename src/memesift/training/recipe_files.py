"""Recipes by name, from those that ship, or from a user's file."""

from pathlib import Path

import yaml
from pydantic import ValidationError

from memesift.schema.errors import BadInputError, explain
from memesift.schema.recipe import Recipe

_SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


def load_recipe(name_or_path: str) -> Recipe:
    path = _SHIPPED.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise BadInputError(f"{name_or_path} is neither a recipe file nor one of: {', '.join(_SHIPPED)}.")
    try:
        fields = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise BadInputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(fields, dict):
        raise BadInputError(f"{path} must hold a recipe's settings, such as those in {_SHIPPED['visualbert']}.")
    try:
        return Recipe.model_validate({"name": path.stem} | fields, context={"folder": path.resolve().parent})
    except ValidationError as error:
        raise BadInputError(f"{path}: {explain(error)}") from None
