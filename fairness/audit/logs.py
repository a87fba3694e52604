"""A decision log in any of the forms that callers hold, as named columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import polars as pl

from fairness.audit.options import Kind
from fairness.core.errors import InputError, quote
from fairness.core.values import find_column, identity
from fairness.data.missing import Codes, blanked

# How the missing values of Python, NumPy and pandas print.
_MISSING_OBJECTS = frozenset({"nan", "NaN", "NaT", "<NA>"})

# The different lines of a log, and how many times each is there.
Counted = tuple[pl.LazyFrame, pl.Series]


@dataclass(frozen=True)
class Log:
    """The names of a log's columns, and a way to read some of them under those names.

    `select` may leave numbers and dates as text; the audit then reads them in their plain forms.
    """

    names: Sequence[str]
    select: Callable[[Mapping[str, Kind]], pl.LazyFrame]
    # The log with some columns' codes read as empty, if that must precede reading them.
    blanking: Callable[[Mapping[str, Codes]], "Log"] | None = None
    # What `select` gives, if the log can count its lines quickly.
    counted: Callable[[Mapping[str, Kind]], Counted | None] = lambda _: None

    def without(self, missing: Mapping[str, Codes]) -> "Log":
        if self.blanking:
            return self.blanking(missing)

        def select(kinds: Mapping[str, Kind]) -> pl.LazyFrame:
            frame = self.select(kinds)
            return frame.with_columns(
                blanked(pl.nth(position), missing[name], numeric=dtype.is_numeric())
                for position, (name, dtype) in enumerate(frame.collect_schema().items())
                if name in missing
            )

        return Log(self.names, select)

    def find(self, name: str, field: str) -> str:
        return name if name in self.names else find_column(name, self.names, field=field)


def as_log(data: Any) -> Log:
    """Accept a Polars or pandas frame, a mapping of columns, or a list of records."""
    if isinstance(data, Log):
        return data
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Log(data.collect_schema().names(), lambda _: data.lazy())
    if isinstance(data, list | tuple):
        return _records(data)
    if not hasattr(data, "items"):
        raise _invalid("The log must be a data frame, a mapping of columns or a list of records.")
    columns = {str(name): values for name, values in data.items()}
    if len(columns) < len(data.keys()):
        raise _invalid("Two columns of the log have the same name. Rename one.")
    return Log(list(columns), lambda kinds: _frame({name: columns[name] for name in kinds}))


def _records(records: Sequence[Any]) -> Log:
    """A key that a record lacks is an empty cell. Keys match as column names do."""
    if not records:
        raise InputError("no_rows", "The log has no records to audit.", "records")
    for row, record in enumerate(records, start=1):
        if not isinstance(record, Mapping):
            raise _invalid(f"Record {row:,} must map column names to values.")
    spellings: dict[str | None, list[Any]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        spellings.setdefault(identity(key), []).append(key)

    def cells(name: str) -> Iterable[object]:
        for row, record in enumerate(records, start=1):
            given = [record[key] for key in spellings[identity(name)] if key in record]
            if len(given) > 1:
                raise _invalid(f"Record {row:,} has the key {quote(name)} in two spellings.")
            yield given[0] if given else None

    names = [str(keys[0]) for keys in spellings.values()]
    return Log(names, lambda kinds: _frame({name: cells(name) for name in kinds}))


def _frame(columns: Mapping[str, Any]) -> pl.LazyFrame:
    try:
        series = {name: _series(name, values) for name, values in columns.items()}
        if len({len(values) for values in series.values()}) > 1:
            lengths = ", ".join(f"{quote(name)} has {len(s):,}" for name, s in series.items())
            raise _invalid(f"The columns must have as many rows as each other: {lengths}.")
        return pl.LazyFrame(series)
    except UnicodeEncodeError as error:
        raise _invalid(f"{error.object[:60]!a} is not valid Unicode text.") from error


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise _invalid(f"Column {quote(name)} must be a list of values, one for each row.")
    column: Any = values
    dtype = getattr(column, "dtype", None)
    if hasattr(dtype, "categories"):  # pandas, where -1 is the code of an empty cell
        codes = pl.Series(column.cat.codes).replace(-1, None)
        return _series(name, list(column.cat.categories)).gather(codes)
    kind = getattr(dtype, "kind", "O")
    typed = kind in "biufU" or getattr(dtype, "type", None) is str
    if (typed and column.ndim == 1) or (kind == "M" and hasattr(column, "dt")):
        return pl.Series(column)
    return pl.Series([_text(name, value) for value in column], dtype=pl.String)


def _text(column: str, value: object) -> str | None:
    """Text lets one column mix `1`, `1.0` and `"1"`, as JSON records do."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, Iterable):
        raise _invalid(f"Column {quote(column)} holds {quote(value)}; a cell takes one value.")
    text = str(value)
    if text in _MISSING_OBJECTS:
        return None
    if isinstance(value, float):
        return format(Decimal(text), "f")
    return text.lower() if isinstance(value, bool) else text


def _invalid(detail: str) -> InputError:
    return InputError("invalid_log", detail)
