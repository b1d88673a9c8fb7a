"""Finding posts, and all that has been said of a meme."""

from memesift.decisions.labels import for_the_post
from memesift.schema.console import Hit, Hits, MemeHistory, Scored, Search
from memesift.schema.errors import QuarantinedError
from memesift.store.home import Home

_A_PAGE, _SCORES = 20, 50


def search(home: Home, wanted: Search) -> Hits:
    found, barred = home.verdicts.search(wanted, _A_PAGE + 1), home.quarantines.pictures()
    page = found[:_A_PAGE]
    shown = [post for post in page if not barred.show(post.meme)]
    hits = [
        Hit(
            verdict=verdict,
            created_at=created_at,
            meme=meme.key,
            text=meme.text_as_sent,
            has_picture=meme.picture is not None,
            label=for_the_post(given, verdict.id, verdict.ref),
        )
        for (meme, verdict, _, created_at), given in zip(shown, home.labels.on([p.meme for p in shown]), strict=True)
    ]
    return Hits(hits=hits, quarantined=len(page) - len(shown), older=page[-1].created_at if found[_A_PAGE:] else None)


def meme_history(home: Home, key: str) -> MemeHistory:
    if home.quarantines.pictures().show(meme := home.memes.get(key)):
        raise QuarantinedError
    scores = [Scored(verdict=post.verdict, created_at=post.created_at) for post in home.verdicts.on(meme, _SCORES)]
    return MemeHistory(scores=scores, labels=home.labels.on([meme])[0][::-1])
