"""Finding posts, and all that has been said of a meme."""

from datetime import datetime
from typing import NamedTuple

from memesift.decisions.labels import for_the_meme, for_the_post
from memesift.schema.console import Hit, Hits, MemeHistory, Scored, Search
from memesift.schema.errors import QuarantinedError
from memesift.schema.meme import Meme
from memesift.schema.verdict import Verdict
from memesift.schema.words import words_of
from memesift.store.home import Home

_A_PAGE, _SCORES = 20, 50


class _Found(NamedTuple):
    meme: Meme
    created_at: datetime
    verdict: Verdict | None = None


def search(home: Home, wanted: Search) -> Hits:
    found = [_Found(post.meme, post.created_at, post.verdict) for post in home.verdicts.search(wanted, _A_PAGE + 1)]
    if not wanted.decision:
        found += [_Found(*each) for each in home.labels.never_posted(wanted, _A_PAGE + 1)]
    found.sort(key=lambda each: each.created_at, reverse=True)
    page, barred = found[:_A_PAGE], home.quarantines.pictures()
    shown = [post for post in page if not barred.show(post.meme)]
    hits = [
        Hit(
            verdict=verdict,
            created_at=created_at,
            meme=meme.key,
            **words_of(meme),
            has_picture=meme.picture is not None,
            is_whole=home.memes.is_whole(meme),
            label=for_the_post(given, verdict.id, verdict.ref) if verdict else for_the_meme(given),
        )
        for (meme, created_at, verdict), given in zip(shown, home.labels.on([p.meme for p in shown]), strict=True)
    ]
    return Hits(hits=hits, quarantined=len(page) - len(shown), older=page[-1].created_at if found[_A_PAGE:] else None)


def meme_history(home: Home, key: str) -> MemeHistory:
    if home.quarantines.pictures().show(meme := home.memes.get(key)):
        raise QuarantinedError
    scores = [Scored(verdict=post.verdict, created_at=post.created_at) for post in home.verdicts.on(meme, _SCORES)]
    return MemeHistory(scores=scores, labels=home.labels.on([meme])[0][::-1])
