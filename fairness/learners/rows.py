"""A design matrix, held in the shape that is quickest to multiply by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np
from scipy.sparse import csc_array, csr_array

from fairness.core.arrays import Floats, Ints

FEWEST_BLOCK_ROWS = 32_768
# Categories are bundled while their combinations are no more than this, nor this share of rows.
BUNDLE_CELLS, BUNDLE_SHARE = 4096, 1 / 16


@dataclass(frozen=True)
class Marks:
    """A category: a row with a code has a 1 in that code's column, or nowhere if that is -1."""

    codes: Ints  # (n,)
    columns: Ints  # per code


@dataclass(frozen=True)
class Rows:
    """Numbers are kept densely, and several categories as one: a cell for each combination.

    A product then costs one look-up for each bundle, where a sparse matrix has one for each column.
    """

    numbers: Floats  # (numbers, n)
    cells: Ints  # (bundles, n)
    starts: Ints  # each bundle's first place in `spread`, and then the end
    spread: csr_array  # for each number and then each cell, a 1 in the columns that it fills
    gather: csc_array  # its transpose

    __array_ufunc__ = None  # so that NumPy leaves `vector @ rows` to this class

    @classmethod
    def of(cls, numbers: Floats, columns: Ints, marks: Sequence[Marks], width: int) -> Self:
        """`columns` gives the place of each of `numbers`."""
        count = numbers.shape[1]
        bundles = list(_bundled(marks, min(BUNDLE_CELLS, BUNDLE_SHARE * count)))
        cells, filled = np.zeros((len(bundles), count), dtype=np.intp), [columns[:, None]]
        for own, bundle in zip(cells, bundles, strict=True):
            for each in bundle:
                own *= len(each.columns)
                own += each.codes
            grids = np.meshgrid(*(each.columns for each in bundle), indexing="ij")
            filled.append(np.column_stack([grid.ravel() for grid in grids]))
        ends = np.cumsum(np.concatenate([[0], *((each >= 0).sum(axis=1) for each in filled)]))
        places = np.concatenate([each[each >= 0] for each in filled])
        spread = csr_array((np.ones(len(places)), places, ends), (len(ends) - 1, width))
        return cls(numbers, cells, np.cumsum([len(each) for each in filled]), spread, spread.T)

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def __getitem__(self, rows: Ints | slice) -> Self:
        if isinstance(rows, slice):
            return replace(self, numbers=self.numbers[:, rows], cells=self.cells[:, rows])
        return replace(self, numbers=self.numbers.take(rows, 1), cells=self.cells.take(rows, 1))

    def spread_by(self, spread: csr_array) -> Self:
        return replace(self, spread=spread, gather=spread.T)

    def only(self, columns: Ints) -> Self:
        every = len(columns) == self.spread.shape[1]
        return self if every else self.spread_by(self.spread[:, columns])

    def squared(self) -> Self:
        return replace(self, numbers=self.numbers**2)

    def column_curvatures(self, curvatures: Floats) -> Floats:
        """The diagonal of the Hessian of a loss whose rows have these curvatures."""
        parts = (curvatures[span] @ block.squared() for span, block in self.blocks)
        return sum(parts, np.zeros(self.spread.shape[1]))

    @cached_property
    def blocks(self) -> list[tuple[slice, Self]]:
        """Parts whose temporary arrays stay in the processor's cache, and outweigh `spread`."""
        size = max(FEWEST_BLOCK_ROWS, 8 * self.spread.nnz // max(len(self.cells), 1))
        spans = [slice(first, first + size) for first in range(0, len(self), size)]
        return [(span, self[span]) for span in spans]

    def __matmul__(self, weights: Floats) -> Floats:
        terms = self.spread @ weights
        multiply = np.matmul if len(self.numbers) > 1 else np.dot  # whichever is quicker
        scores: Floats = multiply(terms[: len(self.numbers)], self.numbers)
        for start, cells in zip(self.starts, self.cells, strict=False):
            scores += terms[start:].take(cells)
        return scores

    def __rmatmul__(self, values: Floats) -> Floats:
        sums = np.zeros(self.spread.shape[0])
        sums[: len(self.numbers)] = self.numbers @ values
        for start, cells in zip(self.starts, self.cells, strict=False):
            np.add.at(sums[start:], cells, values)
        return np.asarray(self.gather @ sums)

    def toarray(self) -> Floats:
        count, rows = len(self.numbers), len(self)
        dense = np.zeros((rows, self.spread.shape[1]))
        if len(self.cells):
            places = (self.cells.T + self.starts[:-1]).ravel()
            marked = self.spread[places]
            ends = marked.indptr[:: len(self.cells)]
            csr_array((marked.data, marked.indices, ends), dense.shape).toarray(out=dense)
        ends = self.spread.indptr[: count + 1]
        dense[:, self.spread.indices[: ends[-1]]] = self.numbers[np.diff(ends) > 0].T
        return dense


def _bundled(marks: Sequence[Marks], most_cells: float) -> Iterator[list[Marks]]:
    """Each bundle starts with the widest category left, and takes in the widest that still fit."""
    left = sorted(marks, key=lambda each: -len(each.columns))
    while left:
        bundle, others = left[:1], list[Marks]()
        for each in left[1:]:
            fits = prod(len(own.columns) for own in (*bundle, each)) <= most_cells
            (bundle if fits else others).append(each)
        left = others
        yield bundle
