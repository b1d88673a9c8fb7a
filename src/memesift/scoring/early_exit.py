"""Gives a plainly harmless post an estimated score, so that the full encoders need not run on it."""

import logging
from collections.abc import Mapping, Sequence

from memesift.schema.early_exit import SHORTCUTS, Estimator
from memesift.schema.meme import Meme
from memesift.scoring.scorer import Score, Scorer
from memesift.scoring.wordings import Wordings

log = logging.getLogger(__name__)

_ONE_SAMPLED_IN = 100


def early_scores(scorers: Mapping[str, Scorer], memes: Sequence[Meme]) -> list[dict[str, Score]]:
    """Returns each meme's scores under those policies at which it stops early.

    The scorers share an encoder, and take the first one's shortcut or none. Each estimator runs once for all of them,
    on the memes that any is unsure of. A policy's score is that of the first estimator at which it is sure, whether or
    not the others are.
    """
    found: list[dict[str, Score]] = [{} for _ in memes]
    able = {name: each for name, each in scorers.items() if each.shortcut}
    shortcut = next(iter(scorers.values())).shortcut
    for estimator in SHORTCUTS[shortcut] if shortcut else ():
        if not (unsure := [at for at, its in enumerate(found) if len(its) < len(able)]):
            break
        wordings = Wordings.of([memes[at] for at in unsure])
        for name, scorer in able.items():
            for at, score in zip(unsure, _try(scorer, wordings, estimator), strict=True):
                if score:
                    found[at].setdefault(name, score)
    return found


def _try(scorer: Scorer, wordings: Wordings, estimator: Estimator) -> list[Score | None]:
    """Leaves a meme whose estimate fails to the full model, which gives its score or the error for its caller."""
    try:
        return scorer.estimate(wordings, estimator)
    except Exception as error:
        if len(wordings.memes) > 1:
            return [_try(scorer, Wordings.of([meme]), estimator)[0] for meme in wordings.memes]
        log.warning("An estimate failed with %s, so the meme is scored in full.", type(error).__name__)
        return [None]


def score_as_served(scorer: Scorer, memes: Sequence[Meme]) -> list[Score]:
    """Returns the scores that the service would give: an estimate where a meme stops early, and else the full one."""
    early = [its.get(scorer.version) for its in early_scores({scorer.version: scorer}, memes)]
    unsure = [meme for meme, score in zip(memes, early, strict=True) if not score]
    full = iter(scorer.score(unsure) if unsure else ())
    return [score or next(full) for score in early]


def is_sampled(meme: Meme) -> bool:
    """Returns whether the full model also scores this meme if it stops early. Its key decides, and not chance."""
    return int(meme.key[:8], 16) % _ONE_SAMPLED_IN == 0
