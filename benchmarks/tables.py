"""Figures with their intervals, as Markdown."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.stats import binomtest, sem, t

RESAMPLES = 1000


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |", flush=True)


def bootstrapped(metric: Callable[[np.ndarray], float], groups: np.ndarray, form: str = ".1f") -> str:
    """In points of 100. `metric` takes row numbers. Groups are drawn whole, as copies are not independent."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    low, high = 100 * np.quantile(
        [metric(np.concatenate([members[at] for at in draw])) for draw in draws], [0.025, 0.975]
    )
    return f"{100 * metric(np.arange(len(groups))):{form}} ({low:{form}} to {high:{form}})"


def mean_with_interval(values: np.ndarray, form: str = ".1f") -> str:
    """Over seeds, in points of 100, with Student's 95% interval."""
    mean, reach = 100 * values.mean(), 100 * sem(values) * t.ppf(0.975, len(values) - 1)
    return f"{mean:{form}} ({mean - reach:{form}} to {mean + reach:{form}})"


def spread(values: Sequence[float]) -> str:
    """The median of a few timings, and their range."""
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def share(flagged: np.ndarray) -> str:
    low, high = binomtest(int(flagged.sum()), len(flagged)).proportion_ci(method="wilson")
    return f"{flagged.mean():.1%} ({low:.1%} to {high:.1%})"
