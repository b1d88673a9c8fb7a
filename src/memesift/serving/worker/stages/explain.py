"""Explains each verdict for the console, if the request asks for that."""

from dataclasses import replace

from cachetools import LRUCache

from memesift.home import Home
from memesift.models.protocol import Model
from memesift.review.admission import ScoredMeme
from memesift.schema.errors import MemesiftError, ModelError, PolicyDisabledError
from memesift.schema.settings import Settings
from memesift.scoring.explainer import Explainer
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.stages.base import Batch, Stage
from memesift_client.replies import HATE, Refusal

_REMEMBERED = 4  # explainers, each of which holds the vectors of its policy's labelled memes


class ExplainStage(Stage[ScoredMeme, ScoredMeme | Refusal]):
    name = "explain"

    def __init__(self, scorer: Scorer, settings: Settings, home: Home | None) -> None:
        super().__init__(scorer, settings, home)
        self._explainers: LRUCache[str, tuple[Model, Explainer]] = LRUCache(_REMEMBERED)

    def applies_to(self, batch: Batch[ScoredMeme]) -> bool:
        return batch.explain

    def run(self, batch: Batch[ScoredMeme]) -> Batch[ScoredMeme | Refusal]:
        if self.home is None:
            return batch.with_items(batch.items)
        try:
            explainer = self._explainer(self.home, batch.policies, batch.explained_policy)
            explanations = [explainer.explain(each.meme) for each in batch.items]
        except MemesiftError as error:
            return batch.with_items([Refusal(ref=each.submission.ref, error=error.problem()) for each in batch.items])
        explained: Batch[ScoredMeme | Refusal] = batch.with_items(batch.items)
        return replace(explained, explanations=explanations)

    def _explainer(self, home: Home, policies: PolicySet, policy: str) -> Explainer:
        if not (scorer := policies.hate if policy == HATE else policies.available.get(policy)):
            if home.policies.get(policy).enabled:
                raise ModelError(f"The model of {policy} cannot be loaded. The service's log says why.")
            raise PolicyDisabledError(policy)
        if policy not in self._explainers or self._explainers[policy][0] is not scorer.model:
            self._explainers[policy] = scorer.model, Explainer(scorer, home.labels, home.features, policy)
        return self._explainers[policy][1]
