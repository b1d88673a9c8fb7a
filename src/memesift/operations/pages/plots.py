"""Draws a plot as SVG, in the style that all pages share."""

import threading
from collections.abc import Callable
from io import BytesIO

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, GREY, AMBER, RED, TEAL, PURPLE = "#2456c4", "#8a93a3", "#c77700", "#b3261e", "#3d9a8b", "#7a4bb3"

_INK, _FAINT = "#4a5362", "#c9ced8"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "memesift",
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _FAINT,
    "axes.labelcolor": _INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eef0f4",
    "text.color": _INK,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_DRAWING = threading.Lock()  # Matplotlib's style is global, and the gateway draws in several threads


def as_svg(plot: Callable[[Axes], None], size: tuple[float, float], frame: tuple[float, float, float, float]) -> bytes:
    """`size` is in inches, and `frame` is the axes' left, bottom, width and height as shares of it."""
    with _DRAWING, style.context(["default", _STYLE]):
        figure = Figure(figsize=size)
        plot(axes := figure.add_axes(frame))
        spacing = {"columnspacing": 0.9, "handlelength": 1.3, "handletextpad": 0.4}
        # It starts near the figure's edge, as six entries are wider than axes that have names beside them.
        place = {"bbox_to_anchor": (0.08, frame[1] + frame[3]), "bbox_transform": figure.transFigure}
        axes.legend(loc="lower left", ncols=6, frameon=False, **place, **spacing)
        figure.savefig(file := BytesIO(), format="svg", metadata={"Date": None}, transparent=True)
    return file.getvalue()
