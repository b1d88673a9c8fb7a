"""Metrics as people read them."""

from memesift.schema.card import Evaluation

_NAMES = {"auroc": "AUROC", "accuracy": "accuracy", "f1": "F1", "ece": "ECE"}


def describe(evaluation: Evaluation) -> str:
    lines = [f"{evaluation.n} memes, {evaluation.positives} of them hateful"]
    for metric, name in _NAMES.items():
        if metric in evaluation.intervals:
            low, high = evaluation.intervals[metric]
            lines.append(f"  {name:<9}{getattr(evaluation, metric):.3f}  (95% interval {low:.3f} to {high:.3f})")
        else:
            lines.append(f"  {name:<9}needs memes of both classes")
    return "\n".join(lines)
