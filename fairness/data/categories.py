"""A column read as categories: one code per row, one identity and one spelling per code."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairness.core.arrays import Ints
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
    distinct, places = _distinct(values)
    counts = np.bincount(places, weights, len(distinct) + 1).astype(np.int64).tolist()
    keys = [identity(value) for value in distinct]
    filled = [i for i, key in enumerate(keys) if key is not None]
    spellings: defaultdict[str | None, list[str]] = defaultdict(list)
    totals: defaultdict[str | None, int] = defaultdict(int)
    for i in sorted(filled, key=lambda i: (-counts[i], distinct[i])):
        spellings[keys[i]].append(str(distinct[i]))
        totals[keys[i]] += counts[i]

    identities = tuple(sorted(key for key in spellings if key is not None))
    code_of: dict[str | None, int] = {key: code for code, key in enumerate(identities)}
    codes = np.array([code_of.get(key, MISSING) for key in (*keys, None)], dtype=np.int32)
    return Categories(
        codes=codes.take(places),
        identities=identities,
        spellings=tuple(tuple(spellings[key]) for key in identities),
        rows=np.array([totals[key] for key in identities], dtype=np.int64),
    )


def _distinct(values: pl.Series) -> tuple[list[Any], Ints]:
    """The different values, and each row's place among them. Null is after the last."""
    values = values.alias("value")  # Polars would read a name such as `^a.*$` as a pattern
    if values.dtype.is_numeric():
        found = values.drop_nulls().unique()
        places = values.replace_strict(found, np.arange(len(found)), default=None)
    else:
        # Text is costly to look up, and this looks up each cell once.
        coded = values.cast(pl.String).to_arrow(compat_level=pl.CompatLevel.newest())
        coded = coded.dictionary_encode()
        found, places = pl.Series(coded.dictionary), pl.Series(coded.indices)
    places = places.fill_null(len(found)) if places.null_count() else places
    return found.to_list(), places.to_numpy().astype(np.intp)
