"""How the starter is built. See training/starter/starter.yaml."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from memesift.schema.recipes.parts import Location, Pretrained, Section, Share


class Files(Section):
    """Relative to the data folder."""

    sentences: str
    validation: str
    captions: str
    memes: str


class Tuning(Section):
    base: Pretrained
    layers: PositiveInt
    rank: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    max_tokens: PositiveInt
    """Longer sentences are left out. They cost the most, and are longer than a meme's text."""
    made_sentences: PositiveInt


class Prompts(Section):
    sharpness: PositiveFloat
    hateful: list[str] = Field(min_length=1)
    harmless: list[str] = Field(min_length=1)


class Mixing(Section):
    hateful_memes: Share
    hateful_sentences: Share
    """Shares of the traffic for which a score is a probability. The lower they are, the fewer scores reach 0.5."""
    harmless_captions: NonNegativeInt
    everyday_weight: PositiveFloat = 0.3
    """What an unlabelled picture counts for in the probe, as a harmless one."""
    probe_penalty: PositiveFloat = 3.0


class StarterConfig(Section):
    seed: int = 0
    files: Files
    frames: Location
    text_encoder: Tuning
    towers: Pretrained
    prompts: Prompts
    mix: Mixing
    notes: list[str]
