"""The one group-by: from a log's rows to a count for each combination of values."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairness.audit.options import Options, Outcome, Score, is_number
from fairness.audit.reading import Reader
from fairness.core.errors import InputError, quote
from fairness.core.values import number
from fairness.data.groups import UNSTATED_CODES

# Near this size, rounding leaves Fisher's p good to about three digits.
MAX_TALLIED_ROWS = 2_000_000_000

_PERIODS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q"}
# Probabilities written to two decimals may add up to a little over 1.
_ROUNDING = 0.03
_HEAD_ROWS = 100_000
_SPELLINGS_PER_VALUE = 10


@dataclass(frozen=True)
class ScoreScale:
    """Scores are summed as (score - center) / unit, which neither overflows nor cancels."""

    cutoff: float
    center: float
    unit: float


@dataclass(frozen=True)
class Tally:
    """One row for each combination of raw values.

    `cells` has `rows`, `decision`, `sensitive_0`… and `strata_0`…, and where they apply `truth`,
    `period` and `tied`. Each share of the rows (all of them, or one share for each estimated
    group and then the remainder) has `weight_0`…, and with scores `sum_0`… and `squares_0`….
    """

    cells: pl.DataFrame
    scale: ScoreScale | None


def tally(frame: pl.LazyFrame, options: Options) -> Tally:
    reader = Reader(frame)
    columns = _keys(reader, options)
    keys = list(columns)
    shares = _memberships(reader, options.group_probabilities)
    columns |= {f"share_{i}": share for i, share in enumerate(shares)}
    if options.count:
        columns["rows"] = _counts(reader, options.count)
    if isinstance(options.decision, Score):
        columns["score"] = reader.numbers(options.decision.column, "score")
    reader.check()
    if options.id_column:
        reader.refuse_repeated_ids(options.id_column)

    rows = frame.select(**columns)
    rows = rows.filter(pl.col("rows") > 0) if options.count else rows.with_columns(rows=1.0)
    # A column of ids or raw scores shows itself early, before it can fill memory.
    head = rows.select(keys).head(_HEAD_ROWS).collect()
    _refuse_free_values(head, options)
    # Strata and periods multiply in the tally, so with both the whole log is checked first.
    _refuse_free_combinations(rows if options.strata and options.time else head.lazy(), options)

    scale = None
    weights = [pl.col("rows") * pl.col(f"share_{i}") for i in range(len(shares))]
    sums = {"weight": weights or [pl.col("rows")]}
    if isinstance(options.decision, Score):
        scale = _scale(rows, options.decision)
        score, higher = pl.col("score"), options.decision.higher_is_favorable
        beyond = score > scale.cutoff if higher else score < scale.cutoff
        rows = rows.with_columns(decision=beyond, tied=score == scale.cutoff)
        keys += ["decision", "tied"]
        scaled = score / scale.unit - scale.center / scale.unit
        sums["sum"] = [weight * scaled for weight in sums["weight"]]
        sums["squares"] = [weight * scaled**2 for weight in sums["weight"]]
    terms = {f"{name}_{i}": term for name in sums for i, term in enumerate(sums[name])}
    grouped = rows.with_columns(**terms).group_by(keys).agg(pl.col("rows", *terms).sum())
    cells = grouped.collect(engine="streaming")

    _refuse_free_values(cells, options)
    if cells["rows"].sum() > MAX_TALLIED_ROWS:
        detail = (
            f"The counts add up to more than the {MAX_TALLIED_ROWS:,} rows that an audit takes."
        )
        raise InputError("invalid_count", detail, "count")
    return Tally(cells.with_columns(pl.col("rows").cast(pl.Int64)), scale)


def _keys(reader: Reader, options: Options) -> dict[str, pl.Expr]:
    keys = {}
    for field, outcome in (("decision", options.decision), ("truth", options.truth)):
        if isinstance(outcome, Outcome):
            keys[field] = reader.cells(outcome.column, field)
    for field, columns in (("sensitive", options.sensitive), ("strata", options.strata)):
        for i, column in enumerate(columns):
            binned = column in options.bins
            keys[f"{field}_{i}"] = (
                _bands(reader, column, options) if binned else reader.cells(column, field)
            )
    if options.time:
        keys["period"] = reader.dates(options.time, "time").dt.truncate(_PERIODS[options.period])
    return keys


def _bands(reader: Reader, column: str, options: Options) -> pl.Expr:
    """The number of cut points at or below each value. `UNSTATED_CODES` follow the last band."""
    cuts, unknown = options.bins[column], options.unknown.get(column, [])
    if len(cuts) >= options.max_groups:
        detail = (
            f"The cut points of {quote(column)} make more than the {options.max_groups:,} groups "
            "that `max_groups` allows."
        )
        raise InputError("too_many_groups", detail, "bins")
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


def _memberships(reader: Reader, columns: list[str]) -> list[pl.Expr]:
    """Each row's share in each estimated group, and last its share in none of them.

    A lone column also implies the group of everybody else. A row with an empty cell is in none.
    """
    if not columns:
        return []
    field, code = "group_probabilities", "invalid_probability"
    shares = [reader.numbers(column, field) for column in columns]
    for column, share in zip(columns, shares, strict=True):
        reader.refuse(~share.is_between(0, 1), column, field, code, "a probability, from 0 to 1")
    if len(shares) == 1:
        shares.append(1 - shares[0])
    total = pl.sum_horizontal(shares, ignore_nulls=False)
    wanted = "at most 1, since a person is in one group"
    reader.refuse_sum(total > 1 + _ROUNDING, total.round(6), field, code, wanted)
    remainder = pl.when(total > 1 - 1e-9).then(0.0).otherwise(1 - total.fill_null(0))
    return [*((share / total.clip(lower_bound=1)).fill_null(0) for share in shares), remainder]


def _scale(rows: pl.LazyFrame, score: Score) -> ScoreScale:
    scored = rows.select("score", "rows").drop_nulls().collect(engine="streaming")
    if scored.is_empty():
        raise InputError("no_rows", f"Column {quote(score.column)} holds no scores.", "score")
    scored = scored.sort("score")
    values, ranks = scored["score"].to_numpy(), scored["rows"].cum_sum().to_numpy()
    middle = np.searchsorted(ranks, [(ranks[-1] + 1) // 2, ranks[-1] // 2 + 1])
    low, high = values[middle].tolist()
    median = low / 2 + high / 2
    _, exponent = math.frexp(max(-values[0], values[-1]))
    cutoff = median if score.cutoff == "median" else score.cutoff
    return ScoreScale(cutoff, center=median, unit=math.ldexp(1, max(exponent - 1, -1000)))


def _refuse_free_values(cells: pl.DataFrame, options: Options) -> None:
    """Refuse a column with far more values than its part in the audit allows."""
    many = options.max_groups * _SPELLINGS_PER_VALUE
    bands = "Name a column with fewer values, or put numbers into bands with `bins`."
    uses = [
        (
            f"sensitive_{i}",
            column,
            many,
            "too_many_groups",
            f"`max_groups` allows {options.max_groups:,} groups. {bands}",
        )
        for i, column in enumerate(options.sensitive)
    ]
    cell_limit = f"`max_audit_cells` allows {options.max_audit_cells:,} counts. {bands}"
    uses += [
        (f"strata_{i}", column, options.max_audit_cells, "too_many_cells", cell_limit)
        for i, column in enumerate(options.strata)
    ]
    if isinstance(options.decision, Outcome):
        advice = "If they are scores, name the column in `score`, with a `cutoff`."
        uses.append(("decision", options.decision.column, many, "not_a_decision", advice))
    if options.truth:
        advice = "Name a column of outcomes, such as repaid or defaulted."
        uses.append(("truth", options.truth.column, many, "not_an_outcome", advice))
    for key, column, most, code, advice in uses:
        if key in cells.columns and cells[key].n_unique() > most:
            detail = f"Column {quote(column)} holds more than {most:,} different values. {advice}"
            raise InputError(code, detail, key.partition("_")[0])


def _refuse_free_combinations(rows: pl.LazyFrame, options: Options) -> None:
    """The exact limit is checked on the tally. This stops a tally that would be far too large."""
    for field, noun in (("strata", "strata"), ("period", "periods")):
        keys = [key for key in rows.collect_schema() if key.startswith(("sensitive", field))]
        if not any(key.startswith(field) for key in keys):
            continue
        most = 2 * options.max_audit_cells
        if rows.select(keys).unique().head(most + 1).collect(engine="streaming").height > most:
            detail = (
                f"The groups and {noun} need more than the {options.max_audit_cells:,} counts that "
                "`max_audit_cells` allows. Use fewer columns, bands of values or a longer `period`."
            )
            raise InputError("too_many_cells", detail, field)
