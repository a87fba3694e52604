"""The analyzed lines of a log, for the analyses that a tally cannot serve."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csc_array

from fairness.audit.cells import Cells
from fairness.audit.disparity import Grouping
from fairness.core.arrays import Floats, Ints
from fairness.data.categories import MISSING


@dataclass(frozen=True)
class Members:
    """Each line's share in each group of a table: 1 or 0, unless groups are estimated."""

    shares: csc_array

    def of(self, group: int) -> tuple[Ints, Floats]:
        """The lines that have a share in a group, and those shares."""
        span = slice(*self.shares.indptr[group : group + 2])
        return self.shares.indices[span], self.shares.data[span]

    def remainder(self) -> Floats:
        """Each line's share in no group."""
        left = 1 - self.shares.sum(axis=1)
        return np.where(left > 1e-9, left, 0.0)


@dataclass(frozen=True)
class Lines:
    """`frame` has each line's `cell` of the tally, its `rows`, and columns of the cleaned frame."""

    cells: Cells
    frame: pl.DataFrame

    @classmethod
    def read(cls, cells: Cells, *columns: str) -> Self:
        keys = list(cells.frame.keys)
        tallied = cells.tally.lazy().select(*keys, "favorable").with_row_index("cell")
        shares = [f"share_{i}" for i in range(len(cells.frame.shared))]
        lines = cells.frame.cleaned().join(tallied, keys, nulls_equal=True, maintain_order="left")
        wanted = lines.select("cell", "favorable", "rows", *shares, *columns)
        return cls(cells, wanted.collect(engine="streaming"))

    def where(self, kept: pl.Series) -> "Lines":
        return self if kept.all() else Lines(self.cells, self.frame.filter(kept))

    def numbers(self, column: str) -> Floats:
        return self.frame[column].cast(pl.Float64).to_numpy()

    @cached_property
    def rows(self) -> Floats:
        return self.numbers("rows")

    def members(self, table: Grouping) -> Members:
        shape = self.frame.height, len(table.groups)
        if self.cells.frame.shared:
            parts = dict(zip(table.codes.tolist(), self.cells.share.tolist(), strict=True))
            shares = self.frame.select(f"share_{parts[group]}" for group in range(shape[1]))
            return Members(csc_array(shares.to_numpy().reshape(shape)))
        codes = table.codes[self.frame["cell"].to_numpy()]
        known = np.flatnonzero(codes != MISSING)
        return Members(csc_array((np.ones(len(known)), (known, codes[known])), shape))
