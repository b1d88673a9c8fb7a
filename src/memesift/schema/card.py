"""The model card, which describes a version and is stored in its archive."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from memesift.schema.early_exit import EarlyExits
from memesift.schema.meme import LabelSource, Split
from memesift.schema.recipes import Recipe
from memesift.schema.recipes.parts import Pretrained
from memesift_client.replies import HATE

ARCHIVE_FORMAT = 1
STARTER = "starter"
"""The name of a home's first starter. Later ones are `starter-2` and so on. Trained versions are numbered from 1.

Under any policy but `hate`, it names the untrained model: the policy's rule on the current starter, or its classifier.
"""

Precision = Literal["fp32", "fp16", "bf16", "int8"]
"""The precision of the networks' matrix products."""


def is_starter(version: str) -> bool:
    return version.startswith(STARTER)


class Calibration(BaseModel):
    """score = sigmoid(slope * logit + intercept)"""

    slope: float = 1.0
    intercept: float = 0.0


class Thresholds(BaseModel):
    review: float = 0.5
    block: float | None = None
    """With None, nothing is blocked."""


class ScoreCounts(BaseModel):
    """How many memes of each class score at or above each of `stats.thresholds.CUTS`, the first of which is 0."""

    hateful: list[int]
    harmless: list[int]


class Evaluation(BaseModel):
    n: int
    positives: int
    auroc: float | None
    """None when only one class is present."""
    accuracy: float | None
    f1: float | None
    ece: float | None
    """All three are None when `n` is 0."""
    intervals: dict[str, tuple[float, float]]
    """95% bootstrap intervals, by the metric's name."""


UNMEASURED = Evaluation(n=0, positives=0, auroc=None, accuracy=None, f1=None, ece=None, intervals={})


class Fidelity(BaseModel):
    """How a version's scores in a lower precision compare with its scores in fp32."""

    n: int
    same_decisions: float
    """The share of the `n` memes that get the same decision."""
    auroc_change: float | None
    """None when only one class is present."""
    mean_score_change: float
    largest_score_change: float
    passed: bool
    emulated: bool = False
    """The machine lacked the precision, so it rounded the linear maps' weights, inputs and outputs in fp32."""

    def __str__(self) -> str:
        auroc = "" if self.auroc_change is None else f", and AUROC by {100 * self.auroc_change:+.2f} points"
        outcome = "passes" if self.passed else "fails"
        return (
            f"{self.same_decisions:.1%} of {self.n} decisions are those of fp32; a score moves by "
            f"{self.mean_score_change:.4f} on average{auroc}. It {outcome}{', emulated' * self.emulated}."
        )


class DataFile(BaseModel):
    name: str
    sha256: str
    rows: int
    skipped: int


class ExampleCount(BaseModel):
    split: Split
    source: LabelSource
    memes: int
    hateful: int


class Checkpoint(BaseModel):
    update: int
    loss: float
    """The mean training loss since the previous checkpoint."""
    holdout_auroc: float


class ModelCard(BaseModel):
    format: Literal[1] = 1
    version: str
    policy: str = HATE
    revision: int = 1
    """The revision of the policy under which it was made."""
    parent: str | None
    created: datetime
    memesift: str
    recipe: Recipe
    preprocessing: int
    encoder: str
    """The encoder's identity, under which its features are cached."""
    downloads: list[Pretrained]
    """The pretrained networks that it needs and that its archive does not contain."""
    calibration: Calibration
    thresholds: Thresholds
    held_out: Evaluation
    """The figures on training memes, each scored by a model that had not learnt from it."""
    held_out_scores: ScoreCounts
    traffic_shares: list[float] | None = None
    """The share of real traffic that scored at or above each of the cuts, if `retrain` had a sample to measure."""
    files: list[DataFile]
    counts: list[ExampleCount]
    judge: str | None = None
    """The model whose answers it learnt from. `counts` has their number, under the source `judge`."""
    checkpoints: list[Checkpoint]
    validation: Evaluation
    validation_copies: int | None = None
    """How many validation memes have a picture that is also in the training data."""
    learnt_in: Precision = "fp32"
    """The precision of the features that it was trained on."""
    fidelity: dict[Precision, Fidelity] = {}
    """The result for each precision that was checked. If none passed, it scores in fp32."""
    early_exits: EarlyExits = {}
    """The result for each shortcut that was checked. If none passed, no post stops early."""
    languages: list[str] | None = None
    """The ISO 639-1 codes of the languages that it can judge. None if that is not known."""
    notes: list[str] = []
    """What a user must know before relying on it."""

    @property
    def is_measured(self) -> bool:
        """Whether it has an archive of its own. Only a policy's untrained model has none."""
        return self.policy == HATE or not is_starter(self.version)

    @property
    def is_calibrated(self) -> bool:
        """Whether people's labels have calibrated it. An untrained model has had none, nor may one a judge taught."""
        return bool(self.held_out_scores.hateful)

    @property
    def takes_the_starters_precision(self) -> bool:
        """Whether it scores in a fast precision with no check of its own, so that policies share one encoder.

        That holds for a version of any policy but `hate` that learnt on the starter's own encoder in a fast precision.
        The encoder was checked in that precision, and the gate measured this version in it.
        """
        return self.policy != HATE and self.learnt_in != "fp32" and not self.fidelity
