"""Reads recipes, by name or from a user's file, and other YAML settings."""

from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import ValidationError

from memesift.models.registry import KINDS, recipe_class
from memesift.schema.errors import BadInputError, explain
from memesift.schema.recipes import Recipe
from memesift.schema.recipes.parts import Section

S = TypeVar("S", bound=Section)

_SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


def load_recipe(name_or_path: str) -> Recipe:
    path = _SHIPPED.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise BadInputError(f"{name_or_path} is neither a recipe file nor one of: {', '.join(_SHIPPED)}.")
    fields = _read_yaml(path)
    if not isinstance(fields, dict):
        raise BadInputError(f"{path} must hold a recipe's settings, such as those in {_SHIPPED['fusion']}.")
    return _validated(recipe_class(_kind(path, fields)), {"name": path.stem} | fields, path)


def read_config(schema: type[S], path: Path) -> S:
    return _validated(schema, _read_yaml(path), path)


def _read_yaml(path: Path) -> object:
    try:
        return yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise BadInputError(f"{path} is not valid YAML: {error}") from None


def _validated(schema: type[S], fields: object, path: Path) -> S:
    try:
        return schema.model_validate(fields, context={"folder": path.resolve().parent})
    except ValidationError as error:
        raise BadInputError(f"{path}: {explain(error)}") from None


def _kind(path: Path, fields: dict[str, object]) -> str:
    """Returns the kind of model that the file names, or else the first that has the most of the file's fields."""
    if "model" not in fields:
        return max(KINDS, key=lambda kind: len(fields.keys() & recipe_class(kind).model_fields.keys()))
    if (kind := str(fields["model"])) not in KINDS:
        raise BadInputError(f"{path}: model must be {' or '.join(KINDS)}.")
    return kind
