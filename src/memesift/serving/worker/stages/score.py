"""Scores the memes under every enabled policy, and gives each a verdict."""

from collections.abc import Iterator, Sequence

from memesift.review.admission import ScoredMeme
from memesift.schema.early_exit import ExitOutcome
from memesift.schema.errors import MemesiftError
from memesift.scoring.policy_set import PolicySet, Scores
from memesift.serving.worker.stages.base import Batch, DecodedMeme, Stage, log_failure
from memesift.stats.pseudo_labels import pseudo_label
from memesift.stats.thresholds import decide
from memesift_client.replies import HATE, Refusal


class ScoreStage(Stage[DecodedMeme, ScoredMeme | Refusal]):
    name = "score"

    def run(self, batch: Batch[DecodedMeme]) -> Batch[ScoredMeme | Refusal]:
        return batch.with_items(self._score(batch, batch.items))

    def _score(self, batch: Batch[DecodedMeme], items: Sequence[DecodedMeme]) -> list[ScoredMeme | Refusal]:
        policies = batch.policies
        try:
            scores = policies.score([each.meme for each in items], sample=batch.record)
            scored = [self._scored_meme(policies, each, its) for each, its in zip(items, scores, strict=True)]
        except Exception as error:
            if len(items) > 1:  # score each one alone, so that only the meme that fails is refused
                return [result for each in items for result in self._score(batch, [each])]
            log_failure("A meme could not be scored.", error)
            known = error if isinstance(error, MemesiftError) else MemesiftError("The model failed on this meme.")
            return [Refusal(ref=items[0].submission.ref, error=known.problem())]
        batch.early_exits.extend(each for its in scores for each in _early_exits(policies, its))
        return [*scored]

    def _scored_meme(self, policies: PolicySet, item: DecodedMeme, scores: Scores) -> ScoredMeme:
        submission, meme = item
        verdict, raw = policies.verdict(meme, scores, submission.ref), scores[HATE].raw
        label = pseudo_label(raw, self.settings.candidate_low, self.settings.candidate_high)
        features = policies.features(meme, scores)
        in_full = {name: score.full for name, score in scores.items() if score.full is not None}
        return ScoredMeme(submission, meme, verdict, raw, None if verdict.is_unjudged else label, features, in_full)


def _early_exits(policies: PolicySet, scores: Scores) -> Iterator[tuple[str, ExitOutcome]]:
    """Yields each enabled policy at which the post stopped early, and what its full score showed."""
    for name, scorer in policies.available.items():
        if (score := scores.get(name)) and score.estimator:
            if score.full is None:
                yield name, "unsampled"
            else:
                yield name, "confirmed" if decide(score.full, scorer.thresholds) == "allow" else "missed"
