"""The cleaned frame, and its one group-by: a count for each combination of values."""

import polars as pl

from fairness.audit.logs import Counted
from fairness.audit.options import Options, Outcome, is_number
from fairness.audit.reading import Reader
from fairness.core.errors import InputError, quote
from fairness.core.values import number
from fairness.data.groups import UNSTATED_CODES

# Fisher's test takes time and memory as the root of the rows.
MAX_TALLIED_ROWS = 2_000_000_000

_HEAD_ROWS = 100_000
_SPELLINGS_PER_VALUE = 10
_BANDS = "Name a column with fewer values, or put numbers into bands with `bins`."


class Frame(Reader):
    """The cleaned frame, to which each analysis adds what it needs. It stays lazy.

    `columns` are made from the log's, each line from that line alone. The tally counts by `keys`
    and adds up `sums`, both made from `columns`. A column that is in neither costs nothing, until
    an analysis asks for rows.
    """

    def __init__(self, log: pl.LazyFrame, options: Options) -> None:
        super().__init__(log)
        self.options = options
        self.columns: dict[str, pl.Expr] = {}
        self.keys: dict[str, pl.Expr] = {}
        self.sums = {"weight": pl.lit(1.0)}
        # Groups that a row belongs to in part: by `share_0`…, and last by its share in none.
        self.shared: list[str] = []
        # For the keys that split each group, a prefix and what to call the parts.
        self.splits: dict[str, str] = {}
        self._limits: list[tuple[str, str, int, str, str]] = []
        if options.decision:
            advice = "If they are scores, name the column in `score`, with a `cutoff`."
            self.add_outcome("decision", options.decision, "not_a_decision", advice)
        most = options.max_groups * _SPELLINGS_PER_VALUE
        advice = f"`max_groups` allows {options.max_groups:,} groups."
        self.add_groupings("sensitive", options.sensitive, most, "too_many_groups", advice)
        if options.count:
            self.columns["rows"] = _counts(self, options.count)

    def add_key(self, key: str, cells: pl.Expr) -> None:
        self.columns[key], self.keys[key] = cells, pl.col(key)

    def add_outcome(self, field: str, outcome: Outcome, code: str, advice: str) -> None:
        self.add_key(field, self.cells(outcome.column, field))
        most = self.options.max_groups * _SPELLINGS_PER_VALUE
        self._limits.append((field, outcome.column, most, code, advice))

    def add_groupings(self, field: str, names: list[str], most: int, code: str, why: str) -> None:
        """Add the keys `FIELD_0`…, each refused if it has over `most` values."""
        for i, column in enumerate(names):
            binned = column in self.options.bins
            cells = _bands(self, column, self.options) if binned else self.cells(column, field)
            self.add_key(f"{field}_{i}", cells)
            self._limits.append((f"{field}_{i}", column, most, code, f"{why} {_BANDS}"))

    def cleaned(self, counted: Counted | None = None) -> pl.LazyFrame:
        """The checked cells of each line of the log, with the `rows` that it stands for."""
        self.check()
        lines = (counted[0] if counted else self.frame).select(**self.columns)
        lines = lines.with_columns(**self.keys, **{} if self.options.count else {"rows": 1.0})
        lines = lines.with_columns(pl.col("rows") * counted[1]) if counted else lines
        return lines.filter(pl.col("rows") > 0) if self.options.count else lines

    def tally(self, counted: Counted | None = None) -> pl.DataFrame:
        """The keys, `rows`, and each sum for each share of the rows: `weight_0`…."""
        rows, keys = self.cleaned(counted), list(self.keys)
        if self.options.id_column:
            self.refuse_repeated_ids(self.options.id_column)
        # A column of ids or raw scores shows itself early, before it can fill memory.
        head = rows.select(keys).head(_HEAD_ROWS).collect()
        self._refuse_free_values(head)
        # Splits multiply in the tally, so with several the whole log is checked first.
        self._refuse_free_combinations(rows if len(self.splits) > 1 else head.lazy())

        shares = [pl.col(f"share_{i}") for i in range(len(self.shared) + 1) if self.shared]
        weights = [pl.col("rows") * share for share in shares] or [pl.col("rows")]
        terms = {f"{n}_{i}": w * x for n, x in self.sums.items() for i, w in enumerate(weights)}
        grouped = rows.with_columns(**terms).group_by(keys).agg(pl.col("rows", *terms).sum())
        cells = grouped.collect(engine="streaming")
        self._refuse_free_values(cells)
        if cells["rows"].sum() > MAX_TALLIED_ROWS:
            detail = (
                f"The counts add up to more than the {MAX_TALLIED_ROWS:,} rows that an audit takes."
            )
            raise InputError("invalid_count", detail, "count")
        return cells.with_columns(pl.col("rows").cast(pl.Int64))

    def _refuse_free_values(self, cells: pl.DataFrame) -> None:
        """Refuse a column with far more values than its part in the audit allows."""
        for key, column, most, code, advice in self._limits:
            if cells[key].n_unique() > most:
                detail = f"Column {quote(column)} holds more than {most:,} different values."
                raise InputError(code, f"{detail} {advice}", key.partition("_")[0])

    def _refuse_free_combinations(self, rows: pl.LazyFrame) -> None:
        """The exact limit is checked on the tally. This stops one that would be far too large."""
        limit = self.options.max_audit_cells
        for field, noun in self.splits.items():
            found = rows.select(k for k in self.keys if k.startswith(("sensitive", field))).unique()
            if found.head(2 * limit + 1).collect(engine="streaming").height > 2 * limit:
                detail = (
                    f"The groups and {noun} need more than the {limit:,} counts that "
                    "`max_audit_cells` allows. Use fewer columns, bands of values or a longer "
                    "`period`."
                )
                raise InputError("too_many_cells", detail, field)


def _bands(reader: Reader, column: str, options: Options) -> pl.Expr:
    """The number of cut points at or below each value. `UNSTATED_CODES` follow the last band."""
    cuts, unknown = options.bins[column], options.unknown.get(column, [])
    if len(cuts) >= options.max_groups:
        detail = (
            f"The cut points of {quote(column)} make more than the {options.max_groups:,} groups "
            "that `max_groups` allows."
        )
        raise InputError("too_many_groups", detail, "bins", ("bins", column))
    values = reader.numbers(column, "bins", missing=unknown)
    codes = pl.Series([number(value) for value in unknown if is_number(value)], dtype=pl.Float64)
    band = pl.sum_horizontal((values >= cut).cast(pl.Int32) for cut in cuts)
    values = pl.when(~values.is_in(codes.implode())).then(values)
    for code in _stray_codes(reader, values) if column in options.sensitive else []:
        apart = len(cuts) + 1 + UNSTATED_CODES.index(code)
        band = pl.when(values == code).then(apart).otherwise(band)
    return pl.when(values.is_not_null()).then(band)


def _stray_codes(reader: Reader, values: pl.Expr) -> list[int]:
    """The codes for "no answer" that lie far from all other values, as 8888 does among ages."""
    plain = pl.when(~values.is_in(list(map(float, UNSTATED_CODES)))).then(values)
    ends = reader.frame.select(low=plain.min(), high=plain.max())
    low, high = ends.collect(engine="streaming").row(0)
    if low is None:
        return []
    return [code for code in UNSTATED_CODES if code < 0 <= low or code > max(5 * high, 0)]


def _counts(reader: Reader, column: str) -> pl.Expr:
    counts = reader.numbers(column, "count")
    sound = counts.is_between(0, MAX_TALLIED_ROWS) & (counts == counts.floor())
    wanted = f"a whole number from 0 to {MAX_TALLIED_ROWS:,}"
    reader.refuse(~sound.fill_null(False), column, "count", "invalid_count", wanted)
    return counts
