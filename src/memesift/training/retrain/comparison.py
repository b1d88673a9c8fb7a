"""Measures a challenger against the live model. The gate decides on these figures."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from memesift.inputs.identity_sentences import IdentitySentences, as_memes
from memesift.operations.retrain_data import Labelled, RetrainData
from memesift.schema.meme import Meme, Picture
from memesift.schema.policy import HATE
from memesift.schema.retrain import GateMeasurements, LiveAndChallenger
from memesift.scoring.scorer import Scorer
from memesift.stats.calibration import at_base_rate
from memesift.stats.comparison import compare
from memesift.stats.metrics import calibration_error, calibration_error_by_chance
from memesift.stats.thresholds import decide
from memesift.training.evaluate import score_all

_PICTURES_AT = (0.2, 0.35, 0.5, 0.65, 0.8)
_FAR_FROM_FLAGGED = 2  # log-odds below the review threshold


def measure(
    live: Scorer,
    challenger: Scorer,
    data: RetrainData,
    fixed_decides: bool,
    policy: str = HATE,
    can_evaluate: bool = True,
) -> GateMeasurements:
    """Without `can_evaluate`, the labels are too few to decide, and may lack a class."""

    def of_both(figure: Callable[[Scorer], float]) -> LiveAndChallenger:
        return LiveAndChallenger(live=figure(live), challenger=figure(challenger))

    findings = GateMeasurements()
    findings.fixed, findings.held_back = (
        compare(scores_of(live, each.memes), scores_of(challenger, each.memes), each.violates, each.groups)
        for each in (data.fixed, data.held_back)
    )
    deciding = data.fixed if fixed_decides else data.held_back
    if can_evaluate:
        findings.ece = of_both(lambda scorer: _calibration_error(scorer, deciding))
        findings.recall = of_both(lambda scorer: _recall(scorer, deciding))
    harmless = [meme for meme, violates in zip(deciding.memes, deciding.violates, strict=True) if not violates]
    pictures = _typical_pictures(live, harmless)
    before, after = (_identity_bias(scorer, data.mentions, pictures, policy) for scorer in (live, challenger))
    findings.mentions = {group: LiveAndChallenger(live=before[group], challenger=after[group]) for group in before}
    if not fixed_decides:
        new = Labelled.of(data.new)
        findings.new_labels = compare(np.zeros(len(new.memes)), scores_of(live, new.memes), new.violates, new.groups)
    return findings


def scores_of(scorer: Scorer, memes: Sequence[Meme]) -> NDArray[np.float64]:
    return np.array([score.calibrated for score in score_all(scorer, memes, "Evaluating")])


def _logits(scorer: Scorer, memes: Sequence[Meme]) -> NDArray[np.float64]:
    return np.asarray(logit(scores_of(scorer, memes).clip(1e-9, 1 - 1e-9)))


def _recall(scorer: Scorer, labelled: Labelled) -> float:
    scores = scores_of(scorer, list(compress(labelled.memes, labelled.violates)))
    return float(np.mean([decide(score, scorer.thresholds) != "allow" for score in scores]))


def _calibration_error(scorer: Scorer, labelled: Labelled) -> float:
    """Returns the calibration error at this set's share of hate, which may differ from the training data's."""
    scores = at_base_rate(_logits(scorer, labelled.memes), labelled.violates.mean())
    return max(calibration_error(scores, labelled.violates) - calibration_error_by_chance(scores), 0)


def _typical_pictures(scorer: Scorer, harmless: Sequence[Meme]) -> list[Picture]:
    """Returns pictures with mid-range scores, as one that decides the score by itself would hide the words' effect."""
    ranked = [picture for row in np.argsort(scores_of(scorer, harmless)) if (picture := harmless[row].picture)]
    return [ranked[int(share * len(ranked))] for share in _PICTURES_AT] if ranked else []


def _identity_bias(
    scorer: Scorer, mentions: IdentitySentences, pictures: Sequence[Picture], policy: str
) -> dict[str, float]:
    """Returns how much naming each group raises a harmless sentence's score.

    It is in log-odds, so that a new threshold or a new share of hate does not look like a new bias. Under another
    policy, these sentences are usually nowhere near a flag, and differences that far down are left out.
    """
    floor = -np.inf if policy == HATE else logit(min(scorer.thresholds.review, 0.5)) - _FAR_FROM_FLAGGED

    def usual(sentences: Sequence[str]) -> float:
        return float(_logits(scorer, as_memes(sentences, pictures)).clip(floor).mean())

    neutral = usual(mentions.neutral)
    return {group: usual(sentences) - neutral for group, sentences in mentions.groups.items()}
