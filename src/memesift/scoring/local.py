"""Scores memes in the caller's own process, with no server."""

import os
import threading
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memesift.home import Home
from memesift.inputs.memes import decode_meme
from memesift.registry.starter import adopt_starter
from memesift.schema.errors import MemesiftError
from memesift.schema.meme import Meme
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.scoring.sources import versions_to_score
from memesift_client.items import Item, PictureSource, fields_of, refusal_of
from memesift_client.replies import Refusal, Verdict


class _Decoded(NamedTuple):
    meme: Meme
    ref: str | None


class LocalScorer:
    """Scores as `memesift score` does: under every enabled policy, by the models alone, and recording nothing."""

    def __init__(self, version: str | None = None, *, home: str | os.PathLike[str] | None = None) -> None:
        """Loads the live versions of a home, by default the one that the commands use. `version` replaces one."""
        opened = Home(Settings.load(home=None if home is None else Path(home).expanduser()))
        adopt_starter(opened)
        chosen = versions_to_score(opened, None if version is None else str(version))

        from memesift.scoring.policy_set import (
            PolicySet,  # only now, so that a wrong version is named before torch loads
        )

        self._policies = PolicySet.from_home(opened, *chosen)
        self._scorer = self._policies.hate
        self._batch_size = opened.settings.batch_size
        self._one_at_a_time = threading.Lock()  # neither the feature cache nor a tokenizer can be shared by threads

    @property
    def version(self) -> str:
        return self._scorer.version

    def classify(
        self,
        image: "PictureSource | None" = None,
        text: str | None = None,
        *,
        caption: str | None = None,
        ref: str | None = None,
    ) -> Verdict:
        """Scores one meme: a picture (a path, bytes or a PIL image), the words in it, its `caption`, or any of them."""
        return self._verdicts([self._decode({"image": image, "text": text, "caption": caption, "ref": ref})])[0]

    def classify_batch(self, items: Iterable[Item]) -> list[Verdict | Refusal]:
        """Scores any number of memes, in order. A bad item gets a `Refusal` and spoils no other."""
        results: list[Verdict | Refusal] = []
        decoded = map(self._decode_or_refuse, items)
        while batch := list(islice(decoded, self._batch_size)):
            verdicts = iter(self._verdicts([each for each in batch if isinstance(each, _Decoded)]))
            results += [each if isinstance(each, Refusal) else next(verdicts) for each in batch]
        return results

    def _decode(self, item: Item) -> _Decoded:
        submission, image = Submission.parse(fields_of(item)), item.get("image")
        meme = decode_meme(submission, Path(image).stem if isinstance(image, str | os.PathLike) else None)
        meme = self._scorer.reader.read(meme, remember=submission.store is not False)
        with self._one_at_a_time:
            for wording in meme.wordings:
                self._scorer.model.check(wording)
        return _Decoded(meme, submission.ref)

    def _decode_or_refuse(self, item: Item) -> _Decoded | Refusal:
        try:
            return self._decode(item)
        except MemesiftError as error:
            return refusal_of(item, error)

    def _verdicts(self, batch: list[_Decoded]) -> list[Verdict]:
        with self._one_at_a_time:
            scores = self._policies.score([each.meme for each in batch]) if batch else []
        return [self._policies.verdict(meme, score, ref) for (meme, ref), score in zip(batch, scores, strict=True)]
