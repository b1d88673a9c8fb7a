"""Draws the report's plots. A long period is drawn by week or by month, so that its bars stay wide enough to see."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, MaxNLocator

from memesift.operations.pages.plots import AMBER, BLUE, GREY, PURPLE, RED, TEAL, as_svg
from memesift.schema.report import Figures, Plot, TransparencyReport

_SIZE = 4.8, 2.9
_FRAME, _FRAME_BESIDE_NAMES = (0.1, 0.1, 0.86, 0.78), (0.22, 0.1, 0.74, 0.78)
_DAYS_BY_DAY, _DAYS_BY_WEEK = 100, 400  # the longest periods that are drawn so
_LEAST_BARS, _MOST_DATES, _MOST_POLICIES, _NAME_CHARACTERS = 5, 5, 10, 14


class _Series(NamedTuple):
    name: str
    colour: str
    amount: Callable[[Figures], int]


class _Bar(NamedTuple):
    name: str
    parts: Sequence[Figures]


def _removed_by(decider: str, figures: Figures) -> int:
    return figures.removed_by[decider]


_COLOURS = {"label": BLUE, "match": TEAL, "model": AMBER, "list": PURPLE, "quarantine": RED, "judge": GREY}
_POSTS = [_Series("posts", BLUE, lambda each: each.posts)]
_REMOVALS = [_Series(name, colour, partial(_removed_by, name)) for name, colour in _COLOURS.items()]
_COMPLAINTS = [
    _Series("reports", GREY, lambda each: each.reports),
    _Series("appeals that succeeded", TEAL, lambda each: each.appeals_upheld),
    _Series("other appeals", PURPLE, lambda each: each.appeals - each.appeals_upheld),
]


def draw(report: TransparencyReport) -> list[Plot]:
    """Returns the plots that have something to show."""
    return list(_plots(report)) if report.by_day else []


def _plots(report: TransparencyReport) -> Iterator[Plot]:
    unit, bars = _bars_over_time(report.by_day)
    caveat = "" if unit == "day" else f" The first and the last {unit} may be partial."
    for title, meaning, series in (
        ("Posts", f"The posts that were scored each {unit}.", _POSTS),
        ("Removals", f"Each {unit}'s posts that stand removed, by what removed them.", _REMOVALS),
        ("Reports and appeals", f"Those that came in each {unit}.", _COMPLAINTS),
    ):
        if any(each.amount(report) for each in series):
            svg = as_svg(partial(_over_time, bars, series), _SIZE, _FRAME)
            yield Plot(title=title, meaning=meaning + caveat, svg=svg.decode())
    ranked = sorted(report.by_policy.items(), key=lambda policy: -policy[1].removed)
    if removing := [_Bar(_shortened(name), [figures]) for name, figures in ranked if figures.removed]:
        svg = as_svg(partial(_by_policy, removing[:_MOST_POLICIES]), _SIZE, _FRAME_BESIDE_NAMES)
        which = f"The {_MOST_POLICIES} policies with the most, by" if len(removing) > _MOST_POLICIES else "By"
        yield Plot(title="Removals under each policy", meaning=f"{which} what removed the post.", svg=svg.decode())


def _bars_over_time(by_day: Mapping[str, Figures]) -> tuple[str, list[_Bar]]:
    """Returns the unit of time, and a bar for each from the first day that has counts to the last."""
    first, last = date.fromisoformat(min(by_day)), date.fromisoformat(max(by_day))
    days = [first + timedelta(days=number) for number in range((last - first).days + 1)]
    unit = "day" if len(days) <= _DAYS_BY_DAY else "week" if len(days) <= _DAYS_BY_WEEK else "month"

    def name_of_its_bar(day: date) -> str:
        start = max(day - timedelta(days=day.weekday()), first) if unit == "week" else day
        return f"{start:%b %Y}" if unit == "month" else f"{start.day} {start:%b}"

    grouped = groupby(days, name_of_its_bar)
    return unit, [_Bar(name, [by_day[day] for day in map(str, its) if day in by_day]) for name, its in grouped]


def _over_time(bars: Sequence[_Bar], series: Sequence[_Series], axes: Axes) -> None:
    for each, places, starts, sizes in _stacks(bars, series):
        axes.vlines(places, starts, starts + sizes, each.colour, linewidth=_bar_points(len(bars)))
        axes.fill([], [], color=each.colour, label=each.name)
    dated = range(0, len(bars), ceil(len(bars) / _MOST_DATES))
    axes.set_xticks(dated, [bars[place].name for place in dated])
    axes.set(xlim=_span(len(bars)), ylim=(0, None))
    axes.xaxis.grid(False)
    axes.xaxis.set_tick_params(pad=6)
    _show_counts(axes.yaxis)


def _by_policy(bars: Sequence[_Bar], axes: Axes) -> None:
    for each, places, starts, sizes in _stacks(bars, _REMOVALS):
        axes.barh(places, sizes, 0.7, starts, color=each.colour, label=each.name)
    axes.set_yticks(range(len(bars)), [bar.name for bar in bars])
    axes.set(ylim=_span(len(bars))[::-1], xlim=(0, 1.03 * bars[0].parts[0].removed))
    axes.yaxis.grid(False)
    _show_counts(axes.xaxis)


def _show_counts(axis: Axis) -> None:
    axis.set(major_locator=MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]), major_formatter=EngFormatter(sep=""))


def _stacks(
    bars: Sequence[_Bar], series: Sequence[_Series]
) -> Iterator[tuple[_Series, np.ndarray, np.ndarray, np.ndarray]]:
    """Yields each series that is not all zero, with the places of its pieces, and where each starts and its size."""
    starts = np.zeros(len(bars))
    for each in series:
        sizes = np.array([sum(map(each.amount, bar.parts)) for bar in bars])
        if len(places := np.flatnonzero(sizes)):
            yield each, places, starts[places], sizes[places]
        starts = starts + sizes


def _span(bars: int) -> tuple[float, float]:
    margin = 0.6 + max(_LEAST_BARS - bars, 0) / 2
    return -margin, bars - 1 + margin


def _bar_points(bars: int) -> float:
    """Returns a bar's width. Bars are drawn as thick lines, as hundreds of rectangles would take a second."""
    left, right = _span(bars)
    return 0.8 * 72 * _SIZE[0] * _FRAME[2] / (right - left)


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_CHARACTERS else f"{name[: _NAME_CHARACTERS - 1]}\u2026"
