"""The SHAP values that LightGBM gives its trees, from arrays over all leaves at once.

A leaf of value v tests some features on its path. For each, z is the share of training rows that
passed, and o is 1 if this row passes. Feature i gets v (o_i - z_i) times the integral, for t from
0 to 1, of the product of z_j (1 - t) + o_j t over the others. Gauss's rule is exact for that.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairness.core.arrays import Bools, Floats, Ints

# The bits of a split's `decision_type`.
_CATEGORICAL, _MISSING_GOES_LEFT, SAW_MISSING = 1, 2, 8
# So many numbers in hand stay within the processor's cache.
_TESTS_AT_ONCE = 2**15


def entries(text: str, key: str) -> list[list[str]]:
    """The values on each line of a model's text that has this key."""
    return [line.split() for line in re.findall(f"\n{key}=(.*)", text)]


def _joined(trees: Sequence[str], key: str, kind: type = int) -> NDArray[Any]:
    return np.array([kind(value) for own in entries("\n".join(trees), key) for value in own], kind)


class _Splits:
    """Which way each split sends a row."""

    def __init__(self, trees: Sequence[str], width: int) -> None:
        kinds, thresholds = _joined(trees, "decision_type"), _joined(trees, "threshold", float)
        self.features = _joined(trees, "split_feature")
        saw_missing = kinds & SAW_MISSING > 0
        missing_left = np.where(saw_missing, kinds & _MISSING_GOES_LEFT > 0, thresholds >= 0)
        # A row is given twice, with a missing value as -inf and then as inf.
        self._columns = self.features + width * ~missing_left
        self._thresholds = np.nan_to_num(thresholds)
        self._on_categories = np.flatnonzero(kinds & _CATEGORICAL)
        self._coded = self.features[self._on_categories]
        bounds = entries("\n".join(trees), "cat_boundaries")
        self._sizes = 32 * np.concatenate([[], *(np.diff(np.array(b, int)) for b in bounds)])
        self._sizes = self._sizes.astype(int)
        self._starts = np.cumsum(self._sizes) - self._sizes
        words = _joined(trees, "cat_threshold").astype("<u4")
        self._outside = np.unpackbits(words.view(np.uint8), bitorder="little") == 0

    def go_right(self, table: Floats) -> Bools:
        cells = np.concatenate([np.fmax(table, -np.inf), np.fmin(table, np.inf)], axis=1)
        right = cells.take(self._columns, axis=1) > self._thresholds
        if len(self._coded):
            codes = table.take(self._coded, axis=1).astype(int)
            outside = self._outside.take(self._starts + codes, mode="clip")
            right[:, self._on_categories] = outside | (codes >= self._sizes)
        return np.asarray(right)


@dataclass(frozen=True)
class _Leaves:
    """Those that test the same number of features."""

    tests: slice
    points: Floats  # t, as (points, 1, 1)
    failed: Floats  # z (1 - t), as (points, features, leaves)
    weights: Floats  # v times the point's weight, as (points, leaves)

    def integrals(self, passed: Floats) -> Floats:
        """From o, as (rows, tests), to the same shape."""
        factors = passed[:, self.tests].reshape(-1, 1, *self.failed.shape[1:]) * self.points
        factors += self.failed
        products = factors.prod(axis=2) * self.weights
        others = np.divide(products[:, :, None], factors, out=factors)
        return np.asarray(others.sum(axis=1).reshape(len(passed), -1))


class TreeShap:
    """A test is one feature on one leaf's path, however many splits read it there."""

    def __init__(self, texts: Sequence[str], width: int) -> None:
        blocks = (tree for text in texts for tree in text.split("\nTree=")[1:])
        trees = [tree for tree in blocks if "\nnum_leaves=1\n" not in tree]
        self._splits, self._width = _Splits(trees, width), width
        leaves, splits, right, shares = _steps(trees)

        tested, test = np.unique(leaves * width + self._splits.features[splits], False, True)
        leaves, features = np.divmod(tested, width)
        counts = np.bincount(leaves)[leaves]
        place = np.arange(len(leaves)) - np.searchsorted(leaves, leaves)
        order = np.lexsort((leaves, place, counts))
        leaves, features, counts = leaves[order], features[order], counts[order]
        test = np.argsort(order)[test]

        # A turn is a split and a side. Most tests have only one.
        turns = splits + len(self._splits.features) * right
        firsts = np.unique(test, return_index=True)[1]
        self._first_turns, self._later_turns = turns[firsts], np.delete(turns, firsts)
        self._later_tests = np.delete(test, firsts)
        self._shares = np.ones(len(order))
        np.multiply.at(self._shares, test, np.maximum(shares, 1e-12))
        ones = np.ones(len(order))
        self._totals = csr_array((ones, (features, np.arange(len(order)))), (width, len(order)))
        values = _joined(trees, "leaf_value", float)[leaves]
        self._leaves = [self._alike(counts, count, values) for count in np.unique(counts)]

    def _alike(self, counts: Ints, count: int, values: Floats) -> _Leaves:
        tests = slice(*np.searchsorted(counts, [count, count + 1]))
        points, weights = np.polynomial.legendre.leggauss((count + 1) // 2)
        points = (points[:, None, None] + 1) / 2
        failed = self._shares[tests].reshape(count, -1) * (1 - points)
        own = values[tests][: failed.shape[2]]
        return _Leaves(tests, points, failed, weights[:, None] / 2 * own)

    def values(self, table: Floats) -> Floats:
        """Shape (rows, features), summed over all trees."""
        if not self._leaves:
            return np.zeros(table.shape)
        step = max(_TESTS_AT_ONCE // len(self._shares), 1)
        return np.vstack([self._values(table[i : i + step]) for i in range(0, len(table), step)])

    def _values(self, table: Floats) -> Floats:
        right = self._splits.go_right(table)
        taken = np.concatenate([~right, right], axis=1)
        passed = taken.take(self._first_turns, axis=1).astype(float)
        for own, missed in zip(passed, (~taken).take(self._later_turns, axis=1), strict=True):
            own[self._later_tests.compress(missed)] = 0
        parts = passed - self._shares
        for leaves in self._leaves:
            parts[:, leaves.tests] *= leaves.integrals(passed)
        return np.asarray((self._totals @ parts.T).T)


def _steps(trees: Sequence[str]) -> tuple[Ints, Ints, Bools, Floats]:
    """For each step of each path: its leaf, its split, its side, and the share that took it."""
    sizes = _joined(trees, "num_leaves")
    split_count = int((sizes - 1).sum())
    first_split = np.repeat(np.cumsum(sizes - 1) - (sizes - 1), sizes - 1)
    first_leaf = np.repeat(np.cumsum(sizes) - sizes, sizes - 1) + split_count
    rows = np.concatenate([_joined(trees, "internal_count"), _joined(trees, "leaf_count")])
    parents, is_right = np.full(len(rows), -1), np.zeros(len(rows), dtype=bool)
    for side in ("left", "right"):
        children = _joined(trees, f"{side}_child")
        children = np.where(children < 0, first_leaf + ~children, first_split + children)
        parents[children], is_right[children] = np.arange(split_count), side == "right"

    climbing = np.tile(np.arange(split_count, len(rows)), (2, 1))  # a leaf, and a node above it
    steps = [climbing]
    while climbing.size:
        climbing = np.stack([climbing[0], parents[climbing[1]]])
        steps.append(climbing := climbing[:, parents[climbing[1]] >= 0])
    leaves, nodes = np.concatenate(steps, axis=1)
    return leaves - split_count, parents[nodes], is_right[nodes], rows[nodes] / rows[parents[nodes]]
