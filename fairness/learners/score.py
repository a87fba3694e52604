"""An existing model's output, taken as it is."""

from collections.abc import Mapping

import numpy as np

from fairness.core.errors import InputError, quote
from fairness.data.encoding import LARGEST_NUMBER
from fairness.data.sample import Sample
from fairness.learners.base import NamedLearner
from fairness.scorers.additive import Additive, Line


class GivenScore(NamedLearner):
    """The score is the only feature. If lower values are the favorable ones, it is negated."""

    name = "score"
    label = "An existing score"
    note = "your own model's output"
    has_probability = False
    learns = False

    def fit(self, sample: Sample, *, seed: int) -> Additive:
        nothing = np.zeros(sample.group_count)
        line = Line(nothing + direction(sample), nothing, 0.0, -LARGEST_NUMBER, LARGEST_NUMBER)
        return Additive.of(nothing, [line], sample.matrix, priors=None)

    def check_columns(self, is_number: Mapping[str, bool]) -> None:
        for column, numeric in is_number.items():
            if not numeric:
                detail = f"`score_column` must hold numbers, and {quote(column)} does not."
                raise InputError("score_not_numeric", detail, "score_column")


def direction(sample: Sample) -> float:
    """As declared. Else -1 if favorable rows rank lower in their groups, as with a risk score."""
    if declared := sample.matrix.features[0].direction:
        return declared
    agreement = 0.0
    for rows in sample.group_rows:
        scores, labels = sample.matrix.columns[0][rows], sample.labels[rows]
        favorable, others = np.sort(scores[labels]), np.sort(scores[~labels])
        below = np.searchsorted(others, favorable, "left").sum()
        above = (len(others) - np.searchsorted(others, favorable, "right")).sum()
        agreement += (below - above) / max(len(rows), 1)
    return -1.0 if agreement < 0 else 1.0
