"""Stores the verdicts in one transaction. A verdict that cannot be stored gets the warning `not_stored`."""

from dataclasses import replace

from memesift.review.admission import ScoredMeme
from memesift.serving.worker.stages.base import Batch, Stage, log_failure


class RecordStage(Stage[ScoredMeme, ScoredMeme]):
    name = "record"

    def applies_to(self, batch: Batch[ScoredMeme]) -> bool:
        return batch.record

    def run(self, batch: Batch[ScoredMeme]) -> Batch[ScoredMeme]:
        to_store = [each for each in batch.items if each.submission.store is not False]
        if to_store and self.home:
            try:
                return replace(batch, new_candidates=self.home.traffic.record(to_store))
            except Exception as error:  # the caller still gets the verdict if the store fails
                log_failure(f"{len(to_store)} verdicts could not be stored.", error)
        for item in to_store:
            item.verdict.warnings.append("not_stored")
        return batch
