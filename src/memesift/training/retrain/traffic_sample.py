"""Reads the audit's random sample of recent posts, on which retraining estimates a version's effect on traffic."""

from datetime import UTC, datetime, timedelta
from itertools import compress
from typing import NamedTuple

from sqlalchemy import select

from memesift.home import Home
from memesift.matching.label_rules import first_copies
from memesift.schema.meme import Meme
from memesift.store.memes import MEME_COLUMNS
from memesift.store.policy_verdicts import model_decisions
from memesift.store.tables import memes, reviews, verdicts
from memesift_client.replies import Decision


class SampledPost(NamedTuple):
    meme: Meme
    weight: float
    """How many posts it stands for."""
    decision: Decision
    """What the policy's version that was live decided when it was posted."""


def sample_traffic(home: Home, policy: str, most: int) -> list[SampledPost]:
    """Returns up to `most` posts sampled for a policy's audit in the last `keep_days`, the newest of each meme.

    Older audits are left out, because only the labelled ones are still stored, and those are not a random sample.

    A meme counts once however often it was posted, as people are asked about it once.
    """
    since = datetime.now(UTC) - timedelta(days=home.settings.keep_days)
    query = (
        select(reviews.c.meme, reviews.c.chance, verdicts.c.policies, *MEME_COLUMNS)
        .select_from(reviews.join(memes).join(verdicts, reviews.c.verdict == verdicts.c.id))
        .where(reviews.c.kind == "audit", reviews.c.policy == policy, reviews.c.created_at > since)
    )
    with home.engine.connect() as connection:
        rows = connection.execute(query.order_by(reviews.c.created_at.desc())).all()
    posts = [
        SampledPost(home.memes.from_row(row), 1 / row.chance, model_decisions(row.policies)[policy]) for row in rows
    ]
    firsts = set(first_copies([post.meme for post in posts]))
    posts = [post for place, post in enumerate(posts) if place in firsts][:most]
    return list(compress(posts, home.memes.have_pictures_stored(post.meme for post in posts)))
