"""A column read as categories: one code per row, one identity and one spelling per code."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairness.core.values import identity

MISSING = -1


@dataclass(frozen=True)
class Categories:
    """Categories in the order of their identities, so that row order changes nothing."""

    codes: NDArray[np.int32]  # (n,), MISSING for an empty cell
    identities: tuple[str, ...]
    spellings: tuple[tuple[str, ...], ...]  # per category, commonest first
    rows: NDArray[np.int64]  # per category

    @property
    def labels(self) -> tuple[str, ...]:
        """The commonest spelling of each category, for showing to users."""
        return tuple(spellings[0].strip() for spellings in self.spellings)

    @property
    def merged(self) -> dict[str, tuple[str, ...]]:
        """The spellings of each category that was written in more than one way."""
        pairs = zip(self.labels, self.spellings, strict=True)
        return {label: spellings for label, spellings in pairs if len(spellings) > 1}


def categorize(values: pl.Series, *, weights: pl.Series | None = None) -> Categories:
    """Read `values` as categories. `weights` gives the rows that each tallied value stands for."""
    values = values.alias("value")  # Polars would read a name such as `^a.*$` as a pattern
    if not values.dtype.is_numeric():
        values = values.cast(pl.String)
    cells = values.to_frame()
    rows = pl.len() if weights is None else pl.col("weight").sum()
    if weights is not None:
        cells = cells.with_columns(weight=weights)
    tally = (
        cells.drop_nulls("value")
        .group_by("value")
        .agg(rows=rows)
        .sort("rows", "value", descending=[True, False])
    )

    keys = [identity(value) for value in tally["value"]]
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    totals: defaultdict[str, int] = defaultdict(int)
    for key, (value, count) in zip(keys, tally.iter_rows(), strict=True):
        if key is not None:
            spellings[key].append(str(value))
            totals[key] += int(count)

    identities = tuple(sorted(spellings))
    code_of: dict[str | None, int] = {key: code for code, key in enumerate(identities)}
    distinct_codes = pl.Series([code_of.get(key, MISSING) for key in keys], dtype=pl.Int32)
    codes = values.replace_strict(
        tally["value"], distinct_codes, default=MISSING, return_dtype=pl.Int32
    )
    return Categories(
        codes=codes.fill_null(MISSING).to_numpy().astype(np.int32, copy=False),
        identities=identities,
        spellings=tuple(tuple(spellings[key]) for key in identities),
        rows=np.array([totals[key] for key in identities], dtype=np.int64),
    )
