"""A policy: one rule that a platform enforces, with its own scores, labels, review tasks and versions."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from memesift.schema import limits
from memesift.schema.recipes.parts import Pretrained, Section
from memesift.schema.submission import storable
from memesift_client.replies import HATE as HATE

ALL = "all"
"""In a filter, it stands for every policy. No policy may have this name."""

Priority = Literal["normal", "urgent"]
Action = Literal["remove", "escalate"]


def _check_name(name: str) -> str:
    if not re.fullmatch(rf"[a-z0-9][a-z0-9_-]{{0,{limits.POLICY_NAME_CHARACTERS - 1}}}", name):
        raise ValueError(
            f"a policy's name has 1 to {limits.POLICY_NAME_CHARACTERS} lower-case letters (a to z), digits, hyphens "
            "or underscores, and starts with a letter or a digit"
        )
    if name == ALL:
        raise ValueError(f"`{ALL}` stands for every policy, so choose another name")
    return name


def _check_rule(rule: str) -> str:
    if not any(map(str.isalnum, rule)):
        raise ValueError("it has no words. Say in a sentence or two which posts break it")
    return storable(rule)


PolicyName = Annotated[str, AfterValidator(_check_name)]
Rule = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=limits.RULE_CHARACTERS), AfterValidator(_check_rule)
]
Statement = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=limits.NOTE_CHARACTERS), AfterValidator(storable)
]


class PolicyClassifier(Pretrained):
    """A Hugging Face classifier that scores a policy in place of its rule's words."""

    labels: list[str] = Field(min_length=1)
    """The classifier's labels that mean a violation."""
    multi_label: bool | None = None


class PolicyDefinition(Section):
    """What a team writes down. Its examples are stored apart, as memes."""

    name: PolicyName
    rule: Rule
    statement: Statement | None = None
    """What the poster is told."""
    priority: Priority = "normal"
    action: Action = "remove"
    model: PolicyClassifier | None = None


class Policy(BaseModel):
    """One stored revision of a policy, and whether the policy is enabled."""

    name: str
    revision: int
    rule: str
    statement: str | None
    priority: Priority
    action: Action
    model: PolicyClassifier | None
    who: str
    created_at: datetime
    enabled: bool
    disabled_at: datetime | None
    """When it was last disabled. None if it never was."""

    @property
    def is_urgent(self) -> bool:
        return self.priority == "urgent"

    def applies_to(self, posted_at: datetime) -> bool:
        """Returns whether its labels decide a post. After it is disabled, they still decide the earlier posts."""
        return self.enabled or (self.disabled_at is not None and posted_at < self.disabled_at)

    def may_hold(self, posted_at: datetime) -> bool:
        """Returns whether its model's flag holds a post. Disabling it frees the earlier posts for good."""
        return self.enabled and not (self.disabled_at and posted_at < self.disabled_at)


def in_order(names: Iterable[str]) -> list[str]:
    """Sorts policies' names as they are always listed: `hate` first, and the others by name."""
    return sorted(names, key=lambda name: (name != HATE, name))


def word_for_violating(policy: str) -> str:
    """Returns the adjective that messages use for a meme that violates this policy."""
    return "hateful" if policy == HATE else "violating"
