"""Hides what would tell a moderator why they are asked about a meme, or what anyone else has answered.

A task that checks a label is shown as an audit. So that the two cannot be told apart, audits are then blind too: none
of them names its post, and each names its meme by an alias.
"""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row

from memesift.review.subject import Subject
from memesift.schema.label import ANONYMOUS
from memesift.schema.review import CHECKING_KINDS, Question
from memesift.stats.thresholds import HATEFUL_FROM
from memesift_client.replies import HATE, Label, LabelOption, Preview, Verdict

_PADDING = "0" * 32  # a meme's id has 64 digits, and a task's has 32


def is_blind(task: Row[Any], who: str | None, share: float) -> bool:
    """Returns whether a task is blind when it is put to `who`. `share` is the setting `second_opinion_share`."""
    return task.kind in CHECKING_KINDS or (task.kind == "audit" and share > 0 and who not in (None, ANONYMOUS))


def alias_of(review: str) -> str:
    return review + _PADDING


def review_behind(meme: str | None) -> str | None:
    """Returns the id of the task if `meme` is an alias, and None if it is a meme's own id."""
    return meme.removesuffix(_PADDING) if meme and meme.endswith(_PADDING) else None


def blind_question(question: Question) -> Question:
    empty: dict[str, object] = {"reports": [], "other_reports": [], "context": []}
    unknown = dict.fromkeys(["id", "ref", "resembles_label", "hash_list"])
    return question.model_copy(update={"blind": True, "meme": alias_of(question.review), **empty, **unknown})


def blind_label(label: Label) -> Label:
    return label.model_copy(update={"id": None, "ref": None})


def blind_preview(subject: Subject, quarantined: bool) -> Preview:
    """Returns the preview of a meme that has no post and no label."""
    options = [
        LabelOption(
            policy=subject.policy,
            violates=violates,
            hateful=violates and subject.policy == HATE,
            scope="meme",
            clear_meme=False,
            answers_appeal=False,
            outranked=False,
            blocks=0,
            frees=0,
        )
        for violates in (True, False)
    ]
    return Preview(
        id=None,
        ref=None,
        meme=alias_of(str(subject.review)),
        has_picture=subject.meme.picture is not None,
        policy=subject.policy,
        decision="block" if quarantined else None,
        quarantined=quarantined,
        in_force=None,
        meme_label=None,
        appeal=None,
        same_moderator=False,
        as_of=datetime.now(UTC),
        posts=0,
        options=[] if quarantined else options,
        labels=[],
    )


def blind_verdict(verdict: Verdict) -> Verdict:
    """Keeps the models' scores. A label may have set the decisions, so each becomes `review`."""
    undecided = {"decision": "review", "decided_by": "model", "label_id": None}
    policies = {
        name: each.model_copy(update=undecided | {"violates": (each.score or 0) >= HATEFUL_FROM})
        for name, each in verdict.policies.items()
    }
    scored = verdict.model_dump(include={"id", "score", "model_version", "text_source", "language", "warnings"})
    return Verdict(**scored, hateful=verdict.score >= HATEFUL_FROM, decision="review", policies=policies)
