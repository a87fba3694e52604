"""Arrays, sparse matrices and data frames, as the Polars columns that a model reads."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
import pyarrow as pa
from scipy import sparse

from fairness.core.errors import InputError, quote
from fairness.core.values import find_column

# A sparse matrix is read as dense columns: 2 GB at this size.
MAX_SPARSE_CELLS = 250_000_000


def invalid(argument: str, detail: str) -> InputError:
    return InputError("invalid_data", detail, argument)


@dataclass(frozen=True)
class Columns:
    """One argument's columns. Each is converted when read, so an unused one may be anything."""

    argument: str
    names: tuple[str, ...]
    named: bool  # false if the names are made up, as x0 and x1 are for X
    rows: int
    _values: Callable[[int], Any]

    @classmethod
    def of(cls, data: Any, argument: str) -> Self:
        """One-dimensional data is one column."""
        if hasattr(data, "to_frame") and getattr(data, "name", None) not in (None, ""):
            data = data.to_frame()
        if isinstance(data, pl.DataFrame):
            return cls(argument, tuple(data.columns), True, data.height, data.to_series)
        if hasattr(data, "to_frame"):
            return cls(argument, ("x0",), False, len(data), lambda _: data)
        if hasattr(data, "items") and not sparse.issparse(data):
            return cls._of_pairs(list(data.items()), argument)
        array = _as_array(data, argument)
        names = tuple(f"{argument[0].lower()}{position}" for position in range(array.shape[1]))
        return cls(argument, names, False, len(array), lambda position: array[:, position])

    @classmethod
    def _of_pairs(cls, pairs: Sequence[tuple[object, Any]], argument: str) -> Self:
        names = tuple(str(name) for name, _ in pairs)
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise invalid(argument, f"`{argument}` has two columns {quote(repeated)}. Rename one.")
        lengths = {len(own) if np.ndim(own) == 1 else None for _, own in pairs} or {0}
        rows = lengths.pop()
        if rows is None or lengths:
            raise invalid(argument, f"Each column of `{argument}` must have one value per row.")
        return cls(argument, names, True, rows, lambda position: pairs[position][1])

    def find(self, column: object, field: str) -> int:
        """The position of the column that a user gave by name, or by position."""
        name = str(column)
        if name in self.names:
            return self.names.index(name)
        if isinstance(column, int | np.integer) and 0 <= column < len(self.names):
            return int(column)
        return self.names.index(find_column(name, self.names, field=field))

    def title(self, position: int) -> str:
        """What to call a column. A lone one with no name goes by its argument's."""
        return self.names[position] if self.named or len(self.names) > 1 else self.argument

    def read_all(self) -> dict[str, pl.Series]:
        return {self.title(position): self.read(position) for position in range(len(self.names))}

    def read(self, position: int) -> pl.Series:
        """The column under the argument's name, since Polars may take its own for a pattern."""
        series = _as_series(self._values(position))
        kinds = (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Null)
        if series is None or not (series.dtype.is_numeric() or series.dtype in kinds):
            detail = (
                f"Column {quote(self.title(position))} must hold numbers, text or booleans. "
                "Convert dates and other values to one of these, or leave the column out."
            )
            raise invalid(self.argument, detail)
        return series.alias(self.argument)

    def require_rows(self, rows: int, other: str) -> Self:
        if self.rows != rows:
            detail = f"`{self.argument}` has {self.rows:,} rows, and `{other}` has {rows:,}."
            raise invalid(self.argument, f"{detail} Give one value for each row.")
        return self


def one_column(data: Any, argument: str, *, rows: int | None = None) -> pl.Series:
    """With `rows`, the column must be as long as X."""
    columns = Columns.of(data, argument)
    if len(columns.names) != 1:
        raise invalid(argument, f"`{argument}` must be one column, not {len(columns.names):,}.")
    return (columns if rows is None else columns.require_rows(rows, "X")).read(0)


def _as_array(data: Any, argument: str) -> Any:
    if sparse.issparse(data):
        if np.prod(data.shape) > MAX_SPARSE_CELLS:
            detail = (
                f"The sparse `{argument}` has more than the {MAX_SPARSE_CELLS:,} cells that the "
                "built-in learners take. Pass categories unencoded, or use a scikit-learn learner."
            )
            raise invalid(argument, detail)
        data = data.toarray(order="F")
    # Left to itself, NumPy would write the numbers in a mixed list as text.
    array = np.asarray(data, dtype=object if isinstance(data, Sequence) else None)
    if array.ndim not in (1, 2):
        detail = f"`{argument}` must be a data frame, or an array with one row per applicant."
        raise invalid(argument, detail)
    return array[:, None] if array.ndim == 1 else array


def _as_series(values: Any) -> pl.Series | None:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "cat"):  # pandas, whose categories may be anything, such as intervals
        names = pl.Series([*map(str, values.cat.categories), None], dtype=pl.String)
        return names.gather(values.cat.codes.to_numpy().astype(np.int64)).cast(pl.Categorical)
    if hasattr(values, "sparse"):
        values = values.to_numpy()
    try:
        return pl.Series(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, UnicodeError):
        return _mixed_as_text(values)


def _mixed_as_text(values: Iterable[object]) -> pl.Series | None:
    try:
        scalars = [pa.scalar(str(v) if type(v) is int else v, from_pandas=True) for v in values]
        return pl.Series(pa.array([each.cast(pa.string()) for each in scalars], pa.string()))
    except (pa.ArrowException, UnicodeError):
        return None
