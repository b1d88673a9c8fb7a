"""Adds up the daily counts of a period."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import ColumnElement, Connection, Engine

from memesift.policies.decisions import is_automated
from memesift.review.announcements import Events
from memesift.review.sweeps import Sweeps
from memesift.schema.policy import in_order
from memesift.schema.report import AuditFigures, DecisionTimes, Figures, Period, TimesToDecide, TransparencyReport
from memesift.stats.durations import quantile
from memesift.store import counting, daily_counts, tables
from memesift.store.database import snapshot

Amounts = Counter[str]
"""One group's counts, by the figures' names in `store.counting`."""

_DECIDERS = ("label", "match", "model", "list", "quarantine", "judge")
_TICK = timedelta(microseconds=1)


def make_report(engine: Engine, events: Events, period: Period) -> TransparencyReport:
    """Finishes any sweep first, so that every post is counted as it stands."""
    Sweeps(engine, events).finish()
    with snapshot(engine) as connection:
        groups = _add_up(connection, period)
    by_policy, by_day = _figures_by_name(groups["policy"]), _figures_by_name(groups["day"])
    return TransparencyReport(
        **dict(_figures(groups["total"][""])),
        **dict(period),
        made_at=datetime.now(UTC),
        whole_days=not any(_rest_of_the_days(period)),
        by_policy={name: by_policy[name] for name in in_order(by_policy)},
        by_language=_most_posts_first(_figures_by_name(groups["language"])),
        by_country=_most_posts_first(_figures_by_name(groups["country"])),
        by_day=dict(sorted(by_day.items())),
    )


def _add_up(connection: Connection, period: Period) -> dict[str, dict[str, Amounts]]:
    """Takes every day that the period touches, less the stored rows of those days that are outside the period."""
    groups: dict[str, dict[str, Amounts]] = defaultdict(lambda: defaultdict(Counter))
    for breakdown, name, figure, amount in daily_counts.sums(connection, *_days_touched(period)):
        groups[breakdown][name][figure] += amount
    for span in _rest_of_the_days(period):
        for key, amount in counting.of_stored_rows(connection, span).items():
            groups[key.breakdown][key.name][key.figure] -= amount
            if key.breakdown == "total":
                groups["day"][str(key.day)][key.figure] -= amount
    return groups


def _days_touched(period: Period) -> Iterator[ColumnElement[bool]]:
    day = tables.daily_counts.c.day
    if since := period.since:
        yield day >= since.date()
    if until := period.until:
        yield day < until.date() if until.time() == time.min else day <= until.date()


def _rest_of_the_days(period: Period) -> Iterator[tuple[datetime, datetime]]:
    """Yields the first and last moment of each part of a day that the period cuts off."""
    if (since := period.since) and since.time() != time.min:
        yield datetime.combine(since, time.min, UTC), since - _TICK
    if (until := period.until) and until.time() != time.min:
        yield until, datetime.combine(until, time.max, UTC)


def _figures_by_name(groups: Mapping[str, Amounts]) -> dict[str, Figures]:
    return {name: _figures(amounts) for name, amounts in groups.items() if +amounts}


def _most_posts_first(groups: Mapping[str, Figures]) -> dict[str, Figures]:
    return dict(sorted(groups.items(), key=lambda group: (-group[1].posts, group[0])))


def _figures(amounts: Amounts) -> Figures:
    amounts = +amounts
    removed_by = dict.fromkeys(_DECIDERS, 0) | _under("removed.", amounts)
    removed, automated = sum(removed_by.values()), sum(removed_by[each] for each in filter(is_automated, removed_by))
    flags, reports, appeals = (Counter(_under(f"time.{kind}.", amounts)) for kind in ("flagged", "report", "appeal"))
    return Figures(
        **{name: amounts[name] for name in ("posts", "reports", "reports_upheld", "appeals", "appeals_upheld")},
        removed=removed,
        removed_by=removed_by,
        automated_share=_share(automated, removed),
        time_to_decide=TimesToDecide(
            all=_times(flags + reports + appeals), flags=_times(flags), reports=_times(reports), appeals=_times(appeals)
        ),
        audit=AuditFigures(
            labels=amounts["audit.labels"],
            violations=amounts["audit.violations"],
            precision=_share(amounts["audit.caught_weight"], amounts["audit.flagged_weight"]),
            recall=_share(amounts["audit.caught_weight"], amounts["audit.violating_weight"]),
        ),
    )


def _under(prefix: str, amounts: Amounts) -> dict[str, int]:
    return {figure.removeprefix(prefix): amount for figure, amount in amounts.items() if figure.startswith(prefix)}


def _times(by_bin: Amounts) -> DecisionTimes:
    bins = {int(number): count for number, count in by_bin.items()}
    return DecisionTimes(decided=by_bin.total(), median_seconds=quantile(bins, 0.5), p90_seconds=quantile(bins, 0.9))


def _share(some: int, of: int) -> float | None:
    return some / of if of else None
