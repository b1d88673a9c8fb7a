"""Runs a batch through the stages in order, times each stage, and keeps refused items out of later stages.

To add a stage, subclass `Stage` in a new module of `stages/`, and add the class to `STAGES`.
"""

import time
from collections.abc import Sequence
from typing import Any

from memesift.home import Home
from memesift.models.cache import FeatureCache
from memesift.schema.errors import HomeError, MemesiftError
from memesift.schema.rule_preview import RulePreviewRequest
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.scorer import Scorer
from memesift.serving.wire import BatchReply, merge_with_refusals
from memesift.serving.worker.policies import LivePolicies
from memesift.serving.worker.stages import decode, explain, look_up, read, record, score
from memesift.serving.worker.stages.base import Batch, Stage
from memesift_client.replies import HATE, Refusal

STAGES: list[type[Stage[Any, Any]]] = [
    decode.DecodeStage,  # Submission -> DecodedMeme
    read.ReadStage,
    score.ScoreStage,  # DecodedMeme -> ScoredMeme
    look_up.LookUpStage,
    record.RecordStage,
    explain.ExplainStage,
]


class Pipeline:
    def __init__(
        self, scorer: Scorer, settings: Settings, home: Home | None, cache: FeatureCache | None = None
    ) -> None:
        """`scorer` is that of `hate`, and `cache` is its feature cache. With no home, no other policy is scored."""
        self._stages = [stage(scorer, settings, home) for stage in STAGES]
        self._hate_alone = PolicySet.of_hate(scorer)
        self._live = LivePolicies(scorer, home, cache) if home else None

    def run(
        self,
        items: Sequence[Submission | Refusal],
        *,
        record: bool = True,
        explain: bool = False,
        policy: str = HATE,
        partly: bool = False,
    ) -> BatchReply:
        """Returns a result for each item, in order. With `partly`, it answers only the first items that fit.

        With `explain`, it also explains each item's score under `policy`.
        """
        policies = self._live.current() if self._live else self._hate_alone
        latest: Sequence[Any] = items  # each item as the last stage returned it, or its refusal
        batch = Batch(latest, policies, record=record, explain=explain, explained_policy=policy, partly=partly)
        seconds = {}
        for stage in self._stages:
            batch = batch.with_items([each for each in latest if not isinstance(each, Refusal)])
            if stage.applies_to(batch):
                started = time.perf_counter()
                batch = stage.run(batch)
                seconds[stage.name] = time.perf_counter() - started
                latest = merge_with_refusals(latest, batch.items)
        results = [each if isinstance(each, Refusal) else each.verdict for each in latest]
        return BatchReply(
            results=results,
            seconds=seconds,
            new_candidates=batch.new_candidates,
            early_exits=batch.early_exits,
            explanations=batch.explanations,
            failed_policies=self._live.failed() if self._live else {},
        )

    def preview(self, request: RulePreviewRequest) -> BatchReply:
        """Tries a rule on the home's recent posts."""
        try:
            if self._live is None:
                raise HomeError("A rule is tried on a home's posts, and this worker was given no home.")
            return BatchReply(results=[], preview=self._live.preview(request))
        except MemesiftError as error:
            return BatchReply(results=[Refusal(error=error.problem())])
