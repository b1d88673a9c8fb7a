"""When a platform must hear of a post again."""

from typing import NamedTuple

from memesift.review.precedence import decided_by
from memesift.schema.event import EventType
from memesift.schema.label import Label
from memesift.schema.verdict import Decision

QUARANTINED = "quarantined"
UNKNOWN = "unknown"
"""Recorded as a post's announcement so that it gets an event whatever its decision, as when a report is answered."""


class Status(NamedTuple):
    """Of one post."""

    model: Decision
    label: Label | None = None
    quarantined: bool = False

    @property
    def decision(self) -> Decision:
        return "block" if self.quarantined else decided_by(self.label) if self.label else self.model

    @property
    def announcement(self) -> str:
        """What its platform must know. There is an event when this differs from what it was last told."""
        return QUARANTINED if self.quarantined else self.decision

    def event_type(self, is_undo: bool) -> EventType:
        if self.quarantined:
            return "review.quarantined"
        return "review.labelled" if self.label and not is_undo else "review.undone"
