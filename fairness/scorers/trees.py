"""Boosted trees, kept as LightGBM's model text."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from fairness.core.arrays import Floats, Ints, Plain
from fairness.data.encoding import EMPTY_CODE, FIRST_CODE, Column, Feature, Matrix, span_around
from fairness.scorers.base import Scorer
from fairness.scorers.single_row import SingleRowPredictor
from fairness.scorers.tree_shap import SAW_MISSING, TreeShap, entries

if TYPE_CHECKING:
    from lightgbm import Booster

# Starting threads costs more than they save on fewer rows.
MIN_ROWS_FOR_THREADS = 256
# Above this, explaining from arrays would take too much memory.
_MOST_LEAVES_IN_ARRAYS = 200_000


def as_table(matrix: Matrix, groups: Ints) -> Floats:
    """The rows as LightGBM reads them. The group is the last column."""
    columns = map(_filled, matrix.features, matrix.columns)
    table = np.column_stack([*columns, groups]).astype(float, copy=False)
    return _with_ranks(table, matrix.features)


def _with_ranks(table: Floats, features: tuple[Feature, ...]) -> Floats:
    """An ordered category is read as a number, which is missing if the value has no place."""
    for i, feature in enumerate(features):
        if feature.is_ordered:
            table[table[:, i] < FIRST_CODE, i] = np.nan
    return table


def _filled(feature: Feature, values: Column) -> Column:
    """LightGBM itself would read a missing number that training never had as 0."""
    if feature.stand_in is None:
        return values
    empty = feature.is_empty(values)
    return np.where(empty, feature.stand_in, values) if empty.any() else values


def _packed_row(features: tuple[Feature, ...], row: list[float], group: int) -> bytes:
    """As `as_table` does."""
    cells = array("d", [*row, group])
    for i, feature in enumerate(features):
        if feature.stand_in is not None and feature.is_empty(row[i]):
            cells[i] = feature.stand_in
        if feature.is_ordered and cells[i] < FIRST_CODE:
            cells[i] = math.nan
    return cells.tobytes()


@dataclass(frozen=True)
class Trees(Scorer):
    """The mean of the raw scores of one or more boosters."""

    kind: ClassVar[str] = "trees"
    boosters: tuple["Booster", ...]
    training_scores: Floats | None = None

    def scores(self, matrix: Matrix, groups: Ints) -> Floats:
        return self._predict(as_table(matrix, groups)) if len(groups) else np.empty(0)

    def score_rows(
        self, features: tuple[Feature, ...], rows: list[list[float]], groups: list[int]
    ) -> list[float]:
        scores = []
        for row, group in zip(rows, groups, strict=True):
            # The builtin `sum` compensates for rounding, which would change the last bit.
            packed, total = _packed_row(features, row, group), 0.0
            for predictor in self._predictors:
                total += predictor.raw_score(packed)
            scores.append(total / len(self.boosters))
        return scores

    def log_odds_of_rows(
        self,
        features: tuple[Feature, ...],
        rows: list[list[float]],
        groups: list[int],
        scores: list[float],
    ) -> list[float]:
        return scores

    def explain(self, matrix: Matrix, groups: Ints) -> tuple[Floats, Floats]:
        if not len(groups):
            return np.empty(0), np.empty((0, len(matrix.features)))
        # SHAP values: one per feature, then the group's.
        table = as_table(matrix, groups)
        if self._shap is None:
            values = self._predict(table, contributions=True)[:, :-1]
        else:
            values = self._shap.values(table) / len(self.boosters)
        return values[:, -1] + self._mean_score, values[:, :-1]

    def average_base(self, group_shares: Floats) -> float:
        return self._mean_score

    @cached_property
    def _mean_score(self) -> float:
        any_row = np.zeros((1, self.boosters[0].num_feature()))
        return float(self._predict(any_row, contributions=True)[0, -1])

    @cached_property
    def _predictors(self) -> list[SingleRowPredictor]:
        return list(map(SingleRowPredictor, self.boosters))

    @cached_property
    def _shap(self) -> TreeShap | None:
        texts = [booster.model_to_string() for booster in self.boosters]
        leaves = sum(int(count) for text in texts for [count] in entries(text, "num_leaves"))
        width = self.boosters[0].num_feature()
        return TreeShap(texts, width) if leaves <= _MOST_LEAVES_IN_ARRAYS else None

    def __getstate__(self) -> dict[str, object]:
        """Without what was prepared, which holds pointers."""
        return {"boosters": self.boosters, "training_scores": self.training_scores}

    def recall(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        text = "\n".join(booster.model_to_string() for booster in self.boosters)
        splits = zip(entries(text, "split_feature"), entries(text, "decision_type"), strict=True)
        kinds = {(int(i), int(kind)) for tree in splits for i, kind in zip(*tree, strict=True)}
        recalled = []
        for i, feature in enumerate(features):
            # Per booster: `[least:most]`, or the codes as `-1:2:3`, or `none` if it is of no use.
            infos = [each[i] for each in entries(text, "feature_infos") if each[i] != "none"]
            seen = [float(value) for info in infos for value in info.strip("[]").split(":")]
            if not seen:
                recalled.append(feature)
            elif feature.is_number:
                never_empty = {kind & SAW_MISSING for j, kind in kinds if j == i} == {0}
                spans = (span_around(min(seen), max(seen), feature.size),)
                never_empty |= feature.never_empty
                recalled.append(replace(feature, never_empty=never_empty, spans=spans))
            else:
                recalled.append(replace(feature, never_empty=EMPTY_CODE not in seen))
        return tuple(recalled)

    def _predict(self, table: Floats, *, contributions: bool = False) -> Floats:
        threads = 0 if len(table) >= MIN_ROWS_FOR_THREADS else 1
        total = sum(
            np.asarray(
                each.predict(table, raw_score=True, pred_contrib=contributions, num_threads=threads)
            )
            for each in self.boosters
        )
        return np.asarray(total / len(self.boosters))

    @classmethod
    def mean(cls, scorers: Sequence[Self]) -> Self:
        return cls(tuple(booster for scorer in scorers for booster in scorer.boosters))

    def to_plain(self) -> Plain:
        return {"models": [booster.model_to_string() for booster in self.boosters]}

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        from lightgbm import Booster
        from lightgbm.basic import LightGBMError

        try:
            return cls(tuple(Booster(model_str=text) for text in plain["models"]))
        except LightGBMError as error:
            raise ValueError(f"LightGBM cannot read the trees: {error}") from error
