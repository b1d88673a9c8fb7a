"""What a worker does with a batch: decode, read, score, look up people's labels, record."""

import logging
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from memesift.home import Home
from memesift.inputs.language import identify_language
from memesift.inputs.memes import decode_meme, with_reading
from memesift.inputs.pictures.frames import stated_pixels
from memesift.models.engine.thread_pool import thread_pool
from memesift.review.admission import ScoredMeme
from memesift.review.precedence import for_the_post, overruled, unchecked
from memesift.schema.errors import MemesiftError
from memesift.schema.meme import Meme, PictureText
from memesift.schema.settings import Settings
from memesift.schema.verdict import Refusal, Submission
from memesift.scoring.explainer import Explainer
from memesift.scoring.scorer import Score, Scorer
from memesift.scoring.wordings import all_features
from memesift.serving.wire import Reply, in_place_of
from memesift.serving.worker import budget
from memesift.stats.pseudo_labels import pseudo_label

log = logging.getLogger(__name__)

_READ_AT_ONCE = 16  # labelled pictures, for one batch


class _Decoded(NamedTuple):
    submission: Submission
    meme: Meme


class Pipeline:
    def __init__(self, scorer: Scorer, settings: Settings, home: Home | None) -> None:
        self._scorer = scorer
        self._settings = settings
        self._home = home
        self._explainer = home and Explainer(scorer, home)
        self._reader = scorer.reader
        self._warm_up()

    def run(
        self, items: Sequence[Submission | Refusal], *, record: bool = True, explain: bool = False, partly: bool = False
    ) -> Reply:
        """With `partly`, the results are those of the first items: as many as fit the budget."""
        reply = Reply(results=[])
        with _timed(reply, "decode"):
            decoded = self._decode_what_fits(items) if partly and len(items) > 1 else _decode_all(items)
        with _timed(reply, "read"):
            decoded = self._read_all(decoded, record)
        with _timed(reply, "score"):
            scored = in_place_of(decoded, self._score([each for each in decoded if isinstance(each, _Decoded)]))
        with _timed(reply, "look_up"):
            scored = in_place_of(scored, self._look_up([each for each in scored if isinstance(each, ScoredMeme)]))
        if record:
            with _timed(reply, "record"):
                reply.new_candidates = self._record([each for each in scored if isinstance(each, ScoredMeme)])
        if explain and self._explainer:
            reply.explanations = [self._explainer.explain(each.meme) for each in scored if isinstance(each, ScoredMeme)]
        reply.results = [each.verdict if isinstance(each, ScoredMeme) else each for each in scored]
        return reply

    def _warm_up(self) -> None:
        """Loads what the first request would otherwise wait for."""
        self._reader.warm_up()
        identify_language("warming up")

    def _decode_what_fits(self, items: Sequence[Submission | Refusal]) -> list[_Decoded | Refusal]:
        pixels = (stated_pixels(each.image) if isinstance(each, Submission) and each.image else 0 for each in items)
        decoded = _decode_all(items[: budget.fitting(pixels, budget.PIXELS)])
        work = (budget.work(each.meme, self._will_read(each)) if isinstance(each, _Decoded) else 0 for each in decoded)
        return decoded[: budget.fitting(work, budget.WORK_A_MEME * self._settings.batch_size)]

    def _will_read(self, item: _Decoded | Refusal) -> bool:
        return isinstance(item, _Decoded) and self._reader.will_read(item.meme)

    def _read_all(self, items: list[_Decoded | Refusal], record: bool) -> list[_Decoded | Refusal]:
        return (
            thread_pool().map(partial(self._read, record=record), items) if any(map(self._will_read, items)) else items
        )

    def _read(self, item: _Decoded | Refusal, record: bool) -> _Decoded | Refusal:
        """A picture on which the reader fails is still scored, but is not allowed."""
        if isinstance(item, Refusal):
            return item
        remember = record and item.submission.store is not False
        try:
            return item._replace(meme=self._reader.read(item.meme, remember=remember))
        except Exception as error:
            _log_failure("A picture could not be read.", error)
            return item._replace(meme=with_reading(item.meme, PictureText("", (), unreadable=True)))

    def _score(self, batch: Sequence[_Decoded]) -> list[ScoredMeme | Refusal]:
        try:
            scores = self._scorer.score([each.meme for each in batch])
            return [self._scored_meme(each, score) for each, score in zip(batch, scores, strict=True)]
        except Exception as error:
            if len(batch) > 1:  # find the culprit, and spare the others
                return [result for each in batch for result in self._score([each])]
            _log_failure("A meme could not be scored.", error)
            known = error if isinstance(error, MemesiftError) else MemesiftError("The model failed on this meme.")
            return [Refusal(ref=batch[0].submission.ref, error=known.problem())]

    def _scored_meme(self, decoded: _Decoded, score: Score) -> ScoredMeme:
        submission, meme = decoded
        verdict = self._scorer.verdict(meme, score, submission.ref)
        label = pseudo_label(score.raw, self._settings.candidate_low, self._settings.candidate_high)
        features = all_features(self._scorer.model, meme)
        return ScoredMeme(submission, meme, verdict, score.raw, None if verdict.is_unjudged else label, features)

    def _read_labelled_pictures(self, home: Home, memes: Sequence[Meme]) -> None:
        """A label on a picture that was never read cannot be matched by its words, so its first copy has it read."""
        try:
            if read := [meme for meme in memes if meme.reading]:
                home.memes.save_readings(
                    thread_pool().map(self._read_anyway, home.labels.unread_like(read)[:_READ_AT_ONCE])
                )
        except Exception as error:  # the labels that match without a reading must still be looked up
            _log_failure("A labelled picture could not be read.", error)

    def _read_anyway(self, meme: Meme) -> Meme:
        return with_reading(meme, self._reader.read_picture(meme.picture)) if meme.picture else meme

    def _look_up(self, scored_memes: Sequence[ScoredMeme]) -> Sequence[ScoredMeme]:
        if self._home is None:
            return scored_memes
        self._read_labelled_pictures(self._home, [each.meme for each in scored_memes])
        try:
            given, barred = (
                self._home.labels.on([each.meme for each in scored_memes]),
                self._home.quarantines.pictures(),
            )
        except Exception as error:  # whatever the store's trouble, the caller still gets the model's score
            _log_failure("People's labels could not be read.", error)
            return [
                replace(each, verdict=unchecked(each.verdict), model_decision=each.verdict.decision)
                for each in scored_memes
            ]
        standing = (for_the_post(its, None, each.verdict.ref) for each, its in zip(scored_memes, given, strict=True))
        return [
            replace(
                each,
                verdict=overruled(each.verdict, label, barred.show(each.meme)),
                model_decision=each.verdict.decision,
            )
            for each, label in zip(scored_memes, standing, strict=True)
        ]

    def _record(self, scored_memes: Sequence[ScoredMeme]) -> list[bool]:
        scored_memes = [each for each in scored_memes if each.submission.store is not False]
        if scored_memes and self._home:
            try:
                return self._home.traffic.record(scored_memes)
            except Exception as error:  # whatever the store's trouble, the caller still gets the verdict
                _log_failure(f"{len(scored_memes)} verdicts could not be stored.", error)
        for scored_meme in scored_memes:
            scored_meme.verdict.warnings.append("not_stored")
        return []


def _decode_all(items: Sequence[Submission | Refusal]) -> list[_Decoded | Refusal]:
    return thread_pool().map(_decode, items) if len(items) > 1 else list(map(_decode, items))


def _decode(item: Submission | Refusal) -> _Decoded | Refusal:
    if isinstance(item, Refusal):
        return item
    try:
        return _Decoded(item, decode_meme(item))
    except MemesiftError as error:
        return Refusal(ref=item.ref, error=error.problem())


def _log_failure(what: str, error: Exception) -> None:
    """A library's message may quote the meme, so of its errors only the kind and the place are logged."""
    if isinstance(error, MemesiftError | OSError):
        log.error("%s %s", what, error)
    else:
        log.error("%s %s in:\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


@contextmanager
def _timed(reply: Reply, stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    reply.seconds[stage] = time.perf_counter() - start
