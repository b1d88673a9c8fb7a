"""Estimates what another version would have changed in past traffic, from the memes that were kept.

Posts are divided into strata by their decision and by whether they have a picture. The kept memes of each stratum
are scored again, and stand for all of its posts. It changes nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from memesift.home import Home
from memesift.matching.label_rules import are_among
from memesift.operations.backtest import LABEL_BIAS, Redecided, agreement, flips, redecide, thresholds_to_try, totals
from memesift.operations.retrain_data import learnt
from memesift.operations.thresholds import choice_for
from memesift.schema.backtest import Backtest, BacktestRequest
from memesift.schema.meme import Meme
from memesift.stats.rates import weighted_interval
from memesift.stats.thresholds import LEAST_SCORES, review_for_budget
from memesift.store.past_posts import PastPosts, SampledPost, Stratum
from memesift_client.replies import Decision

_MOST = 1000  # memes of each stratum, and labelled memes
_ALLOWED_PICTURES = Stratum("allow", has_picture=True)  # the one stratum of which most memes are not kept


def backtest_version(home: Home, request: BacktestRequest, score: Callable[[list[Meme]], Sequence[float]]) -> Backtest:
    """`score` gives the scores of the request's version. It is not called if there is no meme to score."""
    card = home.versions.of(request.policy).get(request.model).card
    thresholds = thresholds_to_try(home, card, request.review_threshold)
    past = PastPosts(home.engine, card.policy, request.since, card.languages)
    (sizes, others), labelled = past.strata(), past.labelled()
    audited = past.audited(_ALLOWED_PICTURES, _MOST)
    samples = {each: audited if audited and each == _ALLOWED_PICTURES else past.kept(each, _MOST) for each in sizes}
    sampled = {each.post.meme for sample in samples.values() for each in sample}
    memes = _scorable(home, sampled | {post.meme for post, _ in labelled[-_MOST:]})
    scores = dict(zip(memes, score(list(memes.values())) if memes else (), strict=True))
    samples = {stratum: _weighted(sample, scores, sizes[stratum]) for stratum, sample in samples.items()}

    everything, choice = [each for sample in samples.values() for each in sample], choice_for(home, card)
    if request.review_threshold is None and choice and choice.budget and len(everything) >= LEAST_SCORES:
        its = np.array([(scores[each.post.meme], each.weight / each.posts) for each in everything]).T
        thresholds.review = review_for_budget(choice.budget, its[0], its[1], thresholds.block)

    moved, changed, bounds = defaultdict[tuple[Decision, Decision], float](float), list[Redecided](), np.zeros(2)
    for stratum, sample in samples.items():
        decisions = [redecide(each.post, scores[each.post.meme], thresholds) for each in sample]
        differs, weights = np.array([each != stratum.decision for each in decisions], bool), [e.weight for e in sample]
        for (post, posts, weight), decision in compress(zip(sample, decisions, strict=True), differs):
            moved[stratum.decision, decision] += weight
            changed.append(Redecided(post, scores[post.meme], decision, posts))
        is_whole = sum(each.posts for each in sample) == sizes[stratum]
        bounds += sizes[stratum] * np.array(weighted_interval(differs, np.array(weights), is_whole))

    trained_on = [each.meme for each in learnt(home.versions.examples(card.version))] if card.is_measured else []
    seen = set(compress(memes, are_among(list(memes.values()), trained_on)))
    unseen = [(post, violates) for post, violates in labelled if post.meme in scores and post.meme not in seen]
    rescored, before = sampled & scores.keys(), others.copy()
    for stratum, size in sizes.items():
        before[stratum.decision] += size
    notes = [
        f"Most pictures are not kept, so this is an estimate. Version {card.version} scored {len(rescored):,} kept "
        "memes, each weighted by the traffic that it stands for."
    ]
    if uncovered := sum(sizes[stratum] for stratum, sample in samples.items() if not sample):
        notes.append(f"No kept meme stands for {uncovered:,} of the posts, so they are counted as unchanged.")
    if samples.get(_ALLOWED_PICTURES) and not audited:
        notes.append("The audit has no allowed picture from this period, so those that were kept are no random sample.")
    if seen:
        notes.append(
            f"It was trained on {len(seen):,} of the period's memes, and will do worse on new ones. They are left out "
            "of the agreement with labels."
        )
    distinct = {each.post.meme: each for each in changed}.values()
    return Backtest(
        policy=card.policy,
        since=request.since,
        version=card.version,
        thresholds=thresholds,
        basis="kept memes",
        posts=before.total(),
        rescored=len(rescored),
        **totals(before, {change: round(posts) for change, posts in moved.items()}),
        changed_interval=(int(np.floor(bounds[0].round(6))), int(np.ceil(bounds[1].round(6)))),
        changed_by_version={},
        agreement=agreement([(p.decision, redecide(p, scores[p.meme], thresholds), label) for p, label in unseen]),
        flips=flips(home.verdicts, sorted(distinct, key=lambda each: -each.posts), labelled),
        notes=notes + [LABEL_BIAS] * bool(unseen),
    )


def _scorable(home: Home, keys: Iterable[str]) -> dict[str, Meme]:
    """Returns those of these memes that are not in quarantine, and whose pictures are still stored."""
    memes = home.memes.among(home.verdicts.viewable(list(keys)))
    return dict(compress(memes.items(), home.memes.have_pictures_stored(memes.values())))


def _weighted(sample: list[SampledPost], scores: Mapping[str, float], size: int) -> list[SampledPost]:
    """Returns the posts that have a score, with weights that add up to the size of their stratum."""
    scored = [each for each in sample if each.post.meme in scores]
    total = sum(each.weight for each in scored)
    return [each._replace(weight=each.weight * size / total) for each in scored]
