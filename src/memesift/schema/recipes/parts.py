"""What every recipe is made of."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


def _beside_the_recipe(name: str, info: ValidationInfo) -> str:
    """Makes a path absolute, so that it means the same to a later `retrain`. Other names stay as they are."""
    if not info.context:
        return name
    path = info.context["folder"] / Path(name).expanduser()
    return os.path.normpath(path) if path.exists() or name.startswith((".", "~")) else name


Location = Annotated[str, Field(min_length=1), AfterValidator(_beside_the_recipe)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Pretrained(Section):
    name: Location
    """A model on the Hugging Face Hub, or a folder."""
    revision: str | None = None


class Policy(Section):
    """What the two thresholds should achieve."""

    base_rate: Share = 0.01
    """The share of real traffic that is hateful."""
    block_precision: Share = 0.95
    review_recall: Share = 0.8


class PseudoLabels(Section):
    cutout: float = Field(0.5, ge=0, lt=1)
    """The side of the grey square, as a share of the picture's short side. 0 trains on the picture as it is."""


class BaseRecipe(Section):
    format: Literal[1] = 1
    name: str
    seed: int = Field(0, ge=0, lt=2**32)
    decisions: Policy = Policy()
    pseudo_labels: PseudoLabels = PseudoLabels()
