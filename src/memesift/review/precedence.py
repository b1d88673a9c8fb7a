"""Which of people's labels stands."""

from collections.abc import Callable, Iterable, Sequence

from memesift.schema.label import ANONYMOUS, Label, LabelStatus
from memesift.schema.verdict import Decision, Verdict


def is_final(label: Label) -> bool:
    return label.source in ("appeal", "admin")


def for_the_meme(labels: Iterable[Label]) -> Label | None:
    """Of the labels on a meme and its copies, the one that spreads and trains."""
    return _winner(label for label in labels if label.scope == "meme")


def for_the_loop(labels: Sequence[Label]) -> Label | None:
    """A trusted label keeps its meme in the fixed set, whatever is said later: the judged must not pick the judges."""
    return for_the_meme(label for label in labels if label.source == "trusted") or for_the_meme(labels)


def may_hear_the_appeal(who: str, labels: Sequence[Label], verdict: str | None, ref: str | None) -> bool:
    """Not if they have labelled the post, or their label is the one that stands for it."""
    own = [label for label in labels if is_on_the_post(label, verdict, ref) and not label.undone_at]
    return who == ANONYMOUS or all(label.who != who for label in (*own, for_the_post(labels, verdict, ref)) if label)


def is_past_appeal(label: Label | None, was_appealed: bool, verdict: str, ref: str | None) -> bool:
    """Whether the label that stands for a post has ended its appeal. A post gets one appeal."""
    if label is None or not is_final(label):
        return False
    return was_appealed or (label.source == "appeal" and is_on_the_post(label, verdict, ref))


def status_of(label: Label, labels: Sequence[Label]) -> LabelStatus:
    """Says whether one of a meme's labels stands: for its own post if it has that scope, and else for the meme."""
    if label.undone_at:
        return "undone"
    winner = for_the_post(labels, label.id, label.ref) if label.scope == "post" else for_the_meme(labels)
    if winner is None or winner.label_id == label.label_id:
        return "stands"
    return "outranked" if winner.label_id < label.label_id else "replaced"


def for_the_post(labels: Sequence[Label], verdict: str | None, ref: str | None) -> Label | None:
    """A post that was settled by itself is not moved by what moderators say of its meme elsewhere."""
    own = [label for label in labels if is_on_the_post(label, verdict, ref) and not label.undone_at]
    if any(label.scope == "post" for label in own):
        return _winner([*own, *(label for label in labels if label.scope == "meme" and is_final(label))])
    return for_the_meme(labels)


def for_each_post(labels: Sequence[Label]) -> Callable[[str, str | None], Label | None]:
    """As `for_the_post`, and quick for the thousands of posts of one meme, as few have a label of their own."""
    usual, ids, refs = (
        for_the_meme(labels),
        {label.id for label in labels},
        {label.ref for label in labels if label.ref},
    )
    return lambda verdict, ref: for_the_post(labels, verdict, ref) if verdict in ids or ref in refs else usual


def is_on_the_post(label: Label, verdict: str | None, ref: str | None) -> bool:
    return (verdict is not None and label.id == verdict) or (bool(ref) and label.ref == ref)


def decided_by(label: Label) -> Decision:
    return "block" if label.hateful else "allow"


def overruled(verdict: Verdict, label: Label | None, quarantined: bool) -> Verdict:
    """The score stays the model's. A quarantine blocks, but says nothing of hate."""
    if quarantined:
        ruled = {"decision": "block", "warnings": [*verdict.warnings, "quarantined"]}
        return verdict.model_copy(update={"source": "review", **ruled})
    if label:
        labelled = {"hateful": label.hateful, "decision": decided_by(label), "label_id": label.label_id}
        return verdict.model_copy(update={"source": "review", **labelled})
    return verdict


def unchecked(verdict: Verdict) -> Verdict:
    """For when people's labels cannot be read. One of them may have blocked this meme, so it is not allowed."""
    decision = "review" if verdict.decision == "allow" else verdict.decision
    return verdict.model_copy(update={"decision": decision, "warnings": [*verdict.warnings, "labels_unavailable"]})


def _winner(labels: Iterable[Label]) -> Label | None:
    standing = (label for label in labels if not label.undone_at)
    return max(standing, key=lambda label: (is_final(label), label.label_id), default=None)
