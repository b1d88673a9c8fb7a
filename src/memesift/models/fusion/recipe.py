"""The recipe of the default model."""

from typing import Literal

from pydantic import Field, PositiveInt

from memesift.schema.recipes.parts import BaseRecipe, Pretrained, Section

SIGLIP2_BASE = Pretrained(name="google/siglip2-base-patch16-224", revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")


class HeadSettings(Section):
    landmarks: PositiveInt = 4096
    """The highest number of training memes that a new meme is compared with."""
    sharpness: float = Field(2.0, gt=0, le=20)
    """How fast similarity falls with the angle between two memes. Near 0, an expert is linear."""
    emphasis: float = Field(0.8, ge=0, le=2)
    """How strongly similarity favours the principal axes of the training memes. At 0, all axes count equally."""
    penalty: float = Field(2.0, ge=0.1, le=1e6)


class FusionRecipe(BaseRecipe):
    model: Literal["fusion"] = "fusion"
    towers: Pretrained = SIGLIP2_BASE
    starter: bool = True
    """Whether to use the starter's text encoder, and to start from its scores until the labels outweigh them."""
    head: HeadSettings = HeadSettings()
    rule: str | None = Field(None, pattern=r"\S", exclude_if=lambda rule: rule is None)
    """A written rule to start from, in the place of the starter's scores for hate."""

    @property
    def builds_on_the_starter(self) -> bool:
        return self.starter
