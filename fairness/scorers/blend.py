"""The score of a group-blind rule: a probability, corrected by those of being in each group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit

from fairness import scorers
from fairness.core.arrays import Floats, Ints, Plain
from fairness.data.encoding import Feature, Matrix
from fairness.scorers.base import Scorer


@dataclass(frozen=True)
class Blend(Scorer):
    """`e(x) - sum(weights * (q(x) - shares))`, from scorers of the log-odds of e and of each q."""

    kind: ClassVar[str] = "blend"
    outcome: Scorer
    memberships: tuple[Scorer, ...]
    # The groups that are balanced. The first has no membership scorer: it is whoever is left.
    balanced: Ints
    weights: Floats  # per membership scorer
    shares: Floats  # per membership scorer

    @property
    def _parts(self) -> tuple[Scorer, ...]:
        return (self.outcome, *self.memberships)

    def part_scores(self, matrix: Matrix, groups: Ints) -> list[Floats]:
        return [part.scores(matrix, groups) for part in self._parts]

    def combine(self, part_scores: Sequence[Floats]) -> Floats:
        scores: Floats = expit(part_scores[0])
        for log_odds, weight, share in zip(part_scores[1:], self.weights, self.shares, strict=True):
            scores -= weight * (expit(log_odds) - share)
        return scores

    def scores(self, matrix: Matrix, groups: Ints) -> Floats:
        return self.combine(self.part_scores(matrix, groups))

    def score_rows(
        self, features: tuple[Feature, ...], rows: list[list[float]], groups: list[int]
    ) -> list[float]:
        parts = [np.array(part.score_rows(features, rows, groups)) for part in self._parts]
        return list(self.combine(parts).tolist())

    def log_odds_of_rows(
        self,
        features: tuple[Feature, ...],
        rows: list[list[float]],
        groups: list[int],
        scores: list[float],
    ) -> list[float]:
        return self.outcome.score_rows(features, rows, groups)

    def log_odds(self, matrix: Matrix, groups: Ints, scores: Floats) -> Floats:
        return self.outcome.scores(matrix, groups)

    def explain(self, matrix: Matrix, groups: Ints) -> tuple[Floats, Floats]:
        parts = [part.explain(matrix, groups) for part in self._parts]
        total = np.zeros_like(parts[0][1])
        for (bases, contributions), weight in zip(parts, [1, *-self.weights], strict=True):
            slopes = _chord_slopes(bases, contributions.sum(axis=1))
            total += weight * slopes[:, None] * contributions
        return self.combine([bases for bases, _ in parts]), total

    def average_base(self, group_shares: Floats) -> float:
        bases = [np.array([part.average_base(group_shares)]) for part in self._parts]
        return self.combine(bases).item()

    def recall(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        for part in self._parts:
            features = part.recall(features)
        return features

    def to_plain(self) -> Plain:
        parts = [scorers.to_plain(part) for part in self._parts]
        arrays = {"balanced": self.balanced, "weights": self.weights, "shares": self.shares}
        return {"parts": parts, **arrays}

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        outcome, *memberships = map(scorers.from_plain, plain["parts"])
        return cls(outcome, (*memberships,), plain["balanced"], plain["weights"], plain["shares"])


def _chord_slopes(starts: Floats, changes: Floats) -> Floats:
    """The change in probability per unit of log-odds, over each change."""
    tiny = np.abs(changes) < 1e-6
    chords = (expit(starts + changes) - expit(starts)) / np.where(tiny, 1, changes)
    return np.asarray(np.where(tiny, expit(starts) * expit(-starts), chords))
