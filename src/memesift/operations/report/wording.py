"""Words the report's figures for people to read."""

from datetime import datetime, timedelta

from memesift.schema.report import Headline, TransparencyReport

_NONE = "\u2013"
_UNITS = (("days", 86400, 2), ("h", 3600, 2), ("min", 60, 2))  # each is used from this many of it


def describe_period(report: TransparencyReport) -> str:
    """A period of whole days is named by its first and its last day."""
    since, until = report.since, report.until
    is_last_day_known = until and report.whole_days and until.toordinal() > 1
    end = until - timedelta(days=1) if until and is_last_day_known else until
    first, last = (each and _moment(each, report.whole_days) for each in (since, end))
    if first and last:
        return f"{first}, in UTC" if first == last else f"From {first} to {last}, in UTC"
    if first or last:
        return f"From {first} on, in UTC" if first else f"Up to {last}, in UTC"
    return "All that has been counted"


def headlines(report: TransparencyReport) -> list[Headline]:
    times, audit = report.time_to_decide, report.audit
    removed_share = f"{100 * report.removed / report.posts:.3g}% of posts" if report.removed else "as they stand now"
    undecided = report.appeals - times.appeals.decided
    shown = {
        "Posts": (whole(report.posts), "were scored"),
        "Removed": (whole(report.removed), removed_share),
        "Automated": (percent(report.automated_share), "of the removals"),
        "Time to decide": (duration(times.all.median_seconds), f"the median of {whole(times.all.decided)}"),
        "Reports": (whole(report.reports), f"{whole(report.reports_upheld)} found a violation"),
        "Appeals": (whole(report.appeals), f"{whole(report.appeals_upheld)} succeeded, {whole(undecided)} undecided"),
        "Audit precision": (percent(audit.precision), f"from {_plural(audit.labels, 'answer')}"),
        "Audit recall": (percent(audit.recall), f"from {_plural(audit.violations, 'violation')}"),
    }
    return [Headline(title=title, value=value, detail=detail) for title, (value, detail) in shown.items()]


def notes(report: TransparencyReport) -> list[str]:
    cut_day = (
        "The period does not begin and end at midnight UTC. A post that has since been deleted, or a report on a "
        "post that was already labelled, is known only by its day, so it is counted if the period has any part of "
        "that day."
    )
    return ["Nothing was counted in this period."] * (not report.by_day) + [cut_day] * (not report.whole_days)


def whole(count: int) -> str:
    return f"{count:,}"


def percent(share: float | None) -> str:
    return _NONE if share is None else f"{share:.1%}"


def duration(seconds: float | None) -> str:
    """Gives about two significant digits, as the times are estimates."""
    if seconds is None:
        return _NONE
    unit, size = next(((unit, size) for unit, size, least in _UNITS if seconds >= least * size), ("s", 1))
    return f"{seconds / size:.{int(size > 1 and seconds < 9.95 * size)}f} {unit}"


def _plural(count: int, noun: str) -> str:
    return f"{whole(count)} {noun}{'s' * (count != 1)}"


def _moment(moment: datetime, is_a_day: bool) -> str:
    day = f"{moment.day} {moment:%B} {moment.year}"
    return day if is_a_day else f"{day} at {moment.time().isoformat('seconds' if moment.second else 'minutes')}"
