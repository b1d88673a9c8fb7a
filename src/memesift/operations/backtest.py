"""Works out what a review threshold would have changed in past traffic, from the stored scores. It changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from heapq import nlargest
from typing import Any, NamedTuple, get_args

from memesift.home import Home
from memesift.matching.near_duplicates import group_by
from memesift.operations.thresholds import check_not_above_block, thresholds_of
from memesift.schema.backtest import Agreement, Backtest, BacktestRequest, Change, Flip, LabelAgreement
from memesift.schema.card import ModelCard, Thresholds
from memesift.schema.early_exit import usable_exits
from memesift.schema.errors import NotFoundError
from memesift.schema.policy_summary import MeasuredShare
from memesift.schema.words import words_of
from memesift.stats.rates import Rate
from memesift.stats.thresholds import decide
from memesift.store.past_posts import PastPost, PastPosts
from memesift.store.verdicts import Verdicts
from memesift_client.replies import Decision

_FLIPS_SHOWN = 50  # of each kind of change
_MEMES_FOLLOWED = 20_000  # the newest of each kind of change, among which the most posted are found
_FLIPS_CONSIDERED = 1000  # as some are in quarantine, or of the same kind
LABEL_BIAS = "People mostly label what was flagged, so the labels show few of the violations that were allowed."


class Redecided(NamedTuple):
    post: PastPost
    score: float
    decision: Decision
    posts: int = 1


def redecide(post: PastPost, score: float, thresholds: Thresholds) -> Decision:
    decision = decide(score, thresholds)
    return "review" if post.is_unjudged and decision == "allow" else decision


def thresholds_to_try(home: Home, card: ModelCard, review: float | None) -> Thresholds:
    if review is None:
        return thresholds_of(home, card)
    check_not_above_block(review, own := thresholds_of(home, card, recent=()))
    return own.model_copy(update={"review": review})


def backtest_threshold(home: Home, request: BacktestRequest) -> Backtest:
    card = home.versions.of(request.policy).get().card
    thresholds = thresholds_to_try(home, card, request.review_threshold)
    past = PastPosts(home.engine, card.policy, request.since, card.languages)
    before, labelled = past.decisions(), past.labelled()
    never_blocking = Thresholds(review=thresholds.review)

    def decision_of(post: PastPost) -> Decision:
        return "block" if post.decision == "block" else redecide(post, post.score, never_blocking)

    # The database may read a score's last digit differently, so each post is decided again here.
    changes, by_version, most_posted = _tally((post, decision_of(post)) for post in past.changed_by(thresholds.review))
    changed = changes.total()
    notes = [
        "It covers every stored verdict of the period. A post keeps its decision if it was blocked, if the model could "
        "not judge it, or if a label, a match, a hash list or a quarantine decided it."
    ]
    if _may_have_estimates(home) and thresholds.review < card.thresholds.review:
        notes.append(
            "A post that stopped early has an estimated score. At this lower threshold more posts would be scored in "
            "full, so the real change may differ a little."
        )
    if others := changed - by_version[card.version]:
        notes.append(
            f"Other versions than {card.version} scored {others:,} of the changed posts, and the same threshold means "
            "something else to each version. Start the period after the last promotion to leave them out."
        )
    return Backtest(
        policy=card.policy,
        since=request.since,
        version=card.version,
        thresholds=thresholds,
        basis="stored scores",
        posts=before.total(),
        rescored=0,
        **totals(before, changes),
        changed_interval=(changed, changed),
        changed_by_version=by_version,
        agreement=agreement([(post.decision, decision_of(post), violates) for post, violates in labelled]),
        flips=flips(home.verdicts, most_posted, labelled),
        notes=notes + [LABEL_BIAS] * bool(labelled),
    )


def _may_have_estimates(home: Home) -> bool:
    """Returns whether posts stop early, which they do under any policy only if they do under `hate`."""
    return bool(home.versions.live() and usable_exits(home.versions.get().card.early_exits, home.settings.early_exit))


def _tally(
    decided: Iterable[tuple[PastPost, Decision]],
) -> tuple[Counter[tuple[Decision, Decision]], Counter[str], list[Redecided]]:
    """Counts the changed posts by kind and by version, and finds the most posted memes, in bounded memory."""
    changes, by_version = Counter[tuple[Decision, Decision]](), Counter[str]()
    by_kind = defaultdict[Decision, dict[str, Redecided]](dict)
    for post, decision in decided:
        if decision == post.decision:
            continue
        changes[post.decision, decision] += 1
        by_version[post.version] += 1
        if newest := (by_meme := by_kind[decision]).get(post.meme):
            by_meme[post.meme] = newest._replace(posts=newest.posts + 1)
        elif len(by_meme) < _MEMES_FOLLOWED:
            by_meme[post.meme] = Redecided(post, post.score, decision)
    followed = (each for by_meme in by_kind.values() for each in by_meme.values())
    return changes, by_version, nlargest(_FLIPS_CONSIDERED, followed, key=lambda each: each.posts)


def totals(before: Counter[Decision], changes: Mapping[tuple[Decision, Decision], int]) -> dict[str, Any]:
    """Returns the fields of a `Backtest` that follow from how many posts move from each decision to each other."""
    after = before.copy()
    for (old, new), posts in changes.items():
        after.update({old: -posts, new: posts})
    return {
        "before": {decision: before[decision] for decision in get_args(Decision)},
        "after": {decision: after[decision] for decision in get_args(Decision)},
        "changes": [Change(before=old, after=new, posts=posts) for (old, new), posts in sorted(changes.items())],
        "changed": sum(changes.values()),
    }


def agreement(memes: Sequence[tuple[Decision, Decision, bool]]) -> Agreement | None:
    """Each meme has the model's decision before and after, and whether people found that it violates."""

    def of(side: int) -> LabelAgreement:
        wrong = Counter(each[2] for each in memes if (each[side] != "allow") != each[2])
        rate = Rate(len(memes) - wrong.total(), len(memes))
        agreed = MeasuredShare(some=rate.some, of=rate.of, share=rate.share, interval=rate.interval)
        return LabelAgreement(agreed=agreed, missed=wrong[True], wrongly_flagged=wrong[False])

    violating = sum(violates for _, _, violates in memes)
    return Agreement(violating=violating, harmless=len(memes) - violating, before=of(0), after=of(1)) if memes else None


def flips(verdicts: Verdicts, changed: Iterable[Redecided], labelled: Iterable[tuple[PastPost, bool]]) -> list[Flip]:
    """Describes the first changed posts of each kind. It leaves out those that are in quarantine or erased."""
    labels, found = {post.meme: violates for post, violates in labelled}, []
    for kind in group_by(lambda each: (each.post.decision, each.decision), changed).values():
        viewable = verdicts.viewable([each.post.meme for each in kind])
        for post, score, decision, posts in [each for each in kind if each.post.meme in viewable][:_FLIPS_SHOWN]:
            with suppress(NotFoundError):
                meme, verdict, *_ = verdicts.find(post.id, None)
                found.append(
                    Flip(
                        id=post.id,
                        ref=verdict.ref,
                        meme=post.meme,
                        has_picture=meme.picture is not None,
                        posts=posts,
                        before=post.decision,
                        after=decision,
                        score_before=post.score,
                        score_after=score,
                        violates=labels.get(post.meme),
                        **words_of(meme),
                    )
                )
    return sorted(found, key=lambda flip: -flip.posts)
