"""The log's hourly tally, summed into windows. The log itself is never read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np
import polars as pl
from sqlalchemy import BigInteger, ColumnElement, Date, cast, func, select
from sqlalchemy.orm import Session

from fairness.core.arrays import Ints
from fairness.core.errors import InputError, quote
from fairness.data.categories import categorize
from fairness.data.groups import Groups, form_groups
from service.decisions.catalog import group_columns, require_log
from service.decisions.counts import NOT_REAL
from service.kit.errors import NotFoundError
from service.monitoring.schemas import MonitorQuery, WindowLength
from service.storage.records import DecisionCountRecord as Count
from service.storage.records import HourlyRecord, InputCountRecord, ModelRecord

DEFAULT_WINDOWS = 60
MOST_WINDOWS = 1_000

_LENGTHS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}

Span = tuple[datetime, datetime]


@dataclass(frozen=True)
class Tally:
    """The frames have the tallies' columns, with a position in `spans` as `window`.

    Sums have a row for each window, and then one for the period.
    """

    cells: pl.DataFrame
    faults: pl.DataFrame
    spans: list[Span]
    # By source: of every version's earlier decisions, those with a group, and all of them.
    known_before: dict[str, Ints]

    @property
    def period(self) -> Span:
        return self.spans[0][0], self.spans[-1][1]

    def where(self, **values: Any) -> Self:
        return replace(self, cells=self.cells.filter(**values), faults=self.faults.filter(**values))

    def before_reviews(self) -> Self:
        """With the model's own answers."""
        own = pl.col("favorable") - pl.col("to_favorable") + pl.col("to_unfavorable")
        return replace(self, cells=self.cells.with_columns(own))

    def columns(self) -> list[str]:
        """The sensitive columns of the latest version that logged a group."""
        known = self.cells.filter(pl.col("sensitive") != "").sort("version", "window", "sensitive")
        return list(json.loads(known["sensitive"][-1])) if known.height else []

    def groups(self, columns: Sequence[str], max_groups: int) -> tuple[Groups, Ints]:
        """The groups that these columns form, and each cell's code, or -1 if it is unknown."""
        if not columns:
            return Groups((), (), ()), np.full(self.cells.height, -1)
        values = group_columns(self.cells["sensitive"], columns)
        categories = {each.name: categorize(each, weights=self.cells["rows"]) for each in values}
        groups, codes = form_groups(categories, max_groups=max_groups)
        return groups, codes.astype(np.int64)

    def total(self, column: str, codes: Ints, width: int) -> Ints:
        """Sum a column of `cells` by window and code, without negative codes."""
        return _total(self.cells, column, codes, (len(self.spans), width))

    def decided(self, codes: Ints, width: int) -> Ints:
        """Unfavorable and favorable decisions by window and code, along a last axis."""
        rows, favorable = (self.total(column, codes, width) for column in ("rows", "favorable"))
        return np.stack([rows - favorable, favorable], axis=2)

    def faults_by_feature(self, code: str, features: Sequence[str]) -> Ints:
        own = self.faults.filter(code=code)
        place = {name: position for position, name in enumerate(features)}
        codes = np.array([place.get(name, -1) for name in own["feature"]], dtype=np.int64)
        return _total(own, "rows", codes, (len(self.spans), len(features)))


def _total(frame: pl.DataFrame, column: str, codes: Ints, shape: tuple[int, int]) -> Ints:
    kept, sums = codes >= 0, np.zeros(shape, dtype=np.int64)
    np.add.at(sums, (frame["window"].to_numpy()[kept], codes[kept]), frame[column].to_numpy()[kept])
    return np.vstack([sums, sums.sum(axis=0)])


def whole_hours(query: MonitorQuery) -> tuple[datetime | None, datetime | None]:
    """`since` and `until`, moved outward to what an hourly tally can answer."""
    if query.since and query.until and query.since >= query.until:
        raise InputError("invalid_period", "`since` must be before `until`.", "since")
    until = query.until and _start_of("hour", query.until - timedelta.resolution) + _LENGTHS["hour"]
    return query.since and _start_of("hour", query.since), until


def read_tally(session: Session, name: str, query: MonitorQuery) -> Tally | None:
    """Return None if no decision matches."""
    require_log(session, name)
    if (query.version or 0) > session.get_one(ModelRecord, name).last_version:
        detail = f"The model {quote(name)} has never had a version {query.version}."
        raise NotFoundError("version_not_found", detail)
    since, until = whole_hours(query)
    length = _LENGTHS[query.window]
    hours = select(Count.hour).where(*_conditions(Count, name, query, since), Count.rows > 0)
    first, last = (
        session.scalar(hours.order_by(by).limit(1)) for by in (Count.hour, Count.hour.desc())
    )
    if first is None or last is None:
        return None
    first, last = _start_of(query.window, first), _start_of(query.window, last)
    if since is None:
        first = max(first, last - (DEFAULT_WINDOWS - 1) * length)
    if (last - first) // length >= MOST_WINDOWS:
        detail = (
            f"The period spans more than {MOST_WINDOWS:,} windows. "
            "Choose a later `since` or a longer `window`."
        )
        raise InputError("too_many_windows", detail, "since")

    cells, faults = (
        _read(session, table, _conditions(table, name, query, since or first), query.window)
        for table in (Count, InputCountRecord)
    )
    cells = cells.filter(pl.col("rows") > 0)
    starts = cells.select("start").unique().sort("start").with_row_index("window")
    spans = [
        (max(start, since or start), min(start + length, until or start + length))
        for start in starts["start"]
    ]
    if not spans:
        return None
    cells, faults = (frame.join(starts, on="start") for frame in (cells, faults))
    return Tally(cells, faults, spans, _known_before(session, name, cells, spans))


def _known_before(
    session: Session, name: str, cells: pl.DataFrame, spans: list[Span]
) -> dict[str, Ints]:
    """It reaches back before the period, or groups that stopped long ago would raise no alert."""
    sums = func.sum(Count.rows).filter(Count.sensitive != ""), func.sum(Count.rows)
    earlier = select(Count.source, *sums).where(Count.model == name, Count.hour < spans[0][0])
    found = {source: counts for source, *counts in session.execute(earlier.group_by(Count.source))}
    before = {}
    for (source,), own in cells.group_by("source"):
        has_group = (own["sensitive"] != "").cast(pl.Int64).to_numpy()
        counts = _total(own, "rows", has_group, (len(spans), 2))[:-1, ::-1].cumsum(axis=1)
        start = [int(count or 0) for count in found.get(source, (0, 0))]
        before[source] = np.vstack([counts.cumsum(axis=0) - counts, [0, 0]]) + start
    return before


def _conditions(
    table: type[HourlyRecord], name: str, query: MonitorQuery, since: datetime | None
) -> list[ColumnElement[bool]]:
    conditions = [table.model == name, table.source != NOT_REAL]
    if since is not None:
        conditions.append(table.hour >= since)
    if (until := whole_hours(query)[1]) is not None:
        conditions.append(table.hour < until)
    if query.version is not None:
        conditions.append(table.version == query.version)
    if query.source is not None:
        conditions.append(table.source == query.source)
    return conditions


def _read(
    session: Session,
    table: type[HourlyRecord],
    chosen: list[ColumnElement[bool]],
    window: WindowLength,
) -> pl.DataFrame:
    # Both databases can sum by day; they spell weeks differently, so Polars does those.
    moment = table.hour if window == "hour" else func.date(table.hour, type_=Date)
    columns = [each for each in table.__table__.columns if each.name not in ("model", "hour")]
    key = [each for each in columns if each.primary_key]
    sums = [cast(func.sum(each), BigInteger) for each in columns[len(key) :]]
    rows = session.execute(select(moment, *key, *sums).where(*chosen).group_by(moment, *key))
    types = {c.name: pl.Int64 if isinstance(c.type, BigInteger) else pl.String for c in columns}
    frame = pl.DataFrame([tuple(row) for row in rows], {"start": None, **types}, orient="row")
    start = pl.col("start").cast(pl.Datetime("us", "UTC"))
    return frame.with_columns(start.dt.truncate(f"1{window[0]}"))


def _start_of(window: WindowLength, moment: datetime) -> datetime:
    hour = moment.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    return {"hour": hour, "day": day, "week": day - timedelta(days=day.weekday())}[window]
