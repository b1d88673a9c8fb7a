"""Reads a YAML file of settings into a Pydantic model. Its errors name the file and the field."""

from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import ValidationError

from memesift.schema.errors import BadInputError, explain
from memesift.schema.recipes.parts import Section

S = TypeVar("S", bound=Section)


def read_config(schema: type[S], path: Path) -> S:
    return parse_config(schema, read_yaml(path), path)


def read_yaml(path: Path) -> object:
    try:
        return yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise BadInputError(f"{path} is not valid YAML: {error}") from None


def parse_config(schema: type[S], fields: object, path: Path) -> S:
    try:
        return schema.model_validate(fields, context={"folder": path.resolve().parent})
    except ValidationError as error:
        raise BadInputError(f"{path}: {explain(error)}") from None
