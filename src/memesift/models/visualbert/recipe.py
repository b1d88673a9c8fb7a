"""The recipe of the paper's model."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, PositiveFloat, PositiveInt, model_validator

from memesift.schema.recipes.parts import BaseRecipe, Location, Section, Share


class DetectedRegions(Section):
    count: PositiveInt = 100
    nms_iou: Share = 0.5
    short_side: int | None = Field(800, ge=32)
    long_side: int | None = Field(1333, ge=32)
    """For either side, None means the size that the detector was made for."""


class TorchvisionRegions(DetectedRegions):
    extractor: Literal["torchvision"] = "torchvision"
    weights: Location = "COCO_V1"
    """`COCO_V1`, a checkpoint file, or `random` (seeded) for tests and speed measurements."""
    backbone: Literal["resnet18", "resnet34", "resnet50", "resnet101", "resnet152"] = "resnet50"
    proposals: PositiveInt = 1000
    norm_epsilon: float = Field(0.0, ge=0)
    """The batch norms' epsilon, which a checkpoint does not record. It is 0 in `COCO_V1` and models tuned from it."""
    layer: Literal["fc6", "fc7"] = "fc6"


class Detectron2Regions(DetectedRegions):
    extractor: Literal["detectron2"]
    short_side: int | None = Field(None, ge=32)
    long_side: int | None = Field(None, ge=32)
    config: Location
    """A YAML or Python config file, the name of one in detectron2's model zoo, or maskrcnn-benchmark's YAML."""
    weights: Location
    overrides: dict[str, JsonValue] = Field(default_factory=dict)
    layer: Literal["fc6", "fc7"] = "fc6"


class DetrRegions(DetectedRegions):
    extractor: Literal["detr"]
    weights: Location = "facebook/detr-resnet-50"
    revision: str | None = None


class PrecomputedRegions(Section):
    extractor: Literal["precomputed"] = "precomputed"
    folder: Location
    count: PositiveInt = 100
    width: PositiveInt = 2048


def _torchvision_unless_named(section: object) -> object:
    return {"extractor": "torchvision"} | section if isinstance(section, dict) else section


Regions = Annotated[
    TorchvisionRegions | Detectron2Regions | DetrRegions | PrecomputedRegions,
    Field(discriminator="extractor"),
    BeforeValidator(_torchvision_unless_named),
]


class Transformer(Section):
    start_from: Location | None = None
    """A VisualBERT or BERT checkpoint. By default, the COCO-pretrained VisualBERT as wide as the regions."""
    revision: str | None = None
    tokenizer: Location | None = None
    """By default, a BERT checkpoint's own tokenizer, or uncased BERT's for a VisualBERT checkpoint, which has none."""
    max_tokens: int = Field(128, ge=3, le=512)


class Schedule(Section):
    updates: PositiveInt = 3500
    batch_size: PositiveInt = 80
    micro_batch_size: PositiveInt = 16
    """Memes in one forward pass. Gradients accumulate up to `batch_size`, so this sets only memory and speed."""
    learning_rate: PositiveFloat = 5e-5
    weight_decay: float = Field(0.01, ge=0)
    warmup_updates: int = Field(500, ge=0)
    decay: Literal["linear", "cosine"] = "cosine"
    max_gradient_norm: PositiveFloat = 1.0
    precision: Literal["auto", "fp32", "fp16", "bf16"] = "auto"
    checkpoint_every: PositiveInt = 250
    holdout: float = Field(0.1, gt=0, le=0.5)

    @model_validator(mode="after")
    def _warms_up_in_time(self) -> Self:
        if self.warmup_updates >= self.updates:
            raise ValueError(f"warmup_updates ({self.warmup_updates}) must be less than updates ({self.updates})")
        return self


class VisualBertRecipe(BaseRecipe):
    model: Literal["visualbert"] = "visualbert"
    regions: Regions = TorchvisionRegions()
    transformer: Transformer = Transformer()
    training: Schedule = Schedule()

    @property
    def holdout_share(self) -> float:
        return self.training.holdout

    @property
    def reads_precomputed_features(self) -> bool:
        return isinstance(self.regions, PrecomputedRegions)

    def with_precomputed_features(self, folder: Path) -> Self:
        settings = self.regions.model_dump(include={"count", "width"})
        return self.model_copy(update={"regions": PrecomputedRegions(folder=str(folder.resolve()), **settings)})
