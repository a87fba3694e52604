"""How much each feature alone says about the outcome, or about the group."""

import numpy as np

from fairness.core.arrays import Ints
from fairness.data.encoding import Column, Feature, Matrix
from fairness.data.sample import Sample
from fairness.scorers.additive import bins

# Enough rows to rank the features by.
ROWS = 50_000


def strengths(sample: Sample) -> tuple[dict[str, float], dict[str, float]]:
    """Each feature's strength for the label and for the group, strongest first, from 0 to 1."""
    known, head = sample.with_outcomes().take(slice(ROWS)), sample.take(slice(ROWS))
    for_label = _ranked(known.matrix, known.labels.astype(np.int32)) if len(known) else {}
    return for_label, _ranked(head.matrix, head.groups)


def _ranked(matrix: Matrix, classes: Ints) -> dict[str, float]:
    values = {
        feature.name: _strength(_cells(feature, column), classes)
        for feature, column in zip(matrix.features, matrix.columns, strict=True)
    }
    return dict(sorted(values.items(), key=lambda item: -item[1]))


def _cells(feature: Feature, column: Column) -> Ints:
    if not feature.is_number:
        return column
    present = np.sort(column[~np.isnan(column)])
    edges = np.unique(present[:: max(int(len(present) ** 0.5), 1)])
    return bins(column, edges)


def _strength(cells: Ints, classes: Ints) -> float:
    """Goodman and Kruskal's tau: the share of the error in guessing a class that the cell removes.

    Each row is guessed from the others in its cell, so a column of unique values scores 0.
    """
    width = int(classes.max()) + 1
    pairs = cells.astype(np.int64) * width + classes
    counts = np.bincount(pairs, minlength=(int(cells.max()) + 1) * width).reshape(-1, width)
    prior = counts.sum(axis=0) / len(cells)
    if prior.max() == 1:
        return 0.0
    # With one row of prior knowledge added and the row itself taken out, a cell keeps its size.
    sizes = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    known = counts + prior
    squares = ((known**2).sum(axis=1, keepdims=True) - 2 * known + 1) / sizes**2
    errors = counts * (squares - 2 * (known - 1) / sizes + 1)
    return float(np.clip(1 - errors.sum() / len(cells) / (1 - prior @ prior), 0, 1))
