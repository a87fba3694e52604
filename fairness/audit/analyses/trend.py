"""The figures of each period, and groups that were clearly below the limit for a time."""

from typing import Literal

from fairness.audit.analysis import Analysis
from fairness.audit.settings import option
from fairness.core.settings import Settings


class TrendSettings(Settings):
    time: str | None = option("Date column", "A column of dates, for a trend.", column=True)
    period: Literal["day", "week", "month", "quarter"] | None = option(
        "Trend by",
        "By default, month.",
        labels={"day": "Day", "week": "Week", "month": "Month", "quarter": "Quarter"},
    )


class Trend(Analysis):
    label = "Over time"
    settings = TrendSettings
