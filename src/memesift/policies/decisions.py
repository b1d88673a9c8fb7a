"""Combines the verdicts of a post's policies into the post's verdict. The strictest decision wins."""

from collections.abc import Mapping
from typing import Protocol

from memesift.schema.policy import HATE, in_order
from memesift_client.replies import Decision, PolicyVerdict, Verdict

_STRICTNESS: tuple[Decision, ...] = ("allow", "review", "block")


class Decided(Protocol):
    @property
    def decision(self) -> Decision: ...

    @property
    def decided_by(self) -> str: ...


def strictness(decision: Decision) -> int:
    return _STRICTNESS.index(decision)


def is_automated(decided_by: str) -> bool:
    """Returns whether a decision was made though no person had judged the post's own meme or picture."""
    return decided_by not in ("label", "quarantine")


def deciding_policy(policies: Mapping[str, Decided]) -> str:
    """Returns the policy with the strictest decision. Of several, the judge's comes late, and the model's last."""

    def rank(name: str) -> tuple[int, bool, bool]:
        its = policies[name]
        return strictness(its.decision), its.decided_by != "model", its.decided_by != "judge"

    return max(in_order(policies), key=rank)


def with_policies(verdict: Verdict, policies: Mapping[str, PolicyVerdict]) -> Verdict:
    """Returns the verdict with these policies' verdicts, and with the fields that follow from them."""
    deciding = policies[deciding_policy(policies)]
    by_people = deciding.decided_by == "label" or (deciding.decided_by == "match" and deciding.decision != "review")
    return verdict.model_copy(
        update={
            "policies": {name: policies[name] for name in in_order(policies)},
            "hateful": HATE in policies and policies[HATE].violates,
            "decision": deciding.decision,
            "decided_by": deciding.decided_by,
            "source": "review" if by_people else "model",
            "label_id": deciding.label_id,
        }
    )
