"""Writes the report as JSON, as CSV or as a self-contained HTML page."""

import csv
from collections.abc import Callable, Iterator, Mapping
from io import StringIO
from typing import Any

from memesift.inputs.cells import as_cell
from memesift.schema.report import Figures, TransparencyReport


def as_json(report: TransparencyReport) -> str:
    return report.model_dump_json(indent=2) + "\n"


def as_csv(report: TransparencyReport) -> str:
    """Gives the total a row, and then each policy, language, country and day."""
    groups: list[tuple[str, str, Figures]] = [("total", "", report)]
    for by in ("policy", "language", "country", "day"):
        groups += [(by, name, figures) for name, figures in getattr(report, f"by_{by}").items()]
    rows = [
        {"by": by, "name": as_cell(name)} | dict(_flat(figures.model_dump(include=set(Figures.model_fields))))
        for by, name, figures in groups
    ]
    table = csv.DictWriter(file := StringIO(), list(rows[0]), restval=0)
    table.writeheader()
    table.writerows(rows)
    return file.getvalue()


def as_html(report: TransparencyReport) -> str:
    from memesift.operations.pages.templates import render  # these two are slow to import
    from memesift.operations.report.layout import lay_out

    return render("memesift.operations.report", "report.html", page=lay_out(report), made=report.made_at)


def _flat(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        yield from _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


WRITERS: dict[str, Callable[[TransparencyReport], str]] = {"json": as_json, "csv": as_csv, "html": as_html}
