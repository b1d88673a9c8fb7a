"""The format of the column `verdicts.policies`, which holds each policy's verdict on a post.

One column is cheaper to write and to delete than a row for each policy. Usual values are left out to save space.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Engine, Float, cast, func

from memesift.schema.card import STARTER
from memesift.store.tables import verdicts
from memesift_client.replies import HATE, Decision, PolicyVerdict

Stored = Mapping[str, Mapping[str, Any]]

_USUAL: dict[str, object] = {
    "violates": False,
    "decision": "allow",
    "decided_by": "model",
    "model_version": STARTER,
    "model_decision": "allow",
}


class Ruling(NamedTuple):
    """How the judge has settled a held post. It is stored beside the verdict, so a status needs no query for it."""

    decision: Decision
    revision: int


def pack(
    given: Mapping[str, PolicyVerdict],
    by_model: Mapping[str, PolicyVerdict],
    unjudged: bool = False,
    full_scores: Mapping[str, float] | None = None,
) -> Stored:
    """`by_model` has the verdicts before any label, whose decisions apply again if the label is undone.

    An `unjudged` post goes to review under its first policy at any threshold, which a backtest must know.
    """
    whole = {name: each.model_dump() | {"model_decision": by_model[name].decision} for name, each in given.items()}
    if unjudged and whole:
        whole[next(iter(whole))]["unjudged"] = True
    for name in whole.keys() & (full_scores := full_scores or {}).keys():
        whole[name]["full_score"] = full_scores[name]
    return {
        name: {field: value for field, value in fields.items() if (field, value) not in _USUAL.items()}
        for name, fields in whole.items()
    }


def unpack(stored: Stored) -> dict[str, PolicyVerdict]:
    return {name: PolicyVerdict.model_validate({**_USUAL, **fields}) for name, fields in stored.items()}


def full_scores(stored: Stored) -> dict[str, float]:
    """Returns the full model's score under each policy at which a sampled post stopped early."""
    return {name: fields["full_score"] for name, fields in stored.items() if "full_score" in fields}


def given_decisions(stored: Stored) -> dict[str, Decision]:
    return {name: fields.get("decision", "allow") for name, fields in stored.items()}


def model_decisions(stored: Stored) -> dict[str, Decision]:
    return {name: fields.get("model_decision", "allow") for name, fields in stored.items()}


def ruling_under(stored: Stored, policy: str) -> Ruling | None:
    return Ruling(**ruling) if (ruling := stored[policy].get("ruling")) else None


def with_ruling(stored: Stored, policy: str, ruling: Ruling) -> Stored:
    return {**stored, policy: {**stored[policy], "ruling": ruling._asdict()}}


def is_unjudged(stored: Stored) -> bool:
    """Returns whether the post has words or frames that the models could not judge."""
    return any(fields.get("unjudged") for fields in stored.values())


def is_held_by_the_model(policy: str) -> ColumnElement[bool]:
    """Returns the condition that a policy's model held a post, and that the judge has not settled it."""
    decision, decided_by = (verdicts.c.policies[policy, name].as_string() for name in ("decision", "decided_by"))
    ruling = verdicts.c.policies[policy, "ruling", "decision"].as_string()
    condition: ColumnElement[bool] = (decision == "review") & decided_by.is_(None) & ruling.is_(None)
    return condition


def score_under(stored: Stored, policy: str) -> float | None:
    score: float | None = stored.get(policy, {}).get("score")
    return score


def quick_score(engine: Engine, policy: str) -> ColumnElement[float]:
    """Selects a policy's score in the way that is fastest over many rows. It may be any value if there is no score."""
    if policy == HATE:
        return verdicts.c.score
    parsed: ColumnElement[float] = verdicts.c.policies[policy, "score"].as_float()
    if engine.dialect.name != "sqlite":
        return parsed
    # Finding the number in the text takes about 60% of the time that parsing does. A row in another layout is parsed.
    lead = f'"{policy}": {{"score": '
    start = func.nullif(func.instr(verdicts.c.policies, lead), 0) + len(lead)
    return func.coalesce(cast(func.substr(verdicts.c.policies, start, 24), Float), parsed)


def versions_and_scores(stored: Stored) -> dict[str, tuple[str, float]]:
    """Returns the version and the score of each policy that has a score."""
    scored = {name: fields for name, fields in stored.items() if fields["score"] is not None}
    return {name: (fields.get("model_version", STARTER), fields["score"]) for name, fields in scored.items()}
