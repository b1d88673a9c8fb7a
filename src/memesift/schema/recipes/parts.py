"""The base class of recipes, and the sections that they share."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationInfo, model_validator

from memesift.schema.errors import BadInputError


def _beside_the_recipe(name: str, info: ValidationInfo) -> str:
    """Resolves a path against the recipe's folder, so that a later `retrain` finds it. A hub name is left as it is."""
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


class DecisionTargets(Section):
    """What the two thresholds should achieve."""

    base_rate: Share = 0.01
    """The share of real traffic that is hateful."""
    block_precision: Share = 0.95
    review_recall: Share = 0.8


class PseudoLabels(Section):
    method: Literal["measured", "paper", "none"] = "measured"
    precision: Share = 0.9
    """For `measured`: the precision that each class's threshold must have reached on labelled memes."""
    per_class: float = Field(1.0, gt=0, le=100)
    """For `measured`: the most pseudo-labels of one class, as a multiple of its labelled training memes."""
    per_sender: PositiveInt = 20
    high: float = Field(0.995, ge=0.5, le=1)
    low: float = Field(0.005, ge=0, le=0.5)
    """For `paper`: the two thresholds on the uncalibrated probability."""
    weight: float = Field(0.3, ge=0.01, le=1)
    """A pseudo-label's weight in training, where a person's label weighs 1."""
    cutout: float = Field(0, ge=0, lt=1)
    """The side of the grey square, as a share of the picture's short side. 0 trains on the picture as it is."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, section: Any) -> Any:
        section = {"method": section} if isinstance(section, str) else section
        is_paper = isinstance(section, dict) and section.get("method") == "paper"
        return {"weight": 1, "cutout": 0.5} | section if is_paper else section


class BaseRecipe(Section):
    """The fields of every recipe, and what other code may ask of one without loading its model."""

    format: Literal[1] = 1
    name: str
    seed: int = Field(0, ge=0, lt=2**32)
    decisions: DecisionTargets = DecisionTargets()
    pseudo_labels: PseudoLabels = PseudoLabels()
    model: str
    """The kind of model: a key of `models.registry.KINDS`."""

    @property
    def builds_on_the_starter(self) -> bool:
        return False

    @property
    def holdout_share(self) -> float | None:
        """The share of the training data that is held out to calibrate on. None if the trainer cross-validates."""
        return None

    @property
    def reads_precomputed_features(self) -> bool:
        """Whether its encoder is a folder of features, so that it cannot score a new picture."""
        return False

    def with_precomputed_features(self, folder: Path) -> Self:
        raise BadInputError(f"Precomputed regions are for VisualBERT, and {self.name} is not a VisualBERT recipe.")
