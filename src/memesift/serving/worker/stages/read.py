"""Reads the words in each picture that the setting `read_text` selects."""

from functools import partial

from memesift.home import Home
from memesift.inputs.language import identify_language
from memesift.inputs.memes import with_reading
from memesift.models.engine.thread_pool import thread_pool
from memesift.schema.meme import PictureText
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.stages.base import Batch, DecodedMeme, Stage, log_failure


class ReadStage(Stage[DecodedMeme, DecodedMeme]):
    name = "read"

    def __init__(self, scorer: Scorer, settings: Settings, home: Home | None) -> None:
        super().__init__(scorer, settings, home)
        # Load the reader's and the language identifier's models now, so that the first request does not wait.
        scorer.reader.warm_up()
        identify_language("warming up")

    def run(self, batch: Batch[DecodedMeme]) -> Batch[DecodedMeme]:
        if not any(self.scorer.reader.will_read(each.meme) for each in batch.items):
            return batch
        return batch.with_items(thread_pool().map(partial(self._read, record=batch.record), batch.items))

    def _read(self, item: DecodedMeme, record: bool) -> DecodedMeme:
        """If the reader fails, the picture is marked unreadable. It is then still scored, but never allowed."""
        remember = record and item.submission.store is not False
        try:
            return item._replace(meme=self.scorer.reader.read(item.meme, remember=remember))
        except Exception as error:
            log_failure("A picture could not be read.", error)
            return item._replace(meme=with_reading(item.meme, PictureText("", (), unreadable=True)))
