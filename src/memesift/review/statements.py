"""Writes the statement of reasons for a removed post: what its poster is told, and how it was found and decided."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection, Row

from memesift.policies.decisions import deciding_policy, is_automated
from memesift.review.overrides import post_state
from memesift.review.precedence import is_final, is_on_the_post
from memesift.review.states import PostState
from memesift.review.status import PolicyStatus, Status
from memesift.review.subject import Subject
from memesift.schema.policy import Policy
from memesift.store.memes import meme_of
from memesift.store.policies import revisions_of
from memesift_client.replies import Statement, Verdict

_NO_APPEAL = "This decision cannot be appealed here."
_QUARANTINED = Statement(
    policy=None,
    revision=None,
    text="We removed your post because it breaks our rules.",
    automated_detection=True,
    automated_decision=False,
    can_appeal=False,
    appeal=_NO_APPEAL,
)
"""It is the same for every quarantine, so that it tells the poster nothing about an investigation."""


class Statements:
    def __init__(self, connection: Connection, how_to_appeal: str) -> None:
        self._connection = connection
        self._how_to_appeal = how_to_appeal
        self._revisions_of = cache(partial(revisions_of, connection))

    def of_row(self, post: Row[Any], status: Status, policy: str | None = None) -> Statement | None:
        """Does the same as `of`, for a row of `store.verdicts.POSTS`."""
        if status.decision != "block":  # checked first, as rebuilding the meme normalises its text
            return None
        return self.of(Subject(meme_of(post), post.id, post.ref), post.created_at, status, policy)

    def of(self, post: Subject, posted_at: datetime, status: Status, policy: str | None = None) -> Statement | None:
        """Returns None unless the post is removed. It is about `policy` if that removes it, or the deciding one."""
        if status.decision != "block":
            return None
        if status.decided_by == "quarantine":
            return _QUARANTINED
        name = policy if policy and status.under(policy).decision == "block" else status.deciding
        its = status.under(name)
        applied = _applied_revision(self._revisions_of(name), its, posted_at)
        can_appeal = self._can_appeal(post.under(name), status)
        return Statement(
            policy=name,
            revision=applied.revision,
            text=applied.statement or _default_text(name),
            automated_detection=not _was_found_by_a_person(its, post),
            automated_decision=is_automated(its.decided_by),
            can_appeal=can_appeal,
            appeal=self._how_to_appeal if can_appeal else _NO_APPEAL,
        )

    def _can_appeal(self, post: Subject, status: Status) -> bool:
        label = status.under(post.policy).label
        if label and is_final(label) and post_state(self._connection, post, status) is PostState.APPEAL_DECIDED:
            return False
        return not status.quarantined


def with_plain_statement(by_model: Verdict, how_to_appeal: str) -> Verdict:
    """Gives a model's block the statement that needs no store, for when the policy's own words cannot be read."""
    if by_model.decision != "block":
        return by_model
    policy = deciding_policy(by_model.policies)
    statement = Statement(
        policy=policy,
        revision=None,
        text=_default_text(policy),
        automated_detection=True,
        automated_decision=True,
        can_appeal=True,
        appeal=how_to_appeal,
    )
    return by_model.model_copy(update={"statement": statement})


def _applied_revision(revisions: Sequence[Policy], its: PolicyStatus, posted_at: datetime) -> Policy:
    """Returns the revision of the deciding label or ruling, or else the latest when the post was sent."""
    if given := its.finding.label if its.finding else its.label or its.ruling:
        return next(each for each in revisions if each.revision == given.revision)
    return next((each for each in reversed(revisions) if each.created_at <= posted_at), revisions[0])


def _was_found_by_a_person(its: PolicyStatus, post: Subject) -> bool:
    """Returns whether a person labelled this very post, though no model, match or hash list had flagged it."""
    is_flagged = its.model != "allow" or bool(its.findings)
    return its.label is not None and is_on_the_post(its.label, post.verdict, post.ref) and not is_flagged


def _default_text(policy: str) -> str:
    return f'We removed your post because it breaks our policy "{policy}".'
