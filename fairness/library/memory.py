"""What an estimator remembers of its training rows, to know them again in a recalibration."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl
from scipy import sparse

from fairness.library.layout import Arguments
from fairness.library.wrapped import ClassifierScorer
from fairness.model import Model
from fairness.workflows.overlap import (
    Overlap,
    Prints,
    fingerprints,
    input_prints,
    match_rows,
    taught_rows,
)


@dataclass(frozen=True)
class Memory:
    """A hash can show that someone applied, so a saved estimator forgets them."""

    prints: Prints | None = None

    @classmethod
    def of(cls, model: Model, given: Arguments, frame: pl.DataFrame) -> Self:
        prints = _prints(model, given, frame) if model.terms.learned else None
        return cls(None if prints is None else prints[taught_rows(model, frame)])

    def overlap(self, model: Model, given: Arguments, frame: pl.DataFrame) -> Overlap | None:
        if self.prints is None or (recent := _prints(model, given, frame)) is None:
            return None
        return match_rows(self.prints, recent)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


def _prints(model: Model, given: Arguments, frame: pl.DataFrame) -> Prints | None:
    """None for an X that only the caller's own classifier can read."""
    if not isinstance(model.scorer, ClassifierScorer):
        return input_prints(model, frame)
    if sparse.issparse(given.X):
        return None
    try:
        columns = sorted(given.columns.read_all().items())
    except ValueError:
        return None
    return fingerprints((values, values.dtype.is_numeric()) for _, values in columns)
