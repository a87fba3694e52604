"""XGBoost's trees as flat arrays, walked a level at a time.

XGBoost's own call is several times slower for one row, and its sums may change with its version.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairness.core.arrays import Bools, Floats, Ints, Plain
from fairness.scorers.imported.engine import LARGEST_SINGLE, unsupported

Singles = NDArray[np.float32]

# So many nodes in hand stay within the processor's cache.
_NODES_AT_ONCE = 2**14
_MOST_MEMBERS = 2**27


@dataclass(frozen=True)
class Forest:
    """Arrays have an entry per node. A leaf is its own left child, and never sends a row right."""

    roots: Ints  # first a lone leaf, which holds the base margin
    depth: int
    left: Ints  # the right child follows it
    # A row is given twice, with a missing value as -inf and then as inf: its default direction.
    columns: Ints
    thresholds: Singles
    values: Singles
    starts: Ints  # in `members`
    members: Bools  # per split on categories, whether each code + 1 goes right
    most_codes: Singles  # per input, what a larger code + 1 is read as

    @classmethod
    def of(
        cls, trees: Sequence[Plain], weights: Sequence[float], *, base: float, width: int
    ) -> Self:
        """`trees` are from a model's JSON, and have been checked."""

        def joined(key: str, first: float, dtype: Any) -> Any:
            return np.concatenate([[first], *(tree[key] for tree in trees)]).astype(dtype)

        sizes = [1, *(len(tree["left_children"]) for tree in trees)]
        roots = np.cumsum([0, *sizes[:-1]])
        children, numbers = joined("left_children", -1, int), joined("split_conditions", base, "f")
        splits, inputs = children >= 0, joined("split_indices", 0, int)
        left = np.where(splits, children + np.repeat(roots, sizes), np.arange(len(splits)))
        sets = {
            root + node: tree["categories"][start : start + size]
            for root, tree in zip(roots[1:].tolist(), trees, strict=True)
            for node, start, size in zip(
                *(tree[f"categories_{key}"] for key in ("nodes", "segments", "sizes")), strict=True
            )
            if splits[root + node]
        }
        thresholds = np.where(splits, numbers, np.float32("nan"))
        thresholds[[*sets]] = np.inf
        depth, level = 0, roots
        while len(level := left[level[splits[level]]]):
            depth, level = depth + 1, np.concatenate([level, level + 1])
        columns = np.where(splits, inputs + width * (1 - joined("default_left", 0, int)), 0)
        values = numbers * np.repeat(np.array([1, *weights], "f"), sizes)
        return cls(roots, depth, left, columns, thresholds, values, *_members(sets, inputs, width))

    def margins(self, table: Floats) -> Floats:
        step = max(_NODES_AT_ONCE // len(self.roots), 1)
        if len(table) <= step:
            return self._margins(table)
        return np.concatenate(
            [self._margins(table[i : i + step]) for i in range(0, len(table), step)]
        )

    def _margins(self, table: Floats) -> Floats:
        single = np.minimum(np.maximum(table, -LARGEST_SINGLE), LARGEST_SINGLE).astype(np.float32)
        cells = np.concatenate([np.fmax(single, -np.inf), np.fmin(single, np.inf)], axis=1)
        codes = None
        if len(self.members):
            own = np.fmin(np.fmax(np.floor(single) + 1, 0), self.most_codes).astype(int)
            codes = np.concatenate([own, own], axis=1)
        nodes, offsets = self.roots, None
        if len(table) != 1:
            nodes = np.tile(nodes, (len(table), 1))
            offsets = cells.shape[1] * np.arange(len(table))[:, None]
        for _ in range(self.depth):
            places = self.columns.take(nodes)
            if offsets is not None:
                places += offsets
            right = cells.take(places) >= self.thresholds.take(nodes)
            if codes is not None:
                right |= self.members.take(self.starts.take(nodes) + codes.take(places))
            nodes = self.left.take(nodes) + right
        # A running total adds tree by tree in single precision, as XGBoost does.
        return np.asarray(self.values.take(nodes).cumsum(axis=-1)[..., -1], dtype=float).reshape(
            len(table)
        )


def _members(sets: dict[int, list[int]], inputs: Ints, width: int) -> tuple[Ints, Bools, Singles]:
    most, starts = np.zeros(width, dtype=int), np.zeros(len(inputs), dtype=int)
    for node, codes in sets.items():
        most[inputs[node]] = max(most[inputs[node]], max(codes, default=0) + 2)
    # Every other node reads the first stretch, where nothing goes right.
    ends = np.cumsum([most.max() + 1, *(most[inputs[node]] + 1 for node in sets)])
    if ends[-1] > _MOST_MEMBERS:
        raise unsupported("The model's codes for categories are too large. Number them from 0.")
    members = np.zeros(ends[-1] if sets else 0, dtype=bool)
    starts[[*sets]] = ends[:-1]
    for node, codes in sets.items():
        members[starts[node] + 1 + np.array(codes, dtype=int)] = True
    return starts, members, most.astype(np.float32)
