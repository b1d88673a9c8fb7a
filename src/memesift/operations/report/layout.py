"""Lays out the report's page: its headline figures, plots and tables."""

from collections.abc import Mapping

from memesift.operations.report.plots import draw
from memesift.operations.report.wording import describe_period, duration, headlines, notes, percent, whole
from memesift.schema.report import Figures, ReportLayout, Table, TimesToDecide, TransparencyReport

_HEADS = [
    *("Posts", "Removed", "Automated", "Reports", "Appeals", "Succeeded"),
    *("Time to decide", "Audit answers", "Precision", "Recall"),
]
_BY_POLICY = (
    "A post counts under every policy that scored or removed it, so the rows may add up to more than the total."
)


def lay_out(report: TransparencyReport) -> ReportLayout:
    tables = [
        _breakdown("Policy", _BY_POLICY, report.by_policy),
        _breakdown("Language", "The language of a post's words, as an ISO 639 code.", report.by_language),
        _breakdown("Country", "The country that was sent with a post, as an ISO 3166 code.", report.by_country),
        _times(report.time_to_decide),
    ]
    return ReportLayout(
        period=describe_period(report),
        notes=notes(report),
        headlines=headlines(report),
        plots=draw(report),
        tables=[each for each in tables if each.rows],
    )


def _breakdown(head: str, meaning: str, groups: Mapping[str, Figures]) -> Table:
    rows = [
        [
            *(name, whole(each.posts), whole(each.removed), percent(each.automated_share)),
            *map(whole, (each.reports, each.appeals, each.appeals_upheld)),
            duration(each.time_to_decide.all.median_seconds),
            *(whole(each.audit.labels), percent(each.audit.precision), percent(each.audit.recall)),
        ]
        for name, each in groups.items()
    ]
    return Table(title=f"By {head.lower()}", meaning=meaning, heads=[head, *_HEADS], rows=rows)


def _times(times: TimesToDecide) -> Table:
    kinds = {"Flagged memes": times.flags, "Reports": times.reports, "Appeals": times.appeals}
    return Table(
        title="Time to decide",
        meaning="From entering the review queue to a person's answer. The times are estimates, within 10%.",
        heads=["Kind", "Decided", "Half within", "Nine in ten within"],
        rows=[
            [kind, whole(each.decided), duration(each.median_seconds), duration(each.p90_seconds)]
            for kind, each in kinds.items()
            if each.decided
        ],
    )
