"""The interface of a stage, and the batch that passes from one stage to the next."""

import logging
import traceback
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from memesift.home import Home
from memesift.schema.early_exit import ExitOutcome
from memesift.schema.errors import MemesiftError
from memesift.schema.explanation import Explanation
from memesift.schema.meme import Meme
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.scorer import Scorer

log = logging.getLogger(__name__)

In = TypeVar("In")
Out = TypeVar("Out")


class DecodedMeme(NamedTuple):
    submission: Submission
    meme: Meme


@dataclass(frozen=True)
class Batch(Generic[In]):
    """The items, the options from the `BatchRequest`, and what the stages have added for the `BatchReply`."""

    items: Sequence[In]
    policies: PolicySet
    """The policies that were enabled when the batch arrived, with their models."""
    record: bool
    explain: bool
    explained_policy: str
    partly: bool
    new_candidates: list[bool] = field(default_factory=list)
    early_exits: list[tuple[str, ExitOutcome]] = field(default_factory=list)
    explanations: list[Explanation] = field(default_factory=list)

    def with_items(self: "Batch[Any]", items: Sequence[Out]) -> "Batch[Out]":
        return replace(self, items=items)


class Stage(ABC, Generic[In, Out]):
    name: ClassVar[str]
    """The `stage` label of the metric `memesift_stage_seconds`."""

    def __init__(self, scorer: Scorer, settings: Settings, home: Home | None) -> None:
        self.scorer = scorer
        """That of `hate`, which TorchServe loaded."""
        self.settings = settings
        self.home = home
        """None in a stock TorchServe that was given no home."""

    def applies_to(self, batch: Batch[In]) -> bool:
        """Returns False to skip this stage for the batch."""
        return True

    @abstractmethod
    def run(self, batch: Batch[In]) -> Batch[Out]:
        """Returns a batch with one item for each given item, in the same order.

        To refuse an item, return a `Refusal` in its position. Later stages do not see it. Never drop an item: results
        are matched by position, so only `DecodeStage` may cut off the batch's end. An exception fails the whole batch.
        """


def log_failure(message: str, error: Exception) -> None:
    """Logs an error. Of a library's error it logs only the type and the traceback, as its text may quote the meme."""
    if isinstance(error, MemesiftError | OSError):
        log.error("%s %s", message, error)
    else:
        log.error("%s %s in:\n%s", message, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
