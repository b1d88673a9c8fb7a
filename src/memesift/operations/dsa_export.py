"""Exports statements of reasons as the EU's DSA Transparency Database takes them, with no personal data."""

import hashlib
import json
from collections.abc import Iterator
from datetime import date
from typing import Any

from sqlalchemy import Connection, Engine, Row, select

from memesift.policies.decisions import is_automated
from memesift.review.announcements import Events
from memesift.review.overrides import with_statuses
from memesift.review.statements import Statements
from memesift.review.sweeps import Sweeps
from memesift.schema.report import Period
from memesift.store.database import between, in_chunks
from memesift.store.tables import labels, removals, reviews, verdicts
from memesift.store.verdicts import POSTS
from memesift_client.replies import Statement

_AT_ONCE = 500
_EXPLANATION_CHARACTERS = 2000
_EEA = [
    *("AT", "BE", "BG", "CY", "CZ", "DE", "DK", "EE", "ES", "FI", "FR", "GR", "HR", "HU", "IE"),
    *("IS", "IT", "LI", "LT", "LU", "LV", "MT", "NL", "NO", "PL", "PT", "RO", "SE", "SI", "SK"),
]
_CATEGORIES = {
    "gore": "VIOLENCE",
    "harassment": "CYBER_VIOLENCE",
    "hate": "ILLEGAL_OR_HARMFUL_SPEECH",
    "scams": "SCAMS_AND_FRAUD",
    "self-harm": "SELF_HARM",
    "violence": "VIOLENCE",
}
_FACTS = {
    "label": "A moderator reviewed this content, or an identical copy of it, and found that it breaks the policy.",
    "match": "Software found this content to be an altered copy of content that a moderator had removed.",
    "model": "A machine-learning model gave this content a score at which it is removed without review.",
    "judge": "A machine-learning model flagged this content, and a second model found that it breaks the policy.",
    "list": "The picture in this content matched a list of hashes of prohibited pictures.",
}
_UNSAID_FACTS = "The content was found to break the rules of the service."

_REMOVED = POSTS.add_columns(verdicts.c.language, *removals.c["removed_at", "decided_by"]).join(removals)
_REPORTED = select(reviews.c.verdict).join(labels, reviews.c.label == labels.c.id)
_REPORTED = _REPORTED.where(reviews.c.kind == "report", labels.c.violates)


def statement_lines(engine: Engine, events: Events, period: Period) -> Iterator[str]:
    """Yields a line of JSON for each stored post that was removed in the period and stands removed, oldest first."""
    Sweeps(engine, events).finish()
    in_period = select(removals.c.verdict).where(*between(removals.c.removed_at, period.since, period.until))
    with engine.connect() as connection:
        ids = connection.scalars(in_period.order_by(*removals.c["removed_at", "verdict"])).all()
    for some in in_chunks(ids, _AT_ONCE):
        with engine.connect() as connection:
            lines = [json.dumps(fields) + "\n" for fields in _submissions(connection, list(some))]
        yield from lines


def _submissions(connection: Connection, ids: list[str]) -> Iterator[dict[str, object]]:
    posts = connection.execute(_REMOVED.where(verdicts.c.id.in_(ids)).order_by(*removals.c["removed_at", "verdict"]))
    statuses, statements = with_statuses(connection, posts.all()), Statements(connection, how_to_appeal="")
    reported = set(connection.scalars(_REPORTED.where(reviews.c.verdict.in_(ids))))
    for post, status in statuses:
        if statement := statements.of_row(post, status):
            source = "SOURCE_TYPE_OTHER_NOTIFICATION" if post.id in reported else "SOURCE_VOLUNTARY"
            yield _decision(statement, post.decided_by) | _content(post) | {"source_type": source}


def _decision(statement: Statement, decided_by: str) -> dict[str, object]:
    """`decided_by` is what removed the post on its `application_date`, even if a person has confirmed that since."""
    policy = statement.policy
    ground = f'The policy "{policy}", revision {statement.revision}' if policy else "The rules of the service"
    automation = "PARTIALLY" if decided_by == "match" else "FULLY"
    return {
        "decision_visibility": ["DECISION_VISIBILITY_CONTENT_REMOVED"],
        "territorial_scope": _EEA,
        "decision_ground": "DECISION_GROUND_INCOMPATIBLE_CONTENT",
        "incompatible_content_ground": ground,
        "incompatible_content_explanation": statement.text[:_EXPLANATION_CHARACTERS],
        "decision_facts": _FACTS.get(decided_by, _UNSAID_FACTS),
        "category": f"STATEMENT_CATEGORY_{_CATEGORIES.get(policy or '', 'OTHER_VIOLATION_TC')}",
        "automated_detection": "Yes" if statement.automated_detection or is_automated(decided_by) else "No",
        "automated_decision": f"AUTOMATED_DECISION_{automation if is_automated(decided_by) else 'NOT_AUTOMATED'}",
    }


def _content(post: Row[Any]) -> dict[str, object]:
    has = {"CONTENT_TYPE_IMAGE": post.picture, "CONTENT_TYPE_TEXT": not post.picture or post.caption.strip()}
    removed_on: date = post.removed_at.date()
    return {
        "content_type": [kind for kind in has if has[kind]],
        **({"content_language": post.language.upper()} if len(post.language or "") == 2 else {}),  # only ISO 639-1
        "content_date": min(post.created_at.date(), removed_on).isoformat(),  # it may have been sent again since
        "application_date": removed_on.isoformat(),
        "puid": hashlib.sha256(f"{post.id} {removed_on}".encode()).hexdigest(),
    }
