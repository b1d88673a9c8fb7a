"""Reads recipes, by name or from a user's file."""

from pathlib import Path

from memesift.inputs.config_files import parse_config, read_yaml
from memesift.models.registry import KINDS, recipe_class
from memesift.schema.errors import BadInputError
from memesift.schema.recipes import Recipe

_SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


def load_recipe(name_or_path: str) -> Recipe:
    path = _SHIPPED.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise BadInputError(f"{name_or_path} is neither a recipe file nor one of: {', '.join(_SHIPPED)}.")
    fields = read_yaml(path)
    if not isinstance(fields, dict):
        raise BadInputError(f"{path} must hold a recipe's settings, such as those in {_SHIPPED['fusion']}.")
    return parse_config(recipe_class(_kind(path, fields)), {"name": path.stem} | fields, path)


def _kind(path: Path, fields: dict[str, object]) -> str:
    """Returns the kind of model that the file names, or else the first that has the most of the file's fields."""
    if "model" not in fields:
        return max(KINDS, key=lambda kind: len(fields.keys() & recipe_class(kind).model_fields.keys()))
    if (kind := str(fields["model"])) not in KINDS:
        raise BadInputError(f"{path}: model must be {' or '.join(KINDS)}.")
    return kind
