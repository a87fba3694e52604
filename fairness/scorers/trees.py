"""Boosted trees, kept as LightGBM's model text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from fairness.core.arrays import Floats, Ints, Plain
from fairness.data.encoding import EMPTY_CODE, FIRST_CODE, Column, Feature, Matrix, span_around
from fairness.scorers.base import Scorer

if TYPE_CHECKING:
    from lightgbm import Booster

# Starting threads costs more than they save on fewer rows.
MIN_ROWS_FOR_THREADS = 256
# The bit of a split's `decision_type` that says that training had missing numbers there.
_SAW_MISSING = 8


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


def _filled_row(features: tuple[Feature, ...], row: list[float]) -> list[float]:
    pairs = zip(features, row, strict=True)
    return [v if f.stand_in is None or not f.is_empty(v) else f.stand_in for f, v in pairs]


def _entries(text: str, key: str) -> list[list[str]]:
    """The values on each line of a model's text that has this key."""
    return [line.split() for line in re.findall(f"^{key}=(.*)$", text, re.MULTILINE)]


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
        rows = [_filled_row(features, row) for row in rows]
        table = np.array([[*row, group] for row, group in zip(rows, groups, strict=True)], float)
        return list(self._predict(_with_ranks(table, features)).tolist())

    def explain(self, matrix: Matrix, groups: Ints) -> tuple[Floats, Floats]:
        if not len(groups):
            return np.empty(0), np.empty((0, len(matrix.features)))
        # SHAP values: one per feature, then the group's, then the mean score.
        values = self._predict(as_table(matrix, groups), contributions=True)
        return values[:, -2] + values[:, -1], values[:, :-2]

    def average_base(self, group_shares: Floats) -> float:
        any_row = np.zeros((1, self.boosters[0].num_feature()))
        return float(self._predict(any_row, contributions=True)[0, -1])

    def recall(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        text = "\n".join(booster.model_to_string() for booster in self.boosters)
        splits = zip(_entries(text, "split_feature"), _entries(text, "decision_type"), strict=True)
        kinds = {(int(i), int(kind)) for tree in splits for i, kind in zip(*tree, strict=True)}
        recalled = []
        for i, feature in enumerate(features):
            # Per booster: `[least:most]`, or the codes as `-1:2:3`, or `none` if it is of no use.
            infos = [each[i] for each in _entries(text, "feature_infos") if each[i] != "none"]
            seen = [float(value) for info in infos for value in info.strip("[]").split(":")]
            if not seen:
                recalled.append(feature)
            elif feature.is_number:
                never_empty = {kind & _SAW_MISSING for j, kind in kinds if j == i} == {0}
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
