"""Scores the memes with the model, and turns each score into a verdict."""

from collections.abc import Sequence

from memesift.review.admission import ScoredMeme
from memesift.schema.errors import MemesiftError
from memesift.scoring.scorer import Score
from memesift.scoring.wordings import all_features
from memesift.serving.worker.stages.base import Batch, DecodedMeme, Stage, log_failure
from memesift.stats.pseudo_labels import pseudo_label
from memesift_client.replies import Refusal


class ScoreStage(Stage[DecodedMeme, ScoredMeme | Refusal]):
    name = "score"

    def run(self, batch: Batch[DecodedMeme]) -> Batch[ScoredMeme | Refusal]:
        return batch.with_items(self._score(batch.items))

    def _score(self, items: Sequence[DecodedMeme]) -> list[ScoredMeme | Refusal]:
        try:
            scores = self.scorer.score([each.meme for each in items])
            return [self._scored_meme(each, score) for each, score in zip(items, scores, strict=True)]
        except Exception as error:
            if len(items) > 1:  # score each one alone, so that only the meme that fails is refused
                return [result for each in items for result in self._score([each])]
            log_failure("A meme could not be scored.", error)
            known = error if isinstance(error, MemesiftError) else MemesiftError("The model failed on this meme.")
            return [Refusal(ref=items[0].submission.ref, error=known.problem())]

    def _scored_meme(self, item: DecodedMeme, score: Score) -> ScoredMeme:
        submission, meme = item
        verdict = self.scorer.verdict(meme, score, submission.ref)
        label = pseudo_label(score.raw, self.settings.candidate_low, self.settings.candidate_high)
        features = all_features(self.scorer.model, meme)
        return ScoredMeme(submission, meme, verdict, score.raw, None if verdict.is_unjudged else label, features)
