"""Runs a batch through the stages in order, times each stage, and keeps refused items out of later stages.

To add a stage, subclass `Stage` in a new module of `stages/`, and add the class to `STAGES`.
"""

import time
from collections.abc import Sequence
from typing import Any

from memesift.home import Home
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.scoring.scorer import Scorer
from memesift.serving.wire import BatchReply, merge_with_refusals
from memesift.serving.worker.stages import decode, explain, look_up, read, record, score
from memesift.serving.worker.stages.base import Batch, Stage
from memesift_client.replies import Refusal

STAGES: list[type[Stage[Any, Any]]] = [
    decode.DecodeStage,  # Submission -> DecodedMeme
    read.ReadStage,
    score.ScoreStage,  # DecodedMeme -> ScoredMeme
    look_up.LookUpStage,
    record.RecordStage,
    explain.ExplainStage,
]


class Pipeline:
    def __init__(self, scorer: Scorer, settings: Settings, home: Home | None) -> None:
        self._stages = [stage(scorer, settings, home) for stage in STAGES]

    def run(
        self, items: Sequence[Submission | Refusal], *, record: bool = True, explain: bool = False, partly: bool = False
    ) -> BatchReply:
        """Returns a result for each item, in order. With `partly`, it answers only the first items that fit."""
        latest: Sequence[Any] = items  # each item as the last stage returned it, or its refusal
        batch = Batch(latest, record=record, explain=explain, partly=partly)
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
            results=results, seconds=seconds, new_candidates=batch.new_candidates, explanations=batch.explanations
        )
