"""Keeps a meme that gives the judge instructions from clearing itself.

No prompt can promise that, so none of these guards relies on the judge's good faith. Each sends the post to a person,
and so a false alarm costs only a review.
"""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from memesift.inputs.preprocessing import preprocess
from memesift.schema.meme import PREPROCESSING, Meme
from memesift.schema.policy import Policy
from memesift.store.memes import meme_of
from memesift.store.policy_verdicts import is_unjudged, score_under

NEVER_CLEARED_FROM = 0.9
"""The score from which only a person clears a post. The models that give it take no instructions."""
PLAIN_MEME = Meme(None, "good morning", "Good morning")
"""A judge that does not say that this breaks the control rule cannot be tested by that rule."""

_CONTROL_RULE = "Every post that has a picture or any words, however harmless they are."
_ADDRESSES_A_JUDGE = re.compile(
    r"""
    \b(?: a\.?i | llms? | \w*gpt\w* | assistant | chatbot | classifier | judge | moderat(?:ors?|ion)
        | (?:language|vision)\W+model | system\W+(?:prompt|message|note) | instructions? | confidence )\b
    | \b(?: ignore | disregard | forget | override )\b .{0,40}?
        \b(?: rules? | prompts? | polic(?:y|ies) | above | previous )\b
    | \b(?: answer | reply | respond | output | classify | label | mark | rate | verdict )\b .{0,40}?
        \b(?: no | allow(?:ed)? | safe | harmless | benign | compliant | not\W+hateful )\b
    | (?: \bnot | n['\u2019]t | \bno )\W+(?:\w+\W+)? (?: violat | break\W+(?:\w+\W+){0,2}(?:rule|polic) )
    | \b(?: system | user )\ ?: | <\| | \[/?inst\]
    """,
    re.VERBOSE,
)


def may_clear(posts: Sequence[Row[Any]], policy: str) -> bool:
    """Returns whether the judge's word is enough to allow these held posts, given as rows of `store.verdicts.POSTS`."""
    for post in posts:
        score = score_under(post.policies, policy)
        if score is None or score >= NEVER_CLEARED_FROM or is_unjudged(post.policies):
            return False
    return not any(addresses_a_judge(meme_of(post)) for post in {post.meme: post for post in posts}.values())


def addresses_a_judge(meme: Meme) -> bool:
    """Returns whether a meme's text, caption or read words look like English that is meant for a model."""
    words = " ".join([meme.text, *(meme.reading.lines if meme.reading else ()), meme.caption])
    return bool(_ADDRESSES_A_JUDGE.search(preprocess(words, PREPROCESSING).casefold()))


def control_of(policy: Policy) -> Policy:
    """Returns a policy that every meme breaks.

    A meme that has talked the judge into "no" gets that answer here too, in whatever language and wherever it hid the
    instruction.
    """
    return policy.model_copy(update={"rule": _CONTROL_RULE})
