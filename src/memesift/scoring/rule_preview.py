"""Scores recent posts under a rule that is not a policy yet. It stores nothing."""

import heapq
import time
from collections.abc import Sequence
from contextlib import suppress

from memesift.home import Home
from memesift.models.cache import FeatureCache
from memesift.schema.errors import MemesiftError, NotFoundError
from memesift.schema.meme import Example, Meme
from memesift.schema.rule_preview import PreviewedPost, RulePreview, RulePreviewRequest
from memesift.scoring.loader import ModelLoader
from memesift.scoring.scorer import Scorer
from memesift.stats.thresholds import decide
from memesift.store.database import in_chunks
from memesift.store.files import FeatureFiles
from memesift.store.recent_memes import recent_memes

_SCORED, _SHOWN = 500, 50  # memes
_AT_ONCE = 32  # memes
_PATIENCE = 2  # seconds that one call may spend on features, as traffic waits. The next call continues


def preview_rule(home: Home, loader: ModelLoader, request: RulePreviewRequest) -> RulePreview:
    if request.examples.keys() - home.verdicts.viewable([*request.examples]):
        raise NotFoundError("One of the marked memes is no longer stored, or is in quarantine. Leave it out.")
    examples = [Example(home.memes.get(key), violates) for key, violates in request.examples.items()]
    scorer, memes = loader.load_rule(request.rule, examples), recent_memes(home.engine, home.memes, _SCORED)
    scores = _score_in_time(scorer, memes, loader.cache, home.features)
    posts = [
        PreviewedPost(meme=key, score=score, flagged=decide(score, scorer.thresholds) != "allow")
        for key, score in scores.items()
    ]
    return RulePreview(
        posts=heapq.nlargest(_SHOWN, posts, key=lambda post: post.score),
        scored=len(posts),
        flagged=sum(post.flagged for post in posts),
        unscored=len(memes) - len(posts),
    )


def _score_in_time(
    scorer: Scorer, memes: Sequence[Meme], cache: FeatureCache, stored: FeatureFiles
) -> dict[str, float]:
    """Scores as many memes as there is time for. Those with features come first, as they cost little."""
    deadline, without_features = time.monotonic() + _PATIENCE, []
    scores: dict[str, float] = {}

    def score(some: Sequence[Meme]) -> None:
        scores.update((meme.key, each.calibrated) for meme, each in zip(some, scorer.score(some), strict=True))

    for some in in_chunks(memes, _AT_ONCE):
        if time.monotonic() >= deadline:
            break
        keys = [{key for wording in meme.wordings for key in scorer.model.feature_keys(wording)} for meme in some]
        found = cache.among(wanted := set().union(*keys))
        for key, features in stored.among(wanted - found.keys()).items():  # a worker's cache does not read a bucket
            cache.put(key, found.setdefault(key, features))
        without_features += [meme for meme, its in zip(some, keys, strict=True) if not its <= found.keys()]
        score([meme for meme, its in zip(some, keys, strict=True) if its <= found.keys()])
    for meme in without_features:
        if time.monotonic() < deadline:
            with suppress(MemesiftError):  # its picture has just been deleted
                score([meme])
    return scores
