"""The facts that give a post its decision under each policy, and what its platform must be told of them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Row

from memesift.policies.decisions import deciding_policy
from memesift.review.precedence import LabelsByPolicy, decided_by, for_each_post
from memesift.review.states import PostState
from memesift.schema.event import EventType
from memesift.schema.policy import Policy, in_order
from memesift.store.policy_verdicts import given_decisions, model_decisions
from memesift_client.replies import Decision, Label

Announcement = dict[str, str]
"""What a platform knows of a post: the outcome of each policy that does not simply allow it.

The post gets a webhook event when this differs from the last one sent.
"""
QUARANTINED: Announcement = {"*": "quarantined"}
UNKNOWN = "unknown"
"""Stored as a policy's outcome so that the post gets an event whatever its decision, as when a report is answered."""


class PolicyStatus(NamedTuple):
    model: Decision = "allow"
    label: Label | None = None

    @property
    def decision(self) -> Decision:
        return decided_by(self.label) if self.label else self.model

    @property
    def decided_by(self) -> str:
        return "label" if self.label else "model"

    @property
    def outcome(self) -> str:
        """The decision, or "escalate" for a violation that leaves the post up."""
        return "escalate" if self.label and self.label.violates and not self.label.removes else self.decision

    def event_type(self, is_undo: bool) -> EventType:
        if self.outcome == "escalate":
            return "review.escalated"
        return "review.labelled" if self.label and not is_undo else "review.undone"


class Status(NamedTuple):
    policies: Mapping[str, PolicyStatus]
    quarantined: bool = False

    def under(self, policy: str) -> PolicyStatus:
        return self.policies.get(policy, PolicyStatus())

    @property
    def deciding(self) -> str:
        """The policy whose decision is the post's, unless it is in quarantine."""
        return deciding_policy(self.policies)

    @property
    def decision(self) -> Decision:
        return "block" if self.quarantined else self.policies[self.deciding].decision

    @property
    def decisions(self) -> dict[str, Decision]:
        return {name: each.decision for name, each in self.policies.items()}

    @property
    def labels(self) -> dict[str, Label]:
        return {name: each.label for name, each in self.policies.items() if each.label}

    @property
    def removing_label(self) -> Label | None:
        return next((label for label in self.labels.values() if label.removes), None)

    @property
    def announcement(self) -> Announcement:
        if self.quarantined:
            return QUARANTINED
        return {name: each.outcome for name, each in self.policies.items() if each.outcome != "allow"}

    def state(self, policy: str, is_appeal_decided: bool) -> PostState:
        if self.quarantined:
            return PostState.QUARANTINED
        if self.under(policy).label:
            return PostState.APPEAL_DECIDED if is_appeal_decided else PostState.LABELLED
        return PostState.ALLOWED if self.under(policy).model == "allow" else PostState.FLAGGED

    def awaiting_review(self, policies: Mapping[str, Policy]) -> list[str]:
        return [] if self.quarantined else awaiting_review(self.decisions, policies)


def awaiting_review(decisions: Mapping[str, Decision], policies: Mapping[str, Policy]) -> list[str]:
    """Returns the policies that need a person's answer. Once a post is blocked, only the urgent ones still do."""
    is_blocked = "block" in decisions.values()
    held = (name for name, decision in decisions.items() if decision == "review")
    return [name for name in held if policies[name].is_urgent or not is_blocked]


def last_announced(post: Row[Any]) -> Announcement:
    """Returns what the platform was last told of a row of `store.verdicts.POSTS`: by an event, or by its verdict."""
    if post.announcement is not None:
        return dict(post.announcement)
    return {name: decision for name, decision in given_decisions(post.policies).items() if decision != "allow"}


def for_posts(given: LabelsByPolicy, policies: Mapping[str, Policy], quarantined: bool) -> Callable[[Any], Status]:
    """Returns a function that gives the status of each post of one meme, which has the `given` labels.

    It takes a row with the columns `id`, `ref`, `policies` and `created_at` of `verdicts`.
    """
    label_finders = {name: for_each_post(labels) for name, labels in given.items()}

    def status(post: Any) -> Status:
        found = {
            name: PolicyStatus("allow" if decision == "review" and not policies[name].enabled else decision)
            for name, decision in model_decisions(post.policies).items()
        }
        for name, find in label_finders.items():
            if policies[name].applies_to(post.created_at) and (label := find(post.id, post.ref)):
                found[name] = found.get(name, PolicyStatus())._replace(label=label)
        return Status({name: found[name] for name in in_order(found)}, quarantined)

    return status
