"""Looks up people's labels and quarantined pictures, which override the model's decision."""

from collections.abc import Sequence
from dataclasses import replace

from memesift.home import Home
from memesift.inputs.memes import with_reading
from memesift.models.engine.thread_pool import thread_pool
from memesift.review.admission import ScoredMeme
from memesift.review.precedence import in_force, with_overrides, without_label_check
from memesift.schema.meme import Meme
from memesift.serving.worker.stages.base import Batch, Stage, log_failure
from memesift_client.replies import Verdict

_MAX_PICTURES_READ = 16  # labelled pictures, for one batch


class LookUpStage(Stage[ScoredMeme, ScoredMeme]):
    name = "look_up"

    def run(self, batch: Batch[ScoredMeme]) -> Batch[ScoredMeme]:
        if self.home is None:
            return batch
        memes = [each.meme for each in batch.items]
        self._read_labelled_pictures(self.home, memes)
        try:
            labels = self.home.labels.by_policy(memes)
            quarantined = list(map(self.home.quarantines.pictures().matches, memes))
        except Exception as error:  # the caller still gets the model's score if the store fails
            log_failure("People's labels could not be read.", error)
            return batch.with_items([_with_verdict(each, without_label_check(each.verdict)) for each in batch.items])
        items = []
        for item, its_labels, in_quarantine in zip(batch.items, labels, quarantined, strict=True):
            standing = in_force(its_labels, None, item.verdict.ref)
            items.append(_with_verdict(item, with_overrides(item.verdict, standing, in_quarantine)))
        return batch.with_items(items)

    def _read_labelled_pictures(self, home: Home, memes: Sequence[Meme]) -> None:
        """Reads labelled pictures that resemble these memes and were never read, so that their words can match."""
        try:
            if with_readings := [meme for meme in memes if meme.reading]:
                unread = home.labels.unread_like(with_readings)[:_MAX_PICTURES_READ]
                home.memes.save_readings(thread_pool().map(self._read, unread))
        except Exception as error:  # the labels that match without a reading must still be looked up
            log_failure("A labelled picture could not be read.", error)

    def _read(self, meme: Meme) -> Meme:
        return with_reading(meme, self.scorer.reader.read_picture(meme.picture)) if meme.picture else meme


def _with_verdict(item: ScoredMeme, verdict: Verdict) -> ScoredMeme:
    return replace(item, verdict=verdict, by_model=item.verdict)
