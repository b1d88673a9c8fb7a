"""The facts that give a post its decision under each policy, and what its platform must be told of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Row

from memesift.matching.copy_rules import Match
from memesift.policies.decisions import deciding_policy, strictness, with_policies
from memesift.review.findings import Finding
from memesift.review.precedence import LabelsByPolicy, decided_by, for_each_post
from memesift.review.states import PostState
from memesift.schema.event import EventType
from memesift.schema.policy import Policy, in_order
from memesift.store.policy_verdicts import Ruling, given_decisions, model_decisions, ruling_under
from memesift_client.replies import Decision, Label, PolicyVerdict, Verdict

Announcement = dict[str, str]
"""What a platform knows of a post: the outcome of each policy that does not simply allow it.

The post gets a webhook event when this differs from the last one sent.
"""
QUARANTINED: Announcement = {"*": "quarantined"}
HELD_FOR_AN_ADMIN: Announcement = {"*": "review"}
UNKNOWN = "unknown"
"""Stored as a policy's outcome so that the post gets an event whatever its decision, as when a report is answered."""

_RANK = attrgetter("rank")


class PolicyStatus(NamedTuple):
    """A label on the post or its meme decides. Without one, the strictest of the model and the findings does.

    The judge's ruling takes the place of the model's decision, and of nothing else.
    """

    model: Decision = "allow"
    label: Label | None = None
    findings: tuple[Finding, ...] = ()
    ruling: Ruling | None = None

    @property
    def followed(self) -> Label | None:
        """The label that settles the post: its own, or else that of a meme of which it is certainly a copy."""
        certain = (each for each in self.findings if each.label and each.is_certain)
        return self.label or next((each.label for each in sorted(certain, key=_RANK, reverse=True)), None)

    @property
    def scored(self) -> tuple[Decision, str]:
        """The decision of the judge or else of the model, and which of them gave it. A label voids a ruling."""
        return (self.ruling.decision, "judge") if self.ruling and not self.followed else (self.model, "model")

    @property
    def finding(self) -> Finding | None:
        """The finding that decides, if one does. A certain match makes the likely ones needless."""
        if self.label or not self.findings:
            return None
        is_settled = self.followed is not None
        best = max((each for each in self.findings if each.is_certain or not (each.label and is_settled)), key=_RANK)
        return best if strictness(best.decision) >= strictness(self.scored[0]) else None

    @property
    def decision(self) -> Decision:
        if self.label:
            return decided_by(self.label)
        return finding.decision if (finding := self.finding) else self.scored[0]

    @property
    def decided_by(self) -> str:
        return "label" if self.label else finding.decided_by if (finding := self.finding) else self.scored[1]

    @property
    def is_escalated(self) -> bool:
        """Whether it is a violation that leaves the post up."""
        return (label := self.followed) is not None and label.violates and not label.removes

    @property
    def outcome(self) -> str:
        """The decision, and whether the post is escalated."""
        if self.is_escalated:
            return "escalate" if self.decision == "allow" else f"escalate and {self.decision}"
        return self.decision

    def event_type(self, is_undo: bool) -> EventType:
        if self.is_escalated:
            return "review.escalated"
        if is_undo or self.decided_by == "model":
            return "review.undone"
        if self.decided_by == "judge":
            return "review.judged"
        if self.decision == "review":
            return "review.held"
        return "review.listed" if self.decided_by == "list" else "review.labelled"

    def applied_to(self, verdict: PolicyVerdict) -> PolicyVerdict:
        """Returns the model's verdict with the decision that stands. The score stays."""
        said: dict[str, object] = {"decision": self.decision, "decided_by": self.decided_by}
        if label := self.label:
            said |= {"violates": label.violates, "label_id": label.label_id}
        elif finding := self.finding:
            said["violates"] = finding.is_certain or verdict.violates
            said["label_id"] = finding.label.label_id if finding.label else None
        return verdict.model_copy(update=said)


class Status(NamedTuple):
    policies: Mapping[str, PolicyStatus]
    quarantine: Match | None = None
    """With "certain" the post is blocked, and with "likely" it is held for an admin."""

    def under(self, policy: str) -> PolicyStatus:
        return self.policies.get(policy, PolicyStatus())

    @property
    def quarantined(self) -> bool:
        """Whether its picture is hidden from everyone but admins."""
        return self.quarantine is not None

    @property
    def deciding(self) -> str:
        """The policy whose decision is the post's, unless a quarantine decides."""
        return deciding_policy(self.policies)

    @property
    def decision(self) -> Decision:
        decision = "block" if self.quarantine == "certain" else self.policies[self.deciding].decision
        return "review" if self.quarantine and decision == "allow" else decision

    @property
    def decided_by(self) -> str:
        if self.quarantine == "certain" or (self.quarantine and self.decision == "review"):
            return "quarantine"
        return self.policies[self.deciding].decided_by

    @property
    def decisions(self) -> dict[str, Decision]:
        return {name: each.decision for name, each in self.policies.items()}

    @property
    def labels(self) -> dict[str, Label]:
        """The label that settles the post under each policy that has one. It may be that of the post's original."""
        return {name: label for name, each in self.policies.items() if (label := each.followed)}

    @property
    def removing_label(self) -> Label | None:
        return next((label for label in self.labels.values() if label.removes), None)

    @property
    def announcement(self) -> Announcement:
        if self.quarantine == "certain":
            return QUARANTINED
        outcomes = {name: each.outcome for name, each in self.policies.items() if each.outcome != "allow"}
        return outcomes | HELD_FOR_AN_ADMIN if self.decided_by == "quarantine" else outcomes

    def state(self, policy: str, is_appeal_decided: bool) -> PostState:
        if self.quarantined:
            return PostState.QUARANTINED
        if (its := self.under(policy)).followed:
            return PostState.APPEAL_DECIDED if is_appeal_decided else PostState.LABELLED
        if its.decision == "review" and not its.findings:
            return PostState.HELD
        return PostState.ALLOWED if its.decision == "allow" else PostState.FLAGGED

    def awaiting_review(self, policies: Mapping[str, Policy]) -> list[str]:
        return [] if self.quarantined else awaiting_review(self.decisions, policies)

    def is_held(self, policies: Mapping[str, Policy]) -> bool:
        """Returns whether the platform waits for an event. It does for a blocked post with an urgent flag too."""
        return self.decision == "review" or bool(self.awaiting_review(policies))

    def applied_to(self, by_model: Verdict) -> Verdict:
        """Returns the verdict of a post that has this status. A quarantine changes no policy's verdict."""
        if self.quarantine == "certain":
            blocked = {"decision": "block", "decided_by": "quarantine", "source": "review"}
            return by_model.model_copy(update=blocked | {"warnings": [*by_model.warnings, "quarantined"]})
        policies = {name: self.under(name).applied_to(each) for name, each in by_model.policies.items()}
        verdict = with_policies(by_model, policies)
        held = {"decision": "review", "decided_by": "quarantine", "source": "model", "label_id": None}
        return verdict.model_copy(update=held) if self.decided_by == "quarantine" else verdict


def awaiting_review(decisions: Mapping[str, Decision], policies: Mapping[str, Policy]) -> list[str]:
    """Returns the policies that need a person's answer. Once a post is blocked, only the urgent ones still do."""
    is_blocked = "block" in decisions.values()
    held = (name for name, decision in decisions.items() if decision == "review")
    return [name for name in held if policies[name].is_urgent or not is_blocked]


def last_announced(post: Row[Any]) -> Announcement:
    """Returns what the platform was last told of a row of `store.verdicts.POSTS`: by an event, or by its verdict."""
    if post.announcement is not None:
        remembered = _escalations(post) if QUARANTINED.items() <= post.announcement.items() else {}
        return {name: outcome for name, outcome in post.announcement.items() if name not in remembered}
    return {name: decision for name, decision in given_decisions(post.policies).items() if decision != "allow"}


def announcement_to_store(post: Row[Any], status: Status) -> Announcement:
    """A post in quarantine remembers the escalations that were announced, so that its release does not repeat them."""
    return status.announcement | _escalations(post) if status.quarantine == "certain" else status.announcement


def escalated_before_quarantine(post: Row[Any]) -> Collection[str]:
    """Returns the policies whose escalation is known to the platform of a post that was last announced as hidden."""
    return _escalations(post).keys() if QUARANTINED.keys() <= last_announced(post).keys() else ()


def _escalations(post: Row[Any]) -> Announcement:
    return {name: outcome for name, outcome in (post.announcement or {}).items() if outcome.startswith("escalate")}


def for_posts(
    given: LabelsByPolicy, findings: Sequence[Finding], policies: Mapping[str, Policy], quarantine: Match | None
) -> Callable[[Any], Status]:
    """Returns a function that gives the status of each post of one meme, which has the `given` labels.

    It takes a row with the columns `id`, `ref`, `policies` and `created_at` of `verdicts`.
    """
    label_finders = {name: for_each_post(labels) for name, labels in given.items()}

    def status(post: Any) -> Status:
        found = {}
        for name, decision in model_decisions(post.policies).items():
            is_freed = decision == "review" and not policies[name].may_hold(post.created_at)
            found[name] = PolicyStatus("allow" if is_freed else decision, ruling=ruling_under(post.policies, name))
        for name, find in label_finders.items():
            if policies[name].applies_to(post.created_at) and (label := find(post.id, post.ref)):
                found[name] = found.get(name, PolicyStatus())._replace(label=label)
        for finding in findings:
            policy = policies[finding.policy]
            if policy.applies_to(post.created_at) if finding.is_certain else policy.enabled:
                its = found.get(policy.name, PolicyStatus())
                found[policy.name] = its._replace(findings=(*its.findings, finding))
        return Status({name: found[name] for name in in_order(found)}, quarantine)

    return status
