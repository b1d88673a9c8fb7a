"""When a platform must hear of a post again."""

from typing import NamedTuple

from memesift.decisions.labels import decided_by
from memesift.schema.event import EventType
from memesift.schema.label import Label
from memesift.schema.verdict import Decision


class Status(NamedTuple):
    """Of one post."""

    model: Decision
    label: Label | None = None
    quarantined: bool = False

    @property
    def decision(self) -> Decision:
        return "block" if self.quarantined else decided_by(self.label) if self.label else self.model

    @property
    def cause(self) -> EventType:
        """Of a change to this status."""
        return "review.quarantined" if self.quarantined else "review.labelled" if self.label else "review.undone"


def is_news(before: Status, after: Status, asked_about: bool) -> bool:
    """A label that only agrees with the model is none, unless the post was held, reported or appealed."""
    if before.quarantined or after.quarantined:
        return before.quarantined != after.quarantined
    if before.label == after.label:
        return False
    return asked_about or before.model == "review" or before.decision != after.decision
