"""Recipes, by name or from a user's file, and other settings in YAML."""

from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import ValidationError

from memesift.schema.errors import BadInputError, explain
from memesift.schema.recipes import Recipe
from memesift.schema.recipes.fusion import FusionRecipe
from memesift.schema.recipes.parts import Section
from memesift.schema.recipes.visualbert import VisualBertRecipe

S = TypeVar("S", bound=Section)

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
        raise BadInputError(f"{path} must hold a recipe's settings, such as those in {_SHIPPED['fusion']}.")
    try:
        return _kind(path, fields).model_validate(
            {"name": path.stem} | fields, context={"folder": path.resolve().parent}
        )
    except ValidationError as error:
        raise BadInputError(f"{path}: {explain(error)}") from None


def read_config(kind: type[S], path: Path) -> S:
    try:
        return kind.model_validate(yaml.safe_load(path.read_bytes()), context={"folder": path.resolve().parent})
    except yaml.YAMLError as error:
        raise BadInputError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise BadInputError(f"{path}: {explain(error)}") from None


def _kind(path: Path, fields: dict[str, object]) -> type[Recipe]:
    """The model that the file names, or else the one whose sections it has."""
    has_visualberts = fields.keys() & VisualBertRecipe.model_fields.keys() - FusionRecipe.model_fields.keys()
    match fields.get("model", "visualbert" if has_visualberts else "fusion"):
        case "fusion":
            return FusionRecipe
        case "visualbert":
            return VisualBertRecipe
    raise BadInputError(f"{path}: model must be fusion or visualbert.")
