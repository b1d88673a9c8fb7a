"""Reads the policies that ship with memesift, from the files in `builtin/`."""

from functools import cache
from pathlib import Path

import yaml

from memesift.schema.policy import PolicyDefinition

UNMEASURED = frozenset({"gore", "scams", "sexual"})
"""The shipped policies whose accuracy has not been measured on any data."""

_FOLDER = Path(__file__).with_name("builtin")


def shipped_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


@cache
def shipped_policy(name: str) -> PolicyDefinition:
    return PolicyDefinition.model_validate(yaml.safe_load((_FOLDER / f"{name}.yaml").read_bytes()))
