"""Picks the label that applies to a meme or a post.

Labels of different policies never compete, so a list of labels here is always of one policy.
"""

from collections.abc import Callable, Iterable, Sequence

from memesift.policies.decisions import with_policies
from memesift.schema.label import ANONYMOUS
from memesift_client.replies import Decision, Label, LabelStatus, Verdict

LabelsByPolicy = dict[str, list[Label]]
"""A meme's labels, oldest first. It is a `defaultdict`, so a policy with no label gives an empty list."""


def is_final(label: Label) -> bool:
    """Returns whether a label outranks every moderator's, even a later one."""
    return label.source in ("appeal", "admin")


def label_for_meme(labels: Iterable[Label]) -> Label | None:
    """Returns the label in force on a meme, given the labels on it and its copies. It ignores the scope `post`."""
    return _winner(label for label in labels if label.scope == "meme")


def for_training(labels: Sequence[Label]) -> Label | None:
    """Returns the label to use in a retrain. A trusted one always wins, so later labels cannot alter the fixed set."""
    return label_for_meme(label for label in labels if label.source == "trusted") or label_for_meme(labels)


def may_hear_the_appeal(who: str, labels: Sequence[Label], verdict: str | None, ref: str | None) -> bool:
    """Returns False if this reviewer has labelled the post, or gave the label that applies to it."""
    own = [label for label in labels if is_on_the_post(label, verdict, ref) and not label.undone_at]
    return who == ANONYMOUS or all(label.who != who for label in (*own, label_for_post(labels, verdict, ref)) if label)


def is_past_appeal(label: Label | None, was_appealed: bool, verdict: str, ref: str | None) -> bool:
    """Returns whether the label that applies to a post has ended its appeal."""
    if label is None or not is_final(label):
        return False
    return was_appealed or (label.source == "appeal" and is_on_the_post(label, verdict, ref))


def status_of(label: Label, labels: Sequence[Label]) -> LabelStatus:
    """Returns whether a label stands, is undone, is outranked by an earlier label, or is replaced by a later one.

    A label with the scope `post` is compared with those on its post, and any other with those on its meme.
    """
    if label.undone_at:
        return "undone"
    winner = label_for_post(labels, label.id, label.ref) if label.scope == "post" else label_for_meme(labels)
    if winner is None or winner.label_id == label.label_id:
        return "stands"
    return "outranked" if winner.label_id < label.label_id else "replaced"


def label_for_post(labels: Sequence[Label], verdict: str | None, ref: str | None) -> Label | None:
    """Returns the label in force on a post.

    If the post has a label with the scope `post`, a label from elsewhere on its meme counts only if it `is_final`.
    """
    own = [label for label in labels if is_on_the_post(label, verdict, ref) and not label.undone_at]
    if any(label.scope == "post" for label in own):
        return _winner([*own, *(label for label in labels if label.scope == "meme" and is_final(label))])
    return label_for_meme(labels)


def for_each_post(labels: Sequence[Label]) -> Callable[[str, str | None], Label | None]:
    """Returns a `label_for_post` that is fast for thousands of posts of one meme, as few have a label of their own."""
    usual = label_for_meme(labels)
    ids, refs = {label.id for label in labels}, {label.ref for label in labels if label.ref}
    return lambda verdict, ref: label_for_post(labels, verdict, ref) if verdict in ids or ref in refs else usual


def is_on_the_post(label: Label, verdict: str | None, ref: str | None) -> bool:
    return (verdict is not None and label.id == verdict) or (bool(ref) and label.ref == ref)


def decided_by(label: Label) -> Decision:
    return "block" if label.removes else "allow"


def in_force(given: LabelsByPolicy, verdict: str | None, ref: str | None) -> dict[str, Label]:
    """Returns the label in force on a post under each policy that has one."""
    found = {policy: label_for_post(labels, verdict, ref) for policy, labels in given.items()}
    return {policy: label for policy, label in found.items() if label}


def without_label_check(verdict: Verdict) -> Verdict:
    """Returns the verdict to give when labels cannot be read. It never allows, as a label may block this meme."""
    policies = dict(verdict.policies)
    if verdict.decision == "allow":
        first = next(iter(policies))
        policies[first] = policies[first].model_copy(update={"decision": "review"})
    return with_policies(verdict, policies).model_copy(update={"warnings": [*verdict.warnings, "labels_unavailable"]})


def _winner(labels: Iterable[Label]) -> Label | None:
    standing = (label for label in labels if not label.undone_at)
    return max(standing, key=lambda label: (is_final(label), label.label_id), default=None)
