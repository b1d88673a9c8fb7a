"""The settings with which the starter is built. See training/starter/starter.yaml."""

from pydantic import Field, PositiveFloat, PositiveInt

from memesift.models.fusion.prior import Mix
from memesift.schema.recipes.parts import Location, Pretrained, Section, Share


class Source(Section):
    """A file of labelled texts that the text encoder learns from."""

    file: str
    """Its path in the data folder."""
    language: str
    sentences: PositiveInt | None = None
    """How many are drawn from it. By default, all that are short enough."""
    max_tokens: PositiveInt | None = None
    """It overrides `text_encoder.max_tokens` for this file."""


class FrameFile(Section):
    file: Location
    sentences: PositiveInt


class Pass(Section):
    """One pass of the text encoder over some sentences. It starts from the weights that the pass before left."""

    sources: list[Source] = Field(min_length=1)
    frames: list[FrameFile]
    learning_rate: PositiveFloat


class Tuning(Section):
    base: Pretrained
    layers: PositiveInt
    rank: PositiveInt
    batch_size: PositiveInt
    max_tokens: PositiveInt
    """Longer sentences are left out. They cost the most, and are longer than a meme's text."""
    disguised: Share
    """The share of the sentences that get a disguise."""


class Prompts(Section):
    sharpness: PositiveFloat
    subjects: list[str] = Field(default_factory=list)
    hateful: list[str] = Field(min_length=1)
    harmless: list[str] = Field(min_length=1)

    def filled(self, prompts: list[str]) -> list[str]:
        """Returns the prompts, with one that contains `{}` repeated for each of the subjects."""
        return [prompt.format(each) for prompt in prompts for each in (self.subjects if "{}" in prompt else [""])]


class Mixing(Section):
    hateful_sentences: Share
    """The share of hate in the traffic for which a text's score is a probability. A lower share gives lower scores."""
    picture: Mix
    both: Mix
    """These two are chosen and not fitted, as no set of labelled memes is cleared for commercial use."""


class PictureMix(Section):
    likeness: PositiveFloat
    bias: float


class TunedPolicy(Section):
    policy: Location
    """The policy's file. The tuned weights apply only to its rule's exact words."""
    sentences: Location
    """A file with a list of `violating` sentences and one of `allowed` ones."""
    overlaps: list[str] = Field(default_factory=list)
    """The policies whose violating sentences may violate this one too. Those of the rest count as allowed."""
    threshold: float = 0
    """The fitted logit that becomes a score of 0.5. It is chosen so that few harmless memes are flagged."""


class RuleTuning(Section):
    """What the weights for written rules are fitted on."""

    ordinary: Location
    topics: Location
    labelled: str
    """The path in the data folder of real texts with a label for each policy."""
    false_alarms: Share
    """The share of the sentences on other topics that a rule flags."""
    picture: PictureMix
    """It is chosen and not fitted, like the mixes for hate."""
    policies: dict[str, TunedPolicy]


class StarterConfig(Section):
    seed: int = 0
    passes: list[Pass] = Field(min_length=1)
    validation: list[str] = Field(min_length=1)
    """Files of labelled texts, relative to the data folder, on which the score of a text is calibrated."""
    checks: list[str] = Field(min_length=1)
    """Files of labelled memes on which the card's figures are measured. Nothing is fitted on them."""
    languages: list[str]
    text_encoder: Tuning
    towers: Pretrained
    prompts: Prompts
    mix: Mixing
    rules: RuleTuning | None = None
    notes: list[str]

    @property
    def source_files(self) -> list[str]:
        return list(dict.fromkeys(source.file for each in self.passes for source in each.sources))
