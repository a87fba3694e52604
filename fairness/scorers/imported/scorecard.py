"""A scorecard: a table of the points for each range or value of each feature."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairness.core.arrays import Floats
from fairness.core.errors import InputError, quote
from fairness.core.values import identity, number
from fairness.data.encoding import Feature, read_number
from fairness.scorers.imported.engine import Engine
from fairness.scorers.imported.inputs import Columns, Input, Opened, category

COLUMNS = ("feature", "from", "to", "value", "points")
# A total is rounded to this many places, so that 0.1 and 0.7 points meet a cutoff of 0.8.
_PLACES = 9
_ENDLESS = {"-inf": -math.inf, "inf": math.inf, "+inf": math.inf}


class _Line(NamedTuple):
    row: int
    feature: str | None
    low: float
    high: float
    value: str | None
    points: float
    is_range: bool


@dataclass(frozen=True)
class Scorecard(Engine):
    """Per feature, `points[i]` are for the numbers that have reached exactly i of its `edges`."""

    format = "scorecard"
    label = "Scorecard"
    partial = True

    base: float
    edges: list[list[float]]
    points: list[list[float]]  # NaN where the scorecard has no row
    missing: list[float]

    def margins(self, table: Floats) -> Floats:
        # Unlike a sum, a running total adds in one order, whatever the number of rows.
        totals = self.contributions(table).cumsum(axis=1)[:, -1]
        return np.asarray((self.base + totals).round(_PLACES))

    def contributions(self, table: Floats) -> Floats:
        features = list(zip(self.edges, self.points, self.missing, table.T, strict=True))
        if len(table) == 1:
            cells = ((edges, own, empty, x.item()) for edges, own, empty, x in features)
            return np.array([[e if x != x else p[bisect_right(b, x)] for b, p, e, x in cells]])
        return np.column_stack(
            [
                np.where(np.isnan(x), empty, np.take(own, np.searchsorted(edges, x, "right")))
                for edges, own, empty, x in features
            ]
        )

    def fault(self, features: Sequence[Feature], row: Floats) -> str:
        i = int(np.isnan(self.contributions(row[None])[0]).argmax())
        what = "an empty cell" if features[i].is_number else "an empty or unlisted value"
        what = what if math.isnan(row[i]) else f"{row[i]:,.10g}"
        return f"The scorecard has no row for {what} in {quote(features[i].name)}."


def read(rows: Iterable[Sequence[str | None]], columns: Columns) -> Opened:
    """`rows` hold the cells of `COLUMNS`, in that order."""
    lines = [_line(row, *cells) for row, cells in enumerate(rows, 1) if any(cells)]
    by_feature: dict[str | None, list[_Line]] = {}
    for line in lines:
        by_feature.setdefault(identity(line.feature), []).append(line)
    bases = by_feature.pop(None, [])
    if any(line.is_range or line.value for line in bases):
        row = next(line.row for line in bases if line.is_range or line.value)
        raise _invalid(f"Row {row:,} has a range or a value, and no feature.")
    if not by_feature:
        raise _invalid("No row names a feature.")
    names = columns.match([own[0].feature or "" for own in by_feature.values()], len(by_feature))
    inputs, edges, points, missing = zip(*map(_feature, names, by_feature.values()), strict=True)
    base = _only(bases, "the base", 0.0)
    return Opened(Scorecard("identity", False, base, [*edges], [*points], [*missing]), [*inputs])


def _line(row: int, *cells: str | None) -> _Line:
    feature, low, high, value, points = cells
    try:
        start, end = _bound(low, -math.inf), _bound(high, math.inf)
        worth = read_number(points)
    except ValueError as error:
        raise _invalid(f"In row {row:,}, {error}.") from None
    is_range = bool(low or high)
    if math.isnan(worth):
        raise _invalid(f"Row {row:,} has no points.")
    if is_range and value:
        raise _invalid(f"Row {row:,} has both a range and a value.")
    if not start < end:
        raise _invalid(f"In row {row:,}, 'from' is not below 'to'.")
    return _Line(row, feature, start, end, value, worth, is_range)


def _bound(text: str | None, default: float) -> float:
    return _ENDLESS.get(text.lower().removesuffix("inity")) or number(text) if text else default


def _feature(column: str, lines: list[_Line]) -> tuple[Input, list[float], list[float], float]:
    ranges = sorted((line for line in lines if line.is_range), key=lambda line: line.low)
    values = [line for line in lines if line.value]
    empty = [line for line in lines if not (line.is_range or line.value)]
    missing = _only(empty, f"a missing {quote(column)}", math.nan)
    alike: dict[str | None, list[_Line]] = {}
    for line in values:
        alike.setdefault(identity(line.value), []).append(line)
    worth = [_only(own, f"{quote(own[0].value)} in {quote(column)}", 0) for own in alike.values()]
    if not ranges:
        listed = category(column, [line.value or "" for line in values])
        return listed, [float(i) for i in range(1, len(values))], worth or [math.nan], missing

    for first, second in pairwise(ranges):
        if second.low < first.high:
            raise _invalid(f"The ranges in rows {first.row:,} and {second.row:,} overlap.")
    # Beside ranges, a value is a special code, such as -9, and comes before them.
    special = {_code(line, column): line.points for line in values}
    ends = {end for line in ranges for end in (line.low, line.high)}
    edges = sorted({*ends, *special, *(math.nextafter(code, math.inf) for code in special)})
    lows, points = [line.low for line in ranges], [math.nan]
    for edge in edges:
        line = ranges[bisect_right(lows, edge) - 1]
        points.append(special.get(edge, line.points if line.low <= edge < line.high else math.nan))
    return Input(column), edges, points, missing


def _code(line: _Line, column: str) -> float:
    try:
        if not math.isnan(code := number(line.value)):
            return code
    except ValueError:
        pass
    raise _invalid(
        f"{quote(column)} has ranges, so the value in row {line.row:,} must be a number. For a "
        "missing cell, leave 'from', 'to' and 'value' empty."
    )


def _only(lines: list[_Line], what: str, default: float) -> float:
    if len(lines) > 1:
        raise _invalid(f"Rows {lines[0].row:,} and {lines[1].row:,} are both for {what}.")
    return lines[0].points if lines else default


def _invalid(fault: str) -> InputError:
    return InputError("invalid_scorecard", f"The scorecard cannot be used. {fault}", "file")
