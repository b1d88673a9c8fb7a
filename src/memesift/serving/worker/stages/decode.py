"""Decodes each submission into a meme, and refuses those that cannot be decoded."""

from collections.abc import Sequence

from memesift.inputs.memes import decode_meme
from memesift.inputs.pictures.frames import declared_pixels
from memesift.models.engine.thread_pool import thread_pool
from memesift.schema.errors import MemesiftError
from memesift.schema.submission import Submission
from memesift.serving.worker import budget
from memesift.serving.worker.stages.base import Batch, DecodedMeme, Stage
from memesift_client.replies import Refusal


class DecodeStage(Stage[Submission, DecodedMeme | Refusal]):
    name = "decode"

    def run(self, batch: Batch[Submission]) -> Batch[DecodedMeme | Refusal]:
        """With `batch.partly`, it returns only the first items: as many as fit the worker's budget."""
        if not batch.partly or len(batch.items) <= 1:
            return batch.with_items(_decode_all(batch.items))
        pixels = (declared_pixels(each.image) if each.image else 0 for each in batch.items)
        decoded = _decode_all(batch.items[: budget.count_fitting(pixels, budget.PIXELS)])
        most_work = budget.WORK_PER_MEME * self.settings.batch_size
        return batch.with_items(decoded[: budget.count_fitting(map(self._work, decoded), most_work)])

    def _work(self, item: DecodedMeme | Refusal) -> int:
        return 0 if isinstance(item, Refusal) else budget.work(item.meme, self.scorer.reader.will_read(item.meme))


def _decode_all(items: Sequence[Submission]) -> list[DecodedMeme | Refusal]:
    return thread_pool().map(_decode, items) if len(items) > 1 else list(map(_decode, items))


def _decode(item: Submission) -> DecodedMeme | Refusal:
    try:
        return DecodedMeme(item, decode_meme(item))
    except MemesiftError as error:
        return Refusal(ref=item.ref, error=error.problem())
