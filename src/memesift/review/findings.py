"""What speaks against a meme besides its own labels and the models: a labelled meme that it copies, or a hash list."""

from typing import Literal, NamedTuple, Self

from memesift.matching.copy_rules import Match
from memesift.policies.decisions import strictness
from memesift.schema.hash_list import ListRule
from memesift_client.replies import Decision, Label


class Finding(NamedTuple):
    policy: str
    decided_by: Literal["match", "list"]
    is_certain: bool
    """False if a person must decide: the match is only likely, or the list's action is `review`."""
    label: Label | None = None
    """The violating label that is in force on the original."""
    hash_list: str | None = None

    @classmethod
    def of_match(cls, label: Label, match: Match) -> Self:
        return cls(label.policy, "match", match == "certain", label)

    @classmethod
    def of_list(cls, rule: ListRule) -> Self:
        return cls(rule.policy, "list", rule.action == "block", hash_list=rule.name)

    @property
    def decision(self) -> Decision:
        if not self.is_certain:
            return "review"
        return "allow" if self.label and not self.label.removes else "block"

    @property
    def rank(self) -> tuple[int, int]:
        """The stricter finding ranks higher. Of two as strict, that of the later label does, and a list's is lowest."""
        return strictness(self.decision), self.label.label_id if self.label else 0
