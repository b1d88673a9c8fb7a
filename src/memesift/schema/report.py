"""The transparency report: a period's figures, and the same figures as a page shows them."""

from datetime import UTC, datetime
from typing import Self

from pydantic import AwareDatetime, BaseModel, Field, field_validator, model_validator

from memesift.schema.submission import RequestModel


class Period(RequestModel):
    """From `since` up to but not including `until`, both in UTC. Either end may be open."""

    since: AwareDatetime | None = None
    until: AwareDatetime | None = None

    @field_validator("since", "until")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        try:
            return time and time.astimezone(UTC)
        except OverflowError:
            raise ValueError("it must be within the years 1 to 9999") from None

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.since and self.until and self.until <= self.since:
            raise ValueError("The period is empty: `until` is not part of it, and must be later than `since`.")
        return self


class DecisionTimes(BaseModel):
    """How long people took to decide. The times are estimates, within 10%."""

    decided: int
    median_seconds: float | None
    p90_seconds: float | None


class TimesToDecide(BaseModel):
    all: DecisionTimes
    flags: DecisionTimes
    reports: DecisionTimes
    appeals: DecisionTimes


class AuditFigures(BaseModel):
    labels: int
    violations: int
    precision: float | None
    recall: float | None


class Figures(BaseModel):
    """The figures of one group of posts. docs/transparency.md defines each."""

    posts: int
    removed: int
    removed_by: dict[str, int]
    automated_share: float | None
    reports: int
    reports_upheld: int
    appeals: int
    appeals_upheld: int
    time_to_decide: TimesToDecide
    audit: AuditFigures


class TransparencyReport(Figures):
    since: datetime | None
    until: datetime | None
    made_at: datetime
    whole_days: bool = Field(description="Whether the period begins and ends at midnight UTC.")
    by_policy: dict[str, Figures]
    by_language: dict[str, Figures]
    by_country: dict[str, Figures]
    by_day: dict[str, Figures]


class Headline(BaseModel):
    title: str
    value: str
    detail: str


class Plot(BaseModel):
    title: str
    meaning: str
    svg: str


class Table(BaseModel):
    title: str
    meaning: str
    heads: list[str]
    rows: list[list[str]]


class ReportLayout(BaseModel):
    """All that the report's page shows, as plain text. The HTML file and the console both render it."""

    period: str
    notes: list[str]
    headlines: list[Headline]
    plots: list[Plot]
    tables: list[Table]
