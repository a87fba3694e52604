"""How well scores rank and predict outcomes, in sums that folds can add up."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from fairness.card.results import Band, Ranking
from fairness.card.tally import share
from fairness.core.arrays import Bools, Floats
from fairness.data.sample import Sample
from fairness.rules.rule import Rule

BANDS = 5
EVERYONE = -1


@dataclass(frozen=True)
class RankingSums:
    """A row for each group, and a last one for everyone. Only rows with an outcome count.

    Pairs are formed within a fold, since two folds' scores come from different scorers.
    """

    counts: Floats  # rows, favorable ones, pairs of unlike outcomes, and pairs ranked rightly
    bands: Floats  # per band of probability: rows, their probabilities, and favorable ones

    @classmethod
    def of(cls, rule: Rule, sample: Sample, scores: Floats) -> Self:
        visible = rule.visible(sample.groups)
        margins = scores + rule.cuts.biases[visible]
        log_odds = rule.scorer.log_odds(sample.matrix, visible, scores) if len(sample) else None
        known = np.ones(len(sample), dtype=bool) if sample.labelled is None else sample.labelled
        parts = [*(rows[known[rows]] for rows in sample.group_rows), np.flatnonzero(known)]
        bands = np.zeros((len(parts), 3, BANDS))
        if log_odds is not None:
            bands[:] = [_bands(expit(log_odds[rows]), sample.labels[rows]) for rows in parts]
        # A bias changes no order within a group, but adding it could round two scores into one.
        ranked = [*[scores] * sample.group_count, margins]
        each = zip(ranked, parts, strict=True)
        return cls(np.array([_counts(by[rows], sample.labels[rows]) for by, rows in each]), bands)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts, self.bands + other.bands)

    def ranking(self, group: int) -> Ranking:
        rows, favorable, pairs, right = self.counts[group]
        sizes, predicted, observed = self.bands[group]
        return Ranking(
            rows=int(rows),
            auc=share(right, pairs),
            observed=share(favorable, rows),
            predicted=share(predicted.sum(), sizes.sum()),
            bands=[
                Band(
                    i / BANDS, (i + 1) / BANDS, int(n), predicted.item(i) / n, observed.item(i) / n
                )
                for i, n in enumerate(sizes.tolist())
                if n
            ],
        )


def _counts(scores: Floats, labels: Bools) -> list[float]:
    good, bad = scores[labels], np.sort(scores[~labels])
    # A tie counts as half.
    right = (np.searchsorted(bad, good, "left") + np.searchsorted(bad, good, "right")).sum() / 2
    return [len(scores), len(good), len(good) * len(bad), float(right)]


def _bands(chances: Floats, labels: Bools) -> Floats:
    band = np.minimum(chances * BANDS, BANDS - 1).astype(int)
    summed = np.ones(len(band)), chances, labels
    return np.array([np.bincount(band, each, BANDS) for each in summed], dtype=float)
