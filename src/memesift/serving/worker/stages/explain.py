"""Explains each verdict for the console, if the request asks for that."""

from dataclasses import replace

from memesift.home import Home
from memesift.review.admission import ScoredMeme
from memesift.schema.settings import Settings
from memesift.scoring.explainer import Explainer
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.stages.base import Batch, Stage


class ExplainStage(Stage[ScoredMeme, ScoredMeme]):
    name = "explain"

    def __init__(self, scorer: Scorer, settings: Settings, home: Home | None) -> None:
        super().__init__(scorer, settings, home)
        self._explainer = Explainer(scorer, home.labels, home.features) if home else None

    def applies_to(self, batch: Batch[ScoredMeme]) -> bool:
        return batch.explain

    def run(self, batch: Batch[ScoredMeme]) -> Batch[ScoredMeme]:
        if self._explainer is None:
            return batch
        return replace(batch, explanations=[self._explainer.explain(each.meme) for each in batch.items])
