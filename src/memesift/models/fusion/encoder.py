"""Computes the fusion model's features of a meme, or reads them from the cache."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

from memesift.models.cache import FeatureCache, Features
from memesift.models.encoding import EncoderInputs, cached_features
from memesift.models.engine import Engine, Job
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.prior import Prior
from memesift.models.fusion.rule_weights import ORDINARY, RuleWeights
from memesift.models.fusion.towers import BuiltTowers, Towers
from memesift.models.text_windows import window_digest
from memesift.schema.meme import Meme, Picture


class Economy(NamedTuple):
    """The work that is left out for an estimate."""

    small_picture: bool = False
    no_text_tower: bool = False


_IN_FULL = Economy()


class FusionEncoder:
    """It loads the networks' weights only when a feature is missing from the cache."""

    def __init__(self, towers: Towers, prior: Prior | None, cache: FeatureCache, engine: Engine) -> None:
        self.towers = towers
        self.prior = prior
        self.cache = cache
        self.engine = engine
        self.identity = f"towers-{towers.identity}" + (f"+hate-{prior.identity}" if prior else "")
        self._scales = prior.scales if prior else {}
        self._build = engine.suffix(self._scales)
        self._last: tuple[object, list[list[Pairing]]] = (None, [])

    def can_replace(self, other: "FusionEncoder") -> bool:
        """Returns whether a model would give the same scores on either encoder."""
        mine, theirs = ((each.identity, each._build, each.engine, each.towers.preprocessing) for each in (self, other))
        return mine == theirs and (not (self.prior and other.prior) or self.prior.scores_as(other.prior))

    def pairings(self, memes: Sequence[Meme], economy: Economy = _IN_FULL) -> list[list[Pairing]]:
        """Returns, for each meme, every combination of a view of its picture and a window of its text.

        Every policy's model asks for the same batch in turn, so the last one is remembered. Like the cache, it holds
        only digests and features. It is replaced whole, so threads need no lock.
        """
        digests = [
            (each.picture and (each.picture.digest, each.picture.view_count), each.text_digest) for each in memes
        ]
        last, pairings = self._last
        if (digests, economy) != last:
            self._last = (digests, economy), (pairings := self._pairings(memes, economy))
        return pairings

    def _pairings(self, memes: Sequence[Meme], economy: Economy) -> list[list[Pairing]]:
        windows = [self.towers.windows(meme.text) for meme in memes]
        found = self._features(memes, windows, economy)
        return [
            [
                Pairing(found.get(view), found.get(text), found.get(reading))
                for view, (text, reading) in product(
                    self._views(meme, economy.small_picture) or [""],
                    [self._text_keys(meme, window) for window in its_windows or [""]],
                )
            ]
            for meme, its_windows in zip(memes, windows, strict=True)
        ]

    def features(self, meme: Meme, economy: Economy = _IN_FULL) -> dict[str, Features]:
        return self._features([meme], [self.towers.windows(meme.text)], economy)

    def keys(self, meme: Meme) -> set[str]:
        of_text = {key for window in self.towers.windows(meme.text) for key in self._text_keys(meme, window) if key}
        return of_text | self._views(meme).keys()

    def texts(self, windows: Sequence[str]) -> list[Features]:
        """Returns the text tower's vectors, without using the cache."""
        return self.engine.run(Job(self._built.texts, windows))[0]

    def phrases(self, texts: Sequence[str]) -> list[Pairing]:
        """Returns a pairing for each window of these normalised texts, which are a rule's and not a post's."""
        windows = [window for text in texts for window in self.towers.windows(text)]
        readings = self.engine.run(Job(self._read, windows))[0] if self.prior else [None] * len(windows)
        return [Pairing(None, *each) for each in zip(self.texts(windows), readings, strict=True)]

    @cached_property
    def rule_weights(self) -> RuleWeights:
        """The starter's weights for rules. Without any, rough ones are made from a few ordinary phrases."""
        if self.prior and self.prior.rules:
            return RuleWeights.from_state(self.prior.rules)
        return RuleWeights.untuned(self.phrases(ORDINARY))

    @cached_property
    def _built(self) -> BuiltTowers:
        return BuiltTowers(self.towers, self.engine, self._scales)

    @cached_property
    def _read(self) -> Callable[[Sequence[str]], list[Features]]:
        assert self.prior
        return partial(self.prior.read, self.prior.built(self.engine))

    def _views(self, meme: Meme, small: bool = False) -> dict[str, Picture]:
        """Returns the views of the meme's picture by cache key."""
        views = meme.picture.views() if meme.picture else []
        return {f"picture-{self.towers.identity}{'-small' * small}{self._build}/{view.digest}": view for view in views}

    def _text_keys(self, meme: Meme, window: str) -> tuple[str, str]:
        """Returns the cache keys for the text tower and the hate encoder. A key is empty for a missing feature."""
        digest = window_digest(meme, window)
        return (
            f"text-{self.towers.identity}{self._build}/{digest}" if window else "",
            f"hate-{self.prior.identity}{self._build}/{digest}" if window and self.prior else "",
        )

    def _features(
        self, memes: Sequence[Meme], windows: Sequence[Sequence[str]], economy: Economy = _IN_FULL
    ) -> dict[str, Features]:
        parts = [(meme, window) for meme, its_windows in zip(memes, windows, strict=True) for window in its_windows]
        parts.sort(key=lambda each: -len(each[1]))  # similar lengths together, to save padding
        pictures = {key: view for meme in memes for key, view in self._views(meme, economy.small_picture).items()}
        texts = {self._text_keys(meme, window)[0]: window for meme, window in parts if not economy.no_text_tower}
        readings = {self._text_keys(meme, window)[1]: window for meme, window in parts if self.prior}
        return cached_features(
            self.cache,
            self.engine,
            EncoderInputs(pictures, lambda: partial(self._built.pictures, small=economy.small_picture)),
            EncoderInputs(texts, lambda: self._built.texts, batchable=True),
            EncoderInputs(readings, lambda: self._read),
        )
