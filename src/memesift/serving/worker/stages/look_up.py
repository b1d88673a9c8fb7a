"""Looks up people's labels, hash lists and quarantined pictures, which override the model's decision."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from memesift.home import Home
from memesift.inputs.memes import with_reading
from memesift.models.engine.thread_pool import thread_pool
from memesift.review.admission import ScoredMeme
from memesift.review.precedence import without_label_check
from memesift.review.statements import with_plain_statement
from memesift.schema.errors import StoreUnavailableError
from memesift.schema.meme import Meme
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.stages.base import Batch, Stage, log_failure

_MAX_PICTURES_READ = 16  # labelled pictures, for one batch


class LookUpStage(Stage[ScoredMeme, ScoredMeme]):
    name = "look_up"

    def __init__(self, scorer: Scorer, settings: Settings, home: Home | None) -> None:
        super().__init__(scorer, settings, home)
        if home:
            with suppress(StoreUnavailableError):  # each batch tries again
                home.traffic.load_indexes()

    def run(self, batch: Batch[ScoredMeme]) -> Batch[ScoredMeme]:
        if self.home is None:
            return batch
        self._read_labelled_pictures(self.home, [each.meme for each in batch.items])
        try:
            return batch.with_items(self.home.traffic.look_up(batch.items))
        except Exception as error:  # the caller still gets the model's score if the store fails
            log_failure("People's labels could not be read.", error)
            return batch.with_items([self._unchecked(each) for each in batch.items])

    def _unchecked(self, scored: ScoredMeme) -> ScoredMeme:
        verdict = with_plain_statement(without_label_check(scored.verdict), self.settings.how_to_appeal)
        return replace(scored, verdict=verdict, by_model=scored.verdict)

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
