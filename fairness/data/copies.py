"""Finds rows that were copied, as by oversampling or by joining overlapping exports."""

from dataclasses import replace

import numpy as np

from fairness.core.arrays import rising
from fairness.data.sample import Sample, hash_rows

MIN_SETS, MIN_SHARE = 10, 0.05
# Applicants who are merely alike differ in outcome more often than this share of two random ones.
DISAGREEMENT = 0.1
# Copies are at least this many times as common as twins would be among unrelated columns.
EXCESS = 4


def mark_copies(sample: Sample) -> Sample:
    """Set `originals` if equal rows are too many, and agree too well, to be different people."""
    columns = [*sample.matrix.columns, sample.groups]
    contents = hash_rows(columns)
    known = contents if sample.labelled is None else contents[sample.labelled]
    ordered = rising(known)
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < MIN_SETS:
        return sample
    _, sets, sizes = np.unique(known, return_inverse=True, return_counts=True)
    repeated, labels = sizes > 1, sample.known_labels
    if repeated.sum() < MIN_SETS or (share := repeated[sets].mean()) < MIN_SHARE:
        return sample
    mixed = np.bincount(sets, labels) % sizes > 0
    if mixed[repeated].mean() >= DISAGREEMENT * 2 * labels.var():
        return sample
    likelihood = np.ones(len(sample))
    for column in columns:
        _, values, counts = np.unique(column, return_inverse=True, return_counts=True)
        likelihood *= counts[values] / len(sample)
    if share < EXCESS * np.mean(1 - (1 - likelihood) ** (len(known) - 1)):
        return sample
    return replace(sample, originals=np.unique(contents, return_inverse=True)[1])
