"""Searches posts, and lists the scores that a meme has had."""

from datetime import datetime
from typing import NamedTuple

from memesift.home import Home
from memesift.inputs.pictures import decode_picture
from memesift.matching.label_rules import same_meme
from memesift.operations.labels import meme_named
from memesift.review.precedence import LabelsByPolicy, in_force
from memesift.review.quality.blinding import review_behind
from memesift.schema.console import CurrentDecision, DatedVerdict, MemeHistory, SearchHit, SearchRequest, SearchResults
from memesift.schema.errors import BadInputError, QuarantinedError
from memesift.schema.meme import Meme
from memesift.schema.policy import in_order
from memesift.schema.words import words_of
from memesift_client.replies import Label, Verdict

_PAGE_SIZE, _SCORES_SHOWN = 20, 50


class _Found(NamedTuple):
    meme: Meme
    created_at: datetime
    verdict: Verdict | None = None
    sender: str | None = None
    is_named: bool = False


def search(home: Home, wanted: SearchRequest, image: bytes | None = None, who: str | None = None) -> SearchResults:
    """Returns a page: first the posts with that very id or `ref`, then those that have the words, newest first.

    It leaves out the memes of the blind tasks that `who` holds, or with None that anyone holds.
    """
    found = _find(home, wanted, _PAGE_SIZE + 1, _memes_like(home, wanted.like, image))
    page, in_quarantine = found[:_PAGE_SIZE], home.quarantines.pictures()
    viewable, held = [post for post in page if not in_quarantine.matches(post.meme)], home.blind_tasks.held_by(who)
    shown = [post for post in viewable if not any(same_meme(post.meme, meme) for meme in held)]
    labels = home.labels.by_policy([post.meme for post in shown])
    statuses = home.labels.statuses_of([post.verdict.id for post in shown if post.verdict])
    now = {key: CurrentDecision(decision=each.decision, decided_by=each.decided_by) for key, each in statuses.items()}
    hits = [
        SearchHit(
            verdict=verdict,
            now=now.get(verdict.id) if verdict else None,
            sender=sender,
            created_at=created_at,
            meme=meme.key,
            **words_of(meme),
            has_picture=meme.picture is not None,
            is_whole=home.memes.has_picture_stored(meme),
            labels=_labels_in_force(given, verdict),
        )
        for (meme, created_at, verdict, sender, _), given in zip(shown, labels, strict=True)
    ]
    more = None
    if found[_PAGE_SIZE:]:
        more = wanted.model_copy(update={"before": page[-1].created_at, "past_named": not page[-1].is_named})
    return SearchResults(
        hits=hits, quarantined=len(page) - len(viewable), in_spot_checks=len(viewable) - len(shown), more=more
    )


def _labels_in_force(given: LabelsByPolicy, verdict: Verdict | None) -> list[Label]:
    found = in_force(given, verdict.id, verdict.ref) if verdict else in_force(given, None, None)
    return [found[policy] for policy in in_order(found)]


def _memes_like(home: Home, key: str | None, image: bytes | None) -> set[str] | None:
    """Returns the keys of the memes on copies of an uploaded or a stored picture, or None if neither is given."""
    if image is not None:
        return home.verdicts.memes_like(decode_picture(image))
    if not key:
        return None
    if (picture := home.memes.get(key).picture) is None:
        raise BadInputError("This meme has no picture. Search for its words instead.")
    return home.verdicts.memes_like(picture)


def _find(home: Home, wanted: SearchRequest, most: int, keys: set[str] | None) -> list[_Found]:
    older = wanted.model_copy(update={"until": wanted.before or wanted.until})
    named, others = ([], older) if wanted.past_named else (home.verdicts.named(older, most, keys), wanted)
    found = [_Found(post.meme, post.created_at, post.verdict, post.sender, is_named=True) for post in named]
    found += [
        _Found(post.meme, post.created_at, post.verdict, post.sender)
        for post in home.verdicts.search(others, most, keys)
    ]
    if not (wanted.decision or wanted.sender):
        found += [_Found(*each) for each in home.labels.never_posted(others, most, keys)]
    return sorted(found, key=lambda each: (each.is_named, each.created_at), reverse=True)


def meme_history(home: Home, key: str) -> MemeHistory:
    if home.quarantines.pictures().matches(meme := meme_named(home, key)):
        raise QuarantinedError
    if review_behind(key):
        return MemeHistory(scores=[])
    scores = [
        DatedVerdict(verdict=post.verdict, created_at=post.created_at) for post in home.verdicts.on(meme, _SCORES_SHOWN)
    ]
    return MemeHistory(scores=scores)
