"""Finds the labels that a second opinion contradicts, and decides which later label settles each.

Whether a disagreement is open is not stored. It follows from the labels, so an undo opens it again.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists

from memesift.review.overrides import labels_by_key
from memesift.review.precedence import is_final
from memesift.schema.label import ANONYMOUS
from memesift.schema.meme import Meme
from memesift.store.labels import NOT_UNDONE
from memesift.store.opinions import OPINIONS
from memesift.store.tables import labels, opinions, reviews
from memesift_client.replies import Label

CONTRADICTING = OPINIONS.where(
    opinions.c.kind == "second_opinion",
    opinions.c.violates != labels.c.violates,
    NOT_UNDONE,
)
_HAS_A_THIRD_ANSWER = exists().where(
    reviews.c.checked == opinions.c.checked, reviews.c.kind == "tie_break", reviews.c.label.is_not(None)
)


class OpenDisagreement(NamedTuple):
    meme: Meme
    first: Label
    second: Row[Any]
    """A row of `OPINIONS`."""


def settles(label: Label, first: Label, second_who: str) -> bool:
    """Returns whether a label ends the disagreement over the `first` one.

    A later label on the meme does if it is an admin's or trusted, if a third person gave it, or if the author of the
    first has changed their answer.
    """
    if label.undone_at or label.scope != "meme" or label.label_id <= first.label_id:
        return False
    if is_final(label) or label.source == "trusted":
        return True
    if label.who == first.who:
        return label.violates != first.violates
    return label.who not in (second_who, ANONYMOUS)


def contradicted(connection: Connection, policy: str) -> dict[int, Row[Any]]:
    """Returns the second opinions whose disagreement may be open, oldest first, by the id of the label."""
    query = CONTRADICTING.where(labels.c.policy == policy, ~_HAS_A_THIRD_ANSWER).order_by(opinions.c.id)
    return {row.checked: row for row in connection.execute(query)}


def in_dispute(given: Sequence[Label], seconds: Mapping[int, Row[Any]]) -> list[Label]:
    """Returns those of a meme's labels that have an open disagreement. `seconds` is the result of `contradicted`."""
    found = (label for label in given if label.label_id in seconds)
    return [first for first in found if not any(settles(each, first, seconds[first.label_id].who) for each in given)]


def open_disagreements(connection: Connection, policy: str) -> list[OpenDisagreement]:
    """Returns a policy's open disagreements, oldest first. They include those whose picture is in quarantine."""
    seconds = contradicted(connection, policy)
    labelled = labels_by_key(connection, seconds.values())
    return [
        OpenDisagreement(labelled[second.meme][0], first, second)
        for checked, second in seconds.items()
        for first in in_dispute(labelled[second.meme][1][policy], {checked: second})
    ]
