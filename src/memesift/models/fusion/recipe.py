"""The recipe of the default model."""

from typing import Literal

from pydantic import Field, PositiveInt

from memesift.schema.recipes.parts import BaseRecipe, Pretrained, Section

SIGLIP2_BASE = Pretrained(name="google/siglip2-base-patch16-224", revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")


class HeadSettings(Section):
    landmarks: PositiveInt = 4096
    """The most training memes that a new one is compared with."""
    sharpness: float = Field(2.0, gt=0, le=20)
    """How fast likeness falls with the angle between two memes. Near 0, an expert is linear."""
    emphasis: float = Field(0.8, ge=0, le=2)
    """How much more likeness goes by the main ways in which the training memes differ. At 0, all ways count alike."""
    penalty: float = Field(2.0, ge=0.1, le=1e6)


class FusionRecipe(BaseRecipe):
    model: Literal["fusion"] = "fusion"
    towers: Pretrained = SIGLIP2_BASE
    starter: bool = True
    """Whether to build on the starter: its text encoder, and its judgement until the labels overrule it."""
    head: HeadSettings = HeadSettings()

    @property
    def builds_on_the_starter(self) -> bool:
        return self.starter
