"""What every fitted scorer offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from fairness.core.arrays import Floats, Ints, Plain
from fairness.core.errors import InputError
from fairness.data.encoding import Feature, Matrix


class Scorer(ABC):
    """The score `f_s(x)`: higher is more favorable, and a row's bits never depend on the others.

    A scorer that was fitted to one group is given the group 0 for every row.
    """

    kind: ClassVar[str]
    # What `scores` gives the rows just fitted to, if the learner knew it already. Only a scorer
    # whose `mean` adds up its members' scores in order may offer it.
    training_scores: Floats | None = None

    @property
    def is_partial(self) -> bool:
        """Whether it scores some rows as NaN. Readers refuse those, with its `refusal`."""
        return False

    def refusal(self, features: tuple[Feature, ...], row: Sequence[float]) -> InputError:
        raise NotImplementedError

    @property
    def no_reasons(self) -> str | None:
        """Why it cannot `explain`, if it cannot."""
        return None

    def check_explains(self) -> None:
        if self.no_reasons:
            raise InputError("no_reasons", self.no_reasons, "explain")

    def outputs(self, scores: Sequence[float] | Floats) -> Floats | None:
        """An imported model's own numbers for these scores."""
        return None

    @abstractmethod
    def scores(self, matrix: Matrix, groups: Ints) -> Floats:
        """Return shape (n,)."""

    @classmethod
    def mean(cls, scorers: Sequence[Self]) -> Self:
        """The scorer of the mean of the scores of `scorers`. Whatever a learner fits needs it."""
        raise NotImplementedError

    def score_rows(
        self, features: tuple[Feature, ...], rows: list[list[float]], groups: list[int]
    ) -> list[float]:
        """Score rows of encoded values, to the same bits as `scores`."""
        scores = self.scores(Matrix.from_rows(features, rows), np.array(groups, dtype=np.int32))
        return list(scores.tolist())

    def natural_biases(self, group_count: int) -> Floats:
        """The biases that give the learner's own decisions, such as naive Bayes's log priors."""
        return np.zeros(group_count)

    def log_odds(self, matrix: Matrix, groups: Ints, scores: Floats) -> Floats | None:
        """The learner's own log-odds for rows with these `scores`, or None if it has none."""
        return scores

    def log_odds_of_rows(
        self,
        features: tuple[Feature, ...],
        rows: list[list[float]],
        groups: list[int],
        scores: list[float],
    ) -> Sequence[float] | Floats | None:
        """`log_odds` for rows of encoded values."""
        matrix = Matrix.from_rows(features, rows)
        return self.log_odds(matrix, np.array(groups, dtype=np.int32), np.array(scores))

    @abstractmethod
    def explain(self, matrix: Matrix, groups: Ints) -> tuple[Floats, Floats]:
        """Return base values (n,) and contributions (n, features), which add up to the scores.

        Contributions are measured against the average training row. Whatever the group itself
        adds belongs to the base value.
        """

    @abstractmethod
    def average_base(self, group_shares: Floats) -> float:
        """The mean base value, where the groups have these shares of the rows."""

    def recall(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        """`features` with what this scorer shows of training, for a file that did not keep it."""
        return features

    @abstractmethod
    def to_plain(self) -> Plain: ...

    @classmethod
    @abstractmethod
    def from_plain(cls, plain: Plain) -> Self: ...
