"""Scores that are a sum of one term per feature: linear models and naive Bayes."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from fairness.core.arrays import BLOCK_ROWS, Floats, Ints, Plain
from fairness.data.encoding import Column, Feature, Matrix, present_numbers
from fairness.scorers.base import Scorer

Reader = Callable[[Any], float]


@dataclass(frozen=True)
class Line:
    """A number's term: `slope * (x - center)`, with x held within its bounds."""

    kind: ClassVar[str] = "line"
    slopes: Floats  # (groups,)
    missing: Floats  # (groups,), the term where x is missing
    center: float
    low: float
    high: float

    def values(self, column: Column, groups: Ints) -> Floats:
        values: Floats = self.slopes[groups] * (np.clip(column, self.low, self.high) - self.center)
        empty = np.flatnonzero(np.isnan(column))
        values[empty] = self.missing[groups[empty]]
        return values

    def reader(self, group: int) -> Reader:
        slope, missing = float(self.slopes[group]), float(self.missing[group])
        center, low, high = self.center, self.low, self.high
        return lambda x: missing if math.isnan(x) else slope * (min(max(x, low), high) - center)

    def averages(self, column: Column) -> Floats:
        present = np.clip(present_numbers(column), self.low, self.high)
        present -= self.center
        total = self.slopes * present.sum() + self.missing * (len(column) - len(present))
        return np.asarray(total / len(column))

    def with_missing(self, terms: Floats) -> Self:
        return replace(self, missing=terms)

    def learned_missing(self, averages: Floats) -> bool:
        """A weight that no row moved leaves a missing number at the center."""
        return not (self.slopes.any() and np.allclose(self.missing, averages, rtol=0, atol=1e-10))

    @classmethod
    def mean(cls, terms: Sequence[Self]) -> tuple[Self, Floats]:
        """The mean term, and the constant per group that moving to one center leaves over."""
        first = terms[0]
        left_over = np.mean([t.slopes * (first.center - t.center) for t in terms], axis=0)
        slopes = np.mean([term.slopes for term in terms], axis=0)
        missing = np.mean([term.missing for term in terms], axis=0) - left_over
        return replace(first, slopes=slopes, missing=missing), left_over


@dataclass(frozen=True)
class Table:
    """A term that is looked up: by a category's code or, with `edges`, by a number's bin.

    Bin 0 is for a missing number, and bin i + 1 for one that is above exactly i of the edges.
    """

    kind: ClassVar[str] = "table"
    table: Floats  # (groups, codes)
    edges: Floats | None = None

    def codes(self, column: Column) -> Ints:
        return (
            column.astype(np.int32, copy=False) if self.edges is None else bins(column, self.edges)
        )

    def values(self, column: Column, groups: Ints) -> Floats:
        return np.asarray(self.table[groups, self.codes(column)])

    def reader(self, group: int) -> Reader:
        row: list[float] = self.table[group].tolist()
        if self.edges is None:
            return row.__getitem__
        edges = self.edges.tolist()
        return lambda x: row[0 if math.isnan(x) else 1 + bisect_left(edges, x)]

    def averages(self, column: Column) -> Floats:
        counts = np.bincount(self.codes(column), minlength=self.table.shape[1])
        return np.asarray(self.table @ counts / len(column))

    def with_missing(self, terms: Floats) -> Self:
        return replace(self, table=np.column_stack([terms, self.table[:, 1:]]))

    def learned_missing(self, averages: Floats) -> bool:
        """A weight that no row moved is still 0."""
        return bool(self.table[:, 0].any() or not self.table.any())

    @classmethod
    def mean(cls, terms: Sequence[Self]) -> tuple[Self, Floats]:
        nothing = np.zeros(len(terms[0].table))
        all_edges = [term.edges for term in terms if term.edges is not None]
        if not all_edges:
            return cls(np.mean([term.table for term in terms], axis=0)), nothing
        edges = np.unique(np.concatenate(all_edges))
        one_per_bin = np.array([np.nan, *edges, np.inf])
        tables = [term.table[:, term.codes(one_per_bin)] for term in terms]
        return cls(np.mean(tables, axis=0), edges), nothing


Term = Line | Table
TERMS: dict[str, type[Term]] = {"line": Line, "table": Table}


def bins(numbers: Column, edges: Floats) -> Ints:
    """The bin of each number, as `Table` counts them."""
    return np.where(np.isnan(numbers), 0, 1 + np.searchsorted(edges, numbers))


@dataclass(frozen=True)
class Additive(Scorer):
    """An intercept plus one term per feature, added in a fixed order."""

    kind: ClassVar[str] = "additive"
    intercepts: Floats  # (groups,)
    terms: tuple[Term, ...]
    averages: Floats  # (groups, features): each term's mean over all training rows
    priors: Floats | None  # (groups,): the log-odds less the score; None without a probability
    _readers: dict[int, list[Reader]] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(
        cls, intercepts: Floats, terms: Sequence[Term], training: Matrix, *, priors: Floats | None
    ) -> Self:
        pairs = zip(terms, training.columns, strict=True)
        averages = np.column_stack([term.averages(column) for term, column in pairs])
        terms = [
            term if feature.stand_in is None else term.with_missing(average.copy())
            for term, feature, average in zip(terms, training.features, averages.T, strict=True)
        ]
        return cls(intercepts, tuple(terms), averages, priors)

    def scores(self, matrix: Matrix, groups: Ints) -> Floats:
        scores = self.intercepts[groups]
        for first in range(0, len(groups), BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            own = groups[block].astype(np.intp)
            for term, column in zip(self.terms, matrix.columns, strict=True):
                scores[block] += term.values(column[block], own)
        return scores

    def score_rows(
        self, features: tuple[Feature, ...], rows: list[list[float]], groups: list[int]
    ) -> list[float]:
        scores = []
        for row, group in zip(rows, groups, strict=True):
            if group not in self._readers:
                self._readers[group] = [term.reader(group) for term in self.terms]
            # The builtin `sum` compensates for rounding, which would change the last bit.
            score = self.intercepts.item(group)
            for read, value in zip(self._readers[group], row, strict=True):
                score += read(value)
            scores.append(score)
        return scores

    def natural_biases(self, group_count: int) -> Floats:
        return np.zeros(group_count) if self.priors is None else self.priors

    def log_odds(self, matrix: Matrix, groups: Ints, scores: Floats) -> Floats | None:
        return None if self.priors is None else scores + self.priors[groups]

    def log_odds_of_rows(
        self,
        features: tuple[Feature, ...],
        rows: list[list[float]],
        groups: list[int],
        scores: list[float],
    ) -> list[float] | None:
        if self.priors is None:
            return None
        return [score + self.priors.item(g) for score, g in zip(scores, groups, strict=True)]

    def explain(self, matrix: Matrix, groups: Ints) -> tuple[Floats, Floats]:
        pairs = zip(self.terms, matrix.columns, strict=True)
        values = np.column_stack([term.values(column, groups) for term, column in pairs])
        return self._bases()[groups], values - self.averages[groups]

    def average_base(self, group_shares: Floats) -> float:
        return float(self._bases() @ group_shares)

    def recall(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        return tuple(
            feature if term.learned_missing(average) else replace(feature, never_empty=True)
            for feature, term, average in zip(features, self.terms, self.averages.T, strict=True)
        )

    def _bases(self) -> Floats:
        return np.asarray(self.intercepts + self.averages.sum(axis=1))

    @classmethod
    def mean(cls, scorers: Sequence[Self]) -> Self:
        per_feature = zip(*(scorer.terms for scorer in scorers), strict=True)
        terms, left_over = zip(*(type(alike[0]).mean(alike) for alike in per_feature), strict=True)
        priors = [scorer.priors for scorer in scorers if scorer.priors is not None]
        return cls(
            np.mean([scorer.intercepts for scorer in scorers], axis=0) + np.sum(left_over, axis=0),
            terms,
            np.mean([scorer.averages for scorer in scorers], axis=0) - np.column_stack(left_over),
            np.mean(priors, axis=0) if priors else None,
        )

    def to_plain(self) -> Plain:
        return {
            "intercepts": self.intercepts,
            "terms": [(term.kind, dict(vars(term))) for term in self.terms],
            "averages": self.averages,
            "priors": self.priors,
        }

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        terms = tuple(TERMS[kind](**fields) for kind, fields in plain["terms"])
        return cls(plain["intercepts"], terms, plain["averages"], plain["priors"])
