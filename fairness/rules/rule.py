"""The one shape that every method ends in: a scorer, and a bias per group."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairness.core.arrays import Bools, Floats, Ints
from fairness.data.encoding import Matrix
from fairness.data.sample import Sample
from fairness.scorers.base import Scorer


def lottery_draw(seed: int, applicant_id: str) -> float:
    """An applicant's number from 0 to 1, the same in every call and every release."""
    text = f"{seed}:{applicant_id}".encode(errors="surrogatepass")
    return (int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 11) / 2**53


@dataclass(frozen=True)
class Cuts:
    """Each group's bias. All arrays have shape (groups,).

    Where a lottery splits the tied scores just under the cut, `tie_shares` of them win it, and
    get the bias in `tie_biases`.
    """

    biases: Floats
    tie_biases: Floats
    tie_shares: Floats

    @classmethod
    def at(cls, biases: Floats) -> Self:
        """Cuts with no lottery."""
        return cls(biases, biases, np.zeros(len(biases)))

    def applied(self, scores: Floats, groups: Ints, draws: Floats | None) -> Floats:
        """The bias that each row gets."""
        biases = self.biases[groups]
        if draws is None:
            return biases
        tie_biases = self.tie_biases[groups]
        tied = (scores + biases < 0) & (scores + tie_biases >= 0)
        return np.where(tied & (draws < self.tie_shares[groups]), tie_biases, biases)

    def chances(self, scores: Floats, groups: Ints) -> Floats:
        """Each row's chance of a favorable decision, before any lottery is drawn."""
        tied = np.where(scores + self.tie_biases[groups] >= 0, self.tie_shares[groups], 0.0)
        return np.where(scores + self.biases[groups] >= 0, 1.0, tied)


@dataclass(frozen=True)
class Rule:
    """Favorable when `score + bias >= 0`. A rule with one bias does not read the group."""

    scorer: Scorer
    cuts: Cuts
    # The score of each training row that the cuts were chosen on, if not the scorer's own.
    # The card reads these; a stored model does not keep them.
    calibration_scores: Floats | None = None
    # Likewise the scorer's own scores of those rows, where fitting has computed them.
    served_scores: Floats | None = None
    # And the searches behind it that stopped short of their solution.
    unconverged: frozenset[str] = frozenset()

    @property
    def reads_group(self) -> bool:
        return len(self.cuts.biases) > 1

    def visible(self, groups: Ints) -> Ints:
        """The groups as the scorer and the cuts may see them."""
        return groups if self.reads_group else np.zeros_like(groups)

    def scores(self, matrix: Matrix, groups: Ints) -> Floats:
        return self.scorer.scores(matrix, self.visible(groups))

    def scores_of_fitted(self, sample: Sample) -> Floats:
        """The scores of the very sample that this rule was fitted to."""
        known = self.served_scores
        return self.scores(sample.matrix, sample.groups) if known is None else known

    def favorable(self, scores: Floats, groups: Ints, draws: Floats | None = None) -> Bools:
        return scores + self.cuts.applied(scores, self.visible(groups), draws) >= 0

    def decide(self, sample: Sample) -> Bools:
        scores = self.scores(sample.matrix, sample.groups)
        return self.favorable(scores, sample.groups, sample.draws)
