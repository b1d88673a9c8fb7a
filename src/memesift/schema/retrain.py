"""The record of one retraining run and of what it measured."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, JsonValue, computed_field

from memesift.schema.errors import HomeError

Outcome = Literal["promoted", "rejected", "skipped"]
Stage = Literal["starting", "collecting", "selecting", "training", "judging", "publishing"]


class RetrainBusyError(HomeError):
    status, code = 409, "retrain_running"

    def __init__(self, policy: str | None) -> None:
        its = f", for {policy}" if policy else ""
        super().__init__(f"Another retrain is running in this home{its}. Try again when it has ended.")


class RunEndedError(HomeError):
    """A run cannot go on or be cancelled, because it has ended or is about to."""

    status, code = 409, "run_ended"


class Comparison(BaseModel):
    """Two models' AUROC on the same memes."""

    n: int
    positives: int
    before: float
    after: float
    low: float
    high: float
    """`low` and `high` are one-sided 95% bounds on the gain, from a paired bootstrap."""

    @property
    def gain(self) -> float:
        return self.after - self.before

    def __str__(self) -> str:
        return (
            f"AUROC went from {100 * self.before:.1f} to {100 * self.after:.1f} on {self.n} memes "
            f"({100 * self.low:+.1f} to {100 * self.high:+.1f})"
        )


class LiveAndChallenger(BaseModel):
    live: float
    challenger: float


class GateMeasurements(BaseModel):
    """The gate's measurements. A field is None if there was no data to measure it on."""

    fixed: Comparison | None = None
    held_back: Comparison | None = None
    ece: LiveAndChallenger | None = None
    """The expected calibration error, beyond what chance would give on this number of memes."""
    reviewed: LiveAndChallenger | None = None
    """The share of traffic that is sent to review for its score."""
    blocked: LiveAndChallenger | None = None
    """The share of traffic that is blocked."""
    sampled: int | None = None
    """How many sampled posts those shares were measured on. If 0, they were measured on labelled memes."""
    recall: LiveAndChallenger | None = None
    """The share of hateful memes that is sent to review or blocked, in the set on which the gate decides."""
    mentions: dict[str, LiveAndChallenger] = {}
    """For each identity group, how much its name adds to the log-odds of a harmless sentence."""
    new_labels: Comparison | None = None
    """Compares the live model with chance, on the labels that it was not trained on."""


class GateCheck(BaseModel):
    """One condition that a challenger must meet to go live."""

    name: str
    figure: str
    """What was measured."""
    limit: str
    fault: str | None
    """If the check failed, the sentence that the run's `reason` has for it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.fault is None


class JudgeAccuracy(BaseModel):
    """How a judge's answers compare with people's labels of the same memes."""

    n: int
    balanced: float
    """The mean of its accuracy on the violating memes and its accuracy on the harmless ones."""
    low: float
    """The one-sided 95% lower bound of that."""
    is_refused: bool
    """Whether the labels show it to be worse than chance, or are enough and do not show it to be better."""

    def __str__(self) -> str:
        return f"On {self.n} of people's labels, its balanced accuracy is {self.balanced:.0%} (at least {self.low:.0%})"


class JudgeRecord(BaseModel):
    model: str
    answers: int
    """How many kept memes have its answer and no person's label."""
    accuracy: JudgeAccuracy | None
    is_used: bool
    """Whether the run's pseudo-labels were chosen from its answers, and not from the live version's scores."""
    lacking: tuple[int, int] = (0, 0)
    """How many more violating and harmless answers it would take to train on them with too few of people's labels."""


class Selection(BaseModel):
    """Counts of the examples that one run added, and of how its pseudo-labels were selected."""

    labels: int = 0
    """How many of people's labels the challenger is trained on and the live version was not."""
    held_back: int = 0
    without_picture: int = 0
    candidates: int = 0
    """How many memes were kept from traffic as candidates for pseudo-labels."""
    pool: int = 0
    judge: JudgeRecord | None = None
    fell: dict[str, int] = {}
    """How many candidates and pool memes, or answers, each selection step dropped, in the order of the steps."""
    hateful: int = 0
    not_hateful: int = 0
    control: Comparison | None = None
    """Compares a model trained without the pseudo-labels (`before`) and one trained with them (`after`)."""
    pseudo_labels_kept: bool = False


class RetrainResult(BaseModel):
    outcome: Outcome
    reason: str
    version: str | None = None
    """The challenger's version, if one was trained."""
    waiting: bool = False
    """Whether the challenger waits for a person to promote it."""
    selection: Selection = Selection()
    gate: GateMeasurements | None = None
    checks: list[GateCheck] = []


class RetrainRun(BaseModel):
    """The stored record of one run. The challenger's card and examples hold its recipe, seed and data."""

    format: Literal[1] = 1
    number: int | None = None
    """It is given when the run is stored."""
    started_at: datetime
    finished_at: datetime | None = None
    live: str
    seed: int
    settings: dict[str, JsonValue]
    stage: Stage = "starting"
    """How far it is, while it runs."""
    turn: RetrainResult | None = None
    error: str | None = None
    cancelled_by: str | None = None

    @property
    def is_running(self) -> bool:
        return self.turn is None and self.error is None and self.cancelled_by is None
