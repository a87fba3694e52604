"""Calendar periods, in UTC."""

from datetime import datetime, timedelta
from typing import Literal

Period = Literal["day", "week", "month", "quarter", "year"]

MOST_DAYS = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}

_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def period_around(moment: datetime, period: str) -> tuple[datetime, datetime]:
    """The start of the period that holds `moment`, and the start of the next."""
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    if period == "day":
        return day, day + timedelta(days=1)
    if period == "week":
        monday = day - timedelta(days=day.weekday())
        return monday, monday + timedelta(weeks=1)
    months = _MONTHS[period]
    first = (day.month - 1) // months * months
    start, end = (
        day.replace(year=day.year + month // 12, month=month % 12 + 1, day=1)
        for month in (first, first + months)
    )
    return start, end
