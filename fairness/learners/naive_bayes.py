"""Categorical naive Bayes with Laplace smoothing, one model per group."""

import numpy as np

from fairness.core.arrays import Floats, Ints
from fairness.data.encoding import Column, Feature
from fairness.data.sample import Sample
from fairness.learners.base import NamedLearner
from fairness.scorers.additive import Additive, Table, bins

# A number is cut at this many quantiles.
BINS = 10
# Stands in for a count of 0, so that a group with one label has finite prior odds.
LEAST_COUNT = 0.5


class NaiveBayes(NamedLearner):
    """The score is the log-likelihood ratio, and its natural bias the log prior odds."""

    name = "naive_bayes"
    label = "Naive Bayes"

    def fit(self, sample: Sample, *, seed: int) -> Additive:
        cells = 2 * sample.groups.astype(np.int64) + sample.labels
        pairs = zip(sample.matrix.features, sample.matrix.columns, strict=True)
        terms = [_term(feature, column, cells, sample.group_count) for feature, column in pairs]
        priors = prior_log_odds(label_counts(sample))
        return Additive.of(np.zeros(sample.group_count), terms, sample.matrix, priors=priors)


def label_counts(sample: Sample) -> Floats:
    """Each group's unfavorable and favorable rows, of shape (groups, 2). None is 0."""
    favorable = sample.count(sample.labels)
    counts = np.column_stack([sample.count(sample.labelled) - favorable, favorable])
    return np.asarray(np.maximum(counts, LEAST_COUNT))


def prior_log_odds(counts: Floats) -> Floats:
    return np.asarray(np.log(counts[:, 1]) - np.log(counts[:, 0]))


def _term(feature: Feature, column: Column, cells: Ints, group_count: int) -> Table:
    edges = _quantile_edges(column) if feature.is_number else None
    codes, levels = (
        (column, feature.levels) if edges is None else (bins(column, edges), len(edges) + 2)
    )
    counts = np.bincount(cells * levels + codes, minlength=2 * group_count * levels)
    counts = counts.reshape(group_count, 2, levels)
    # A code that no training row has takes no share of the smoothing, and is no evidence.
    seen = counts.any(axis=(0, 1))
    log_shares = np.log(counts + 1) - np.log(counts.sum(axis=2, keepdims=True) + seen.sum())
    return Table(np.where(seen, log_shares[:, 1] - log_shares[:, 0], 0.0), edges)


def _quantile_edges(numbers: Column) -> Floats:
    """Edges between observed values. Each of a few values, or a common one, has a bin to itself."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    between = (values[:-1] + values[1:]) / 2
    if len(values) <= BINS:
        return np.asarray(between)
    bin_rows = counts.sum() / BINS
    at_quantiles = np.searchsorted(np.cumsum(counts), bin_rows * np.arange(1, BINS))
    gaps = np.union1d(at_quantiles, np.flatnonzero(counts >= bin_rows) - 1)
    return np.asarray(between[gaps[(gaps >= 0) & (gaps < len(between))]])
