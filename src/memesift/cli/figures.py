"""Formats metrics for the terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memesift.home import Home
    from memesift.schema.card import Evaluation, ModelCard

_NAMES = {"auroc": "AUROC", "accuracy": "accuracy", "f1": "F1", "ece": "ECE"}


def describe(evaluation: "Evaluation", policy: str = "hate") -> str:
    from memesift.schema.policy import word_for_violating

    if not evaluation.n:
        return "no labelled memes"
    lines = [f"{evaluation.n} memes, {evaluation.positives} of them {word_for_violating(policy)}"]
    for metric, name in _NAMES.items():
        if metric in evaluation.intervals:
            low, high = evaluation.intervals[metric]
            lines.append(f"  {name:<9}{getattr(evaluation, metric):.3f}  (95% interval {low:.3f} to {high:.3f})")
        else:
            lines.append(f"  {name:<9}needs memes of both classes")
    return "\n".join(lines)


def describe_precisions(card: "ModelCard") -> str:
    if card.takes_the_starters_precision:
        return f"It learnt in {card.learnt_in}, in which the starter's encoder was checked."
    lines = [f"In {precision}, {fidelity}" for precision, fidelity in card.fidelity.items()]
    return "\n".join(lines) or "No precision under fp32 was checked."


def describe_early_exits(card: "ModelCard") -> str:
    lines = [f"With the shortcut {name}, {checked}" for name, checked in card.early_exits.items()]
    return "\n".join(lines) or "No early exit was checked."


def describe_decisions(card: "ModelCard", home: "Home") -> str:
    from memesift.operations.thresholds import thresholds_of
    from memesift.schema.policy import word_for_violating
    from memesift.stats.thresholds import effective_targets, outlook, settings_for

    settings = settings_for(card.policy, home.settings)
    base_rate = effective_targets(card.recipe, settings).base_rate
    thresholds = thresholds_of(home, card)
    if not card.is_calibrated:
        return f"Decisions: review from {thresholds.review:.3f}, and never block."
    like = "the sample taken when it was trained" if card.traffic_shares else "the held-out memes"
    lines = [
        f"Decisions, if {100 * base_rate:g}% of traffic is {word_for_violating(card.policy)} and it is like {like}:"
    ]
    for decision, threshold in thresholds:
        if threshold is None:
            lines.append(f"  {decision:<9}never")
            continue
        precision, recall, share = outlook(card.held_out_scores, threshold, base_rate, card.traffic_shares)
        figures = "no meme scores so high"
        if precision is not None:
            figures = f"precision {precision:.1%}, recall {recall:.1%}, {share:.2%} of traffic"
        lines.append(f"  {decision:<9}from {threshold:.3f}: {figures}")
    return "\n".join(lines)


def policy_flag(policy: str) -> str:
    """Returns what must follow a command so that it is about this policy."""
    return "" if policy == "hate" else f" --policy {policy}"
