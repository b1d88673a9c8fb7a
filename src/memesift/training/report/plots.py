"""Draws the report's plots as SVG."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve, roc_curve

from memesift.operations.pages.plots import AMBER, BLUE, GREY, PURPLE, RED, TEAL, as_svg
from memesift.schema.policy import word_for_violating
from memesift.stats.metrics import reliability
from memesift.stats.rates import Cut, cut_at
from memesift.training.evaluate import FileEvaluation, VersionResult

_SUBJECT, _OTHER, _REVIEW, _BLOCK = BLUE, GREY, AMBER, RED
_SPAN = (-0.02, 1.02)


def draw(found: FileEvaluation) -> dict[str, bytes]:
    """Returns each plot by its name. With one class only, there is no ROC or precision-recall curve."""
    plots: dict[str, Callable[[Axes, FileEvaluation], None]] = {"reliability": _reliability, "scores": _scores}
    if found.subject.evaluation.auroc is not None:
        plots = {"roc": _roc, "precision_recall": _precision_recall} | plots
    return {name: _as_svg(plot, found) for name, plot in plots.items()}


def _as_svg(plot: Callable[[Axes, FileEvaluation], None], found: FileEvaluation) -> bytes:
    def from_0_to_1(axes: Axes) -> None:
        axes.set_xlim(_SPAN)
        plot(axes, found)

    return as_svg(from_0_to_1, size=(4.8, 3.7), frame=(0.115, 0.125, 0.865, 0.78))


def _roc(axes: Axes, found: FileEvaluation) -> None:
    axes.plot([0, 1], [0, 1], ":", color=_OTHER, linewidth=1)
    for each, options in _versions(found):
        false_positives, recall, _ = roc_curve(found.violates, each.scores)
        axes.plot(false_positives, recall, **options)
    for cut, options in _thresholds(found):
        axes.plot(cut.false_positives.share, cut.recall.share, **options)
    axes.set(xlabel="false-positive rate", ylabel="recall", ylim=_SPAN)


def _precision_recall(axes: Axes, found: FileEvaluation) -> None:
    axes.axhline(float(found.violates.mean()), linestyle=":", color=_OTHER, linewidth=1)
    for each, options in _versions(found):
        precision, recall, _ = precision_recall_curve(found.violates, each.scores)
        axes.step(
            recall, [*precision[:-1], precision[-2]], where="post", **options
        )  # its last precision is a made-up 1
    for cut, options in _thresholds(found):
        if cut.flagged.some:
            axes.plot(cut.recall.share, cut.precision.share, **options)
    axes.set(xlabel="recall", ylabel="precision", ylim=_SPAN)


def _reliability(axes: Axes, found: FileEvaluation) -> None:
    axes.plot([0, 1], [0, 1], ":", color=_OTHER, linewidth=1)
    for each, options in _versions(found):
        means, rates = zip(*reliability(each.scores, found.violates), strict=True)
        axes.plot(means, [rate.share for rate in rates], marker="o", markersize=4, **options)
        if each is found.subject:
            low, high = np.transpose([rate.interval for rate in rates])
            axes.vlines(means, low, high, color=_SUBJECT, alpha=0.25, linewidth=4)
    axes.set(xlabel="mean score, in ten bins", ylabel=f"share that is {_violating(found)}", ylim=_SPAN)


def _scores(axes: Axes, found: FileEvaluation) -> None:
    word = _violating(found)
    for label, members, colour in ((f"not {word}", ~found.violates, TEAL), (word, found.violates, PURPLE)):
        counts, edges = np.histogram(found.subject.scores[members], bins=20, range=(0, 1))
        axes.stairs(counts, edges, fill=True, facecolor=(colour, 0.3), edgecolor=colour, linewidth=1.2, label=label)
    for cut, options in _thresholds(found):
        axes.axvline(cut.threshold, color=options["color"], linestyle="--", linewidth=1.2, label=options["label"])
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel="score", ylabel="memes")


def _versions(found: FileEvaluation) -> Iterator[tuple[VersionResult, dict[str, Any]]]:
    for each, colour, width, layer in ((found.subject, _SUBJECT, 2, 3), (found.against, _OTHER, 1.4, 2)):
        if each:
            yield each, {"label": f"version {each.version.version}", "color": colour, "lw": width, "zorder": layer}


def _thresholds(found: FileEvaluation) -> Iterator[tuple[Cut, dict[str, Any]]]:
    for (name, threshold), colour, marker in zip(found.subject.thresholds, (_REVIEW, _BLOCK), "os", strict=True):
        if threshold is not None:
            options = {"label": name, "color": colour, "marker": marker, "ms": 8, "mec": "white", "ls": "", "zorder": 4}
            yield cut_at(threshold, found.subject.scores, found.violates), options


def _violating(found: FileEvaluation) -> str:
    return word_for_violating(found.subject.version.card.policy)
