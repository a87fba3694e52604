from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import Field

from fairness.audit.results import RateTable
from fairness.data.groups import Group
from fairness.workflows.monitoring import AlertCode
from service.decisions.entries import Source
from service.kit.schemas import Moment, Request

WindowLength = Literal["hour", "day", "week"]


class MonitorQuery(Request):
    window: WindowLength = Field(default="day", description="In UTC; a week begins on Monday.")
    since: Moment | None = Field(default=None, description="Default: the latest 60 windows.")
    until: Moment | None = None
    version: int | None = Field(default=None, ge=1, lt=2**31, description="Default: all.")
    source: Source | None = Field(default=None, description="Default: all.")


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """What reviews did to a group's decisions."""

    group: Group | None  # null where it is not known
    reviewed: int
    to_favorable: int
    to_unfavorable: int


@dataclass(frozen=True, kw_only=True)
class Window(RateTable):
    """The decisions from `start` up to but not including `end`."""

    start: datetime
    end: datetime
    rows: int
    unknown: int  # rows whose group is not known; with the groups' rows they make up `rows`
    favorable: int
    versions: list[int]
    score_drift: float | None
    overrides: list[Overrides]  # empty if nothing was reviewed


@dataclass(frozen=True, kw_only=True)
class Alert:
    code: AlertCode
    scope: Literal["window", "period"]  # a period is the whole one, or two windows in a row
    start: datetime
    end: datetime
    version: int
    group: Group | None
    features: list[str]  # those that an alert on the inputs names
    message: str


@dataclass(frozen=True, kw_only=True)
class Monitor:
    """Windows without a decision are left out, and `overall` is null if all are."""

    model: str
    window: WindowLength
    since: datetime | None  # the period that was used, in whole hours
    until: datetime | None
    sensitive: list[str]
    overall: Window | None
    windows: list[Window]
    alerts: list[Alert]
    new_groups: list[Group]  # in the log, but not in the fit of the version that decided
    unchecked_versions: list[int]  # deleted or damaged, so without drift or alerts

    def is_of_whole_period(self, alert: Alert) -> bool:
        """Otherwise it is of one window, or of two in a row."""
        whole = self.overall and (self.overall.start, self.overall.end)
        return alert.scope == "period" and (alert.start, alert.end) == whole
