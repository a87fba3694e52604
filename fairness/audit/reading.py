"""A log's columns as lazy expressions, with the checks that their cells must pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from fairness.core.errors import InputError, quote
from fairness.core.values import MISSING_NUMBERS, Value, identity


@dataclass(frozen=True)
class _Check:
    fails: pl.Expr
    shown: pl.Expr
    subject: str
    wanted: str
    code: str
    field: str


class Reader:
    """Hands out expressions for columns, then checks all their cells in one pass."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        self.frame = frame
        self._schema = frame.collect_schema()
        self._checks: list[_Check] = []

    def cells(self, column: str, field: str) -> pl.Expr:
        """The cells as they are if they are numbers, and otherwise as text."""
        dtype = self._schema[column]
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
            detail = f"Column {quote(column)} holds {dtype} values; it needs text or numbers."
            raise InputError("invalid_column", detail, field)
        # By position, since Polars reads some names as patterns.
        cells = pl.nth(self._schema.names().index(column))
        return cells if dtype.is_numeric() else cells.cast(pl.String)

    def numbers(self, column: str, field: str, *, missing: Sequence[Value] = ()) -> pl.Expr:
        """Finite numbers, and null for an empty cell or one of the `missing` words."""
        cells = self.cells(column, field)
        if self._schema[column] == pl.Float32:  # 0.1 must stay 0.1, to tie with a cutoff
            cells = cells.cast(pl.String)
        if self._schema[column].is_numeric():
            values = cells.cast(pl.Float64).fill_nan(None)
            given = values.is_not_null()
        else:
            text = cells.str.strip_chars().str.to_lowercase()
            words = ["", *MISSING_NUMBERS, *(identity(word) or "" for word in missing)]
            given = ~text.is_in(words)
            values = pl.when(given).then(text.cast(pl.Float64, strict=False))
        bad = given & ~values.is_finite().fill_null(False)
        self.refuse(bad, column, field, "invalid_number", "a finite number")
        return values

    def measures(self, column: str, field: str) -> pl.Expr:
        """Numbers whose squares can be added up."""
        values = self.numbers(column, field)
        self.refuse(values.abs() > 1e100, column, field, "invalid_number", "at most 1e100 in size")
        return values

    def is_numeric(self, column: str) -> bool:
        return self._schema[column].is_numeric()

    def dates(self, column: str, field: str) -> pl.Expr:
        """Calendar dates; a time with a zone is first moved to UTC."""
        text = self.cells(column, field).cast(pl.String).str.strip_chars()
        dtype = self._schema[column]
        if dtype == pl.Date or isinstance(dtype, pl.Datetime):
            times = pl.nth(self._schema.names().index(column))
            zoned = getattr(dtype, "time_zone", None)
            return (times.dt.convert_time_zone("UTC") if zoned else times).dt.date()
        with_zone = text.str.replace(" ", "T").str.to_datetime("%+", time_zone="UTC", strict=False)
        day = text.str.extract(r"^(\d{4}-\d\d-\d\d)(?:[T ].*)?$").str.to_date("%F", strict=False)
        dates = pl.coalesce(with_zone.dt.date(), day)
        wanted = "a date such as 2026-03-31"
        self.refuse((text != "") & dates.is_null(), column, field, "invalid_date", wanted)
        return dates

    def refuse(self, fails: pl.Expr, column: str, field: str, code: str, wanted: str) -> None:
        """Have `check` refuse the first row where `fails` holds."""
        shown = self.cells(column, field)
        self._checks.append(_Check(fails, shown, f"Column {quote(column)}", wanted, code, field))

    def refuse_sum(
        self, fails: pl.Expr, total: pl.Expr, field: str, code: str, wanted: str
    ) -> None:
        self._checks.append(_Check(fails, total, f"The sum of `{field}`", wanted, code, field))

    def check(self) -> None:
        if not self._checks:
            return
        failures = [check.fails.any().alias(str(i)) for i, check in enumerate(self._checks)]
        failed = self.frame.select(failures).collect(engine="streaming").row(0)
        checks, self._checks = self._checks, []
        for check in compress(checks, failed):
            cells = self.frame.select(fails=check.fails, shown=check.shown)
            first = cells.with_row_index(offset=1).filter("fails").head(1)
            row, _, shown = first.collect(engine="streaming").row(0)
            found = "empty" if shown is None else quote(shown)
            detail = f"{check.subject} is {found} in row {row:,}, where it must be {check.wanted}."
            raise InputError(check.code, detail, check.field)

    def refuse_repeated_ids(self, column: str) -> None:
        """Sorts hashes and not the ids, so that ten million of them take 80 MB."""
        text = self.cells(column, "id_column").cast(pl.String).str.strip_chars()
        if self._schema[column].is_float():
            text = text.replace("NaN", None)
        ids = self.frame.select(id=text).with_row_index(offset=1).filter(pl.col("id") != "")
        digest = pl.col("id").hash()
        hashes = np.sort(ids.select(digest).collect(engine="streaming").to_series().to_numpy())
        repeated = hashes[1:][hashes[1:] == hashes[:-1]][:100]
        if not repeated.size:
            return
        suspects = ids.filter(digest.is_in(pl.Series(repeated).implode()))
        rows = suspects.group_by("id").agg(pl.col("index").sort().head(2))
        twice = rows.filter(pl.col("index").list.len() > 1).sort(pl.col("index").list.first())
        for value, (first, second) in twice.head(1).collect(engine="streaming").iter_rows():
            raise InputError(
                "duplicate_id",
                f"Column {quote(column)} holds the id {quote(value)} in rows {first:,} and "
                f"{second:,}. Keep one row for each id, or drop `id_column` to count them all.",
                "id_column",
            )
