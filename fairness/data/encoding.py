"""Feature columns as the numbers and codes that learners read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairness.core.arrays import Bools, Floats, Ints, rising
from fairness.core.errors import InputError, quote
from fairness.core.values import identity, number
from fairness.data.categories import categorize

# The codes of a category feature. Its known values follow.
EMPTY_CODE, RARE_CODE, FIRST_CODE = 0, 1, 2

# Squares and sums of numbers up to this size stay finite, so scores do too.
LARGEST_NUMBER = 1e100
# A number is an outlier this many times further from the median than 90% of the others.
OUTLIER_DISTANCE = 20
# New applicants pass training's extremes now and then, though not by this share of its range.
SPAN_MARGIN = 0.25

# Floats for a number, and codes for a category.
Column = NDArray[Any]
Span = tuple[float, float]


@dataclass(frozen=True)
class Feature:
    """A column that a model reads: a number, or a category with its known values."""

    name: str
    is_number: bool
    identities: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    # Linear learners read a number beyond these bounds as the bound.
    low: float = -LARGEST_NUMBER
    high: float = LARGEST_NUMBER
    # The numbers that are like those of training, the usual ones first. None if that is not known.
    spans: tuple[Span, ...] | None = None
    whole: bool = False  # training's numbers all were
    never_empty: bool = False  # in training
    # If it was never empty: the mean or the commonest code, which trees read for an empty cell.
    stand_in: float | None = None
    unit: str = ""  # as training's file wrote it: `%`, a currency, or nothing
    size: float = 0.0  # the median size of training's numbers other than 0
    # 1 if a higher number or code may only raise the score, and -1 if it may only lower it.
    direction: int = 0
    missing: tuple[str, ...] = ()  # the identities of the values that mean "no value"
    imported: bool = False  # then "training" is the file that its model was measured on

    @property
    def is_ordered(self) -> bool:
        """Whether it is a category whose known values run from worst to best."""
        return bool(self.direction) and not self.is_number

    def is_empty(self, encoded: Any) -> Any:
        """Whether an encoded value, or each of an array, is missing."""
        return encoded != encoded if self.is_number else encoded == EMPTY_CODE

    def bounded(self, numbers: Floats) -> Floats:
        """Numbers as linear learners read them."""
        has_bounds = (self.low, self.high) != (-LARGEST_NUMBER, LARGEST_NUMBER)
        return np.clip(numbers, self.low, self.high) if has_bounds else numbers

    def is_familiar(self, numbers: Any) -> Any:
        """Whether a number, or each of an array, is like those of training."""
        familiar = np.full(np.shape(numbers), self.spans is None)
        for least, most in self.spans or ():
            familiar |= (least <= numbers) & (numbers <= most)
        if self.whole:
            # 35.5 is as good an age as 35, but 0.35 is a share where a count or a flag belongs.
            familiar &= (numbers == 0) | (abs(numbers) >= 1)
        return familiar

    @property
    def levels(self) -> int:
        """The number of codes of a category, the empty and the rare one included."""
        return FIRST_CODE + len(self.identities)

    @cached_property
    def code_of(self) -> dict[str | None, int]:
        known = {key: code for code, key in enumerate(self.identities, FIRST_CODE)}
        return {None: EMPTY_CODE} | known

    @cached_property
    def code_of_label(self) -> dict[str, int]:
        """Spares a value that is spelled as in training the search for its identity."""
        return {label: self.code_of.get(identity(label), RARE_CODE) for label in self.labels}


@dataclass(frozen=True)
class Matrix:
    """Encoded rows: per feature, floats (NaN is missing) or category codes, of shape (n,)."""

    features: tuple[Feature, ...]
    columns: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.features, tuple(column[rows] for column in self.columns))

    def empty_shares(self) -> Floats:
        pairs = zip(self.features, self.columns, strict=True)
        return np.array([feature.is_empty(column).mean() for feature, column in pairs])

    @classmethod
    def from_rows(cls, features: tuple[Feature, ...], rows: Sequence[Sequence[float]]) -> Self:
        table = np.array(rows, dtype=float).reshape(len(rows), len(features)).T
        pairs = zip(features, table, strict=True)
        return cls(features, tuple(v if f.is_number else v.astype(np.int32) for f, v in pairs))


def cells(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column without its name, which a Series' methods could take for a pattern."""
    return frame.get_column(name).alias("cells")


def present_numbers(column: Column) -> Floats:
    empty = np.isnan(column)
    return column[~empty] if empty.any() else column


def read_number(value: object) -> float:
    """Return a feature's number, or NaN if it is missing. Raises ValueError for anything else."""
    parsed = number(value)
    if abs(parsed) > LARGEST_NUMBER:
        raise ValueError(f"{quote(value)} is too large: the limit is {LARGEST_NUMBER:g} in size")
    return parsed


def number_fault(column: str, value: object) -> str:
    return (
        f"{quote(column)} holds {quote(value)}. Give a finite number of at most "
        f"{LARGEST_NUMBER:g} in size, or leave it empty."
    )


def read_numbers(values: pl.Series) -> tuple[Floats, Bools]:
    """Return a column's numbers, and which cells could not be read. Those become NaN."""
    if not values.dtype.is_numeric():
        values = values.cast(pl.String)
        texts = values.drop_nulls().unique()
        parsed = pl.Series([_number_or_infinity(text) for text in texts], dtype=pl.Float64)
        values = values.replace_strict(texts, parsed, default=None, return_dtype=pl.Float64)
    numbers = values.cast(pl.Float64).to_numpy()
    faulty = np.abs(numbers) > LARGEST_NUMBER
    return (np.where(faulty, np.nan, numbers) if faulty.any() else numbers), faulty


def _number_or_infinity(text: str) -> float:
    try:
        return read_number(text)
    except ValueError:
        return math.inf


def read_codes(feature: Feature, values: pl.Series) -> NDArray[np.int32]:
    """Return a category column's codes. A value that `feature` does not know is rare."""
    found = categorize(values)
    codes = [feature.code_of.get(key, RARE_CODE) for key in found.identities]
    return np.array([*codes, EMPTY_CODE], dtype=np.int32)[found.codes]


def encode_for_training(
    frame: pl.DataFrame, name: str, rows: Ints, *, max_categories: int
) -> tuple[Feature, Column, dict[str, tuple[str, ...]]]:
    """Describe and encode the given `rows` of a column. Also return its merged spellings."""
    values = cells(frame, name) if len(rows) == frame.height else cells(frame, name).gather(rows)
    if values.dtype.is_numeric():
        numbers, faulty = read_numbers(values)
        if faulty.any():
            first = int(faulty.argmax())
            detail = f"Row {rows[first] + 1:,}: {number_fault(name, values[first])}"
            raise InputError("invalid_number", detail, "features")
        return _number_feature(name, numbers), numbers, {}

    found = categorize(values)
    kept = np.sort(np.argsort(-found.rows, kind="stable")[:max_categories])
    # A value of one row teaches nothing, and in a model it would outlast that applicant's erasure.
    kept = kept[found.rows[kept] > 1]
    labels = found.labels
    never_empty = bool(found.rows.sum() == len(values) > 0)
    commonest = FIRST_CODE + int(found.rows[kept].argmax()) if len(kept) else RARE_CODE
    feature = Feature(
        name,
        is_number=False,
        identities=tuple(found.identities[code] for code in kept),
        labels=tuple(labels[code] for code in kept),
        never_empty=never_empty,
        stand_in=commonest if never_empty else None,
    )
    codes = np.full(len(labels) + 1, RARE_CODE, dtype=np.int32)
    codes[kept] = FIRST_CODE + np.arange(len(kept))
    codes[-1] = EMPTY_CODE
    return feature, codes[found.codes], found.merged


def _number_feature(name: str, numbers: Floats) -> Feature:
    # In order, so that the mean does not depend on the order of the rows.
    present = rising(present_numbers(numbers))
    low, high = _outlier_bounds(present)
    held = np.clip(present, low, high)
    # Outliers get spans of their own: an age coded 8888 must not vouch for one of 4000.
    below, usual, above = np.split(
        present, [present.searchsorted(low), present.searchsorted(high, "right")]
    )
    parts = (usual, below, above)
    never_empty, size = len(present) == len(numbers) > 0, usual_size(present)
    return Feature(
        name,
        is_number=True,
        low=low,
        high=high,
        spans=tuple(
            span_around(float(part[0]), float(part[-1]), size) for part in parts if len(part)
        ),
        whole=bool((present == present.round()).all()),
        never_empty=never_empty,
        stand_in=float(held.mean()) if never_empty else None,
        size=size,
    )


def usual_size(numbers: Floats) -> float:
    sizes = np.sort(np.abs(numbers), kind="stable")  # quick on numbers that are in order
    sizes = sizes[sizes > 0]
    return _middle(sizes) if len(sizes) else 0.0


def _middle(ordered: Floats) -> float:
    return float(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1].mean())


def span_around(least: float, most: float, size: float) -> Span:
    """The range with a margin, which does not reach a sign that the range lacks.

    Nor does it near 0 unless the range does: 52 is no income where the least was 12,000.
    """
    margin = SPAN_MARGIN * (most - least)

    def floor(end: float) -> float:
        if end < 0:
            return -LARGEST_NUMBER
        if end > size / 10:
            return end / 2
        # Only an amount this large can be sent in thousands by mistake.
        return end / 20 if end >= 100 else 0.0

    return max(least - margin, floor(least)), min(most + margin, 0.0 - floor(-most))


def _outlier_bounds(present: Floats) -> Span:
    """Bounds that keep a few wild ones of these rising numbers from flattening a slope, if any."""
    low, high = -LARGEST_NUMBER, LARGEST_NUMBER
    if len(present) and present[0] < present[-1]:
        distances = np.abs(present - _middle(present))
        others = np.sort(distances[distances > 0], kind="stable")
        usual = present[distances <= OUTLIER_DISTANCE * others[int(0.9 * (len(others) - 1))]]
        low = float(usual[0]) if present[0] < usual[0] else low
        high = float(usual[-1]) if present[-1] > usual[-1] else high
    return low, high
