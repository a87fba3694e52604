"""Encoded training rows, their order and their folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairness.core.arrays import BLOCK_ROWS, Bools, Floats, Ints, split_by
from fairness.data.encoding import Column, Matrix

FOLDS = 5
_NO_LABEL = 2


@dataclass(frozen=True)
class Sample:
    """Rows to learn from. In a fold, a group may have no rows, or one label only."""

    matrix: Matrix
    labels: Bools  # (n,), true where favorable
    groups: Ints  # (n,), from 0 to group_count - 1
    group_count: int
    reference: int
    draws: Floats | None = None  # (n,), each applicant's lottery number
    labelled: Bools | None = None  # (n,), if some rows have no label; `labels` is false there
    originals: Ints | None = None  # (n,), if some rows are copies: equal for a row and its copies
    penalized_groups: Ints | None = None  # (n,), for a loss, where the scorer sees one group
    shares: Floats | None = None  # (n, groups), where membership is only estimated

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def group_rows(self) -> list[Ints]:
        """The positions of each group's rows."""
        return split_by(self.groups, self.group_count)

    @property
    def known_labels(self) -> Bools:
        """The labels of the rows that have one."""
        return self.labels if self.labelled is None else self.labels[self.labelled]

    def with_outcomes(self) -> Self:
        """The rows that have a label: all that a learner, or a measure of accuracy, may read."""
        if self.labelled is None:
            return self
        return replace(self.take(np.flatnonzero(self.labelled)), labelled=None)

    def count(self, where: Bools | None = None) -> Ints:
        """The rows of each group, or those of them `where` a condition holds."""
        groups = self.groups if where is None else self.groups[where]
        return np.bincount(groups, minlength=self.group_count)

    def repeats(self) -> Floats:
        """How many times each group's average row is there."""
        if self.originals is None:
            return np.ones(self.group_count)
        times = np.bincount(
            self.groups, np.bincount(self.originals)[self.originals], self.group_count
        )
        return np.maximum(times / np.maximum(self.count(), 1), 1)

    def take(self, rows: Ints | slice) -> Self:
        return replace(
            self,
            matrix=self.matrix.take(rows),
            labels=self.labels[rows],
            groups=self.groups[rows],
            shares=None if self.shares is None else self.shares[rows],
            draws=None if self.draws is None else self.draws[rows],
            labelled=None if self.labelled is None else self.labelled[rows],
            originals=None if self.originals is None else self.originals[rows],
            penalized_groups=None if self.penalized_groups is None else self.penalized_groups[rows],
        )

    def as_one_group(self) -> Self:
        """The same rows with their groups forgotten."""
        return replace(self, groups=np.zeros_like(self.groups), group_count=1, reference=0)

    def shuffled(self, seed: int) -> Self:
        return self.take(self.random_order(seed))

    def random_order(self, seed: int) -> Ints:
        """An order of the rows that depends on their contents and `seed` alone.

        Neither the order in which they came nor the names of the groups have any effect on it.
        """
        contents, outcomes = hash_rows(self.matrix.columns), self._outcomes.astype(np.uint64)
        group_keys = np.zeros(self.group_count, dtype=np.uint64)
        np.add.at(group_keys, self.groups, _mix(contents + outcomes))
        keys = _mix(contents ^ group_keys[self.groups]) + outcomes
        if self.draws is None:
            order = pl.Series(keys).arg_sort().to_numpy().astype(np.intp)
        else:
            order = np.lexsort((self.draws, keys))
        return np.random.default_rng(seed).permutation(order)

    def folds(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield the rows to train on and the rows to test on, of each fold of a shuffled sample.

        Rows are dealt out in turn within each group and label. Those without a label come last, so
        that every fold has its share of the others, however few. Copies follow their original.
        """
        fold_of = self.deal(FOLDS)
        for fold in range(min(FOLDS, len(self))):
            yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)

    def deal(self, hands: int) -> NDArray[np.int8]:
        """Each row's hand, from 0 to `hands` - 1, dealt as `folds` describes."""
        if self.originals is not None:
            _, firsts, copy_of = np.unique(self.originals, return_index=True, return_inverse=True)
            distinct = np.sort(firsts)
            dealt_once = replace(self.take(distinct), originals=None).deal(hands)
            return dealt_once[np.searchsorted(distinct, firsts)][copy_of]
        outcomes = self._outcomes
        strata = filter(len, split_by(3 * self.groups + outcomes, 3 * self.group_count))
        dealt = np.concatenate(sorted(strata, key=lambda r: (outcomes[r[0]] == _NO_LABEL, r[0])))
        fold_of = np.empty(len(self), dtype=np.int8)
        fold_of[dealt] = np.arange(len(self)) % hands
        return fold_of

    @property
    def _outcomes(self) -> Ints:
        return np.where(True if self.labelled is None else self.labelled, self.labels, _NO_LABEL)


def hash_rows(columns: Sequence[Column]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for first in range(0, len(hashes), BLOCK_ROWS):
        own = hashes[first : first + BLOCK_ROWS]
        for column in columns:
            # Adding 0.0 makes floats of codes, and one number of 0.0 and -0.0.
            numbers = column[first : first + BLOCK_ROWS] + 0.0
            if not np.isfinite(numbers).all():
                numbers = np.nan_to_num(numbers, nan=np.pi)
            own[:] = _mix(own ^ numbers.view(np.uint64))
    return hashes


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The SplitMix64 step. Unlike a library's hash, it is the same in every release."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
