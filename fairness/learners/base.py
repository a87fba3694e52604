"""What every learner offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

from fairness.core.settings import Registered
from fairness.data.sample import Sample
from fairness.learners.gap_loss import GapLoss
from fairness.scorers.base import Scorer


class Learner(ABC):
    """Fits scorers."""

    name: ClassVar[str]
    # Whether scores, with their natural biases, are log-odds.
    has_probability: ClassVar[bool] = True
    # False if the scores exist already: they then have no natural cut, and cannot be overfitted.
    learns: ClassVar[bool] = True
    # Whether its scores keep to each feature's `direction`.
    takes_directions: ClassVar[bool] = False
    # False if rows without an outcome teach it something too.
    needs_outcomes: ClassVar[bool] = True

    @abstractmethod
    def fit(self, sample: Sample, *, seed: int) -> Scorer:
        """Fit a score for each of the sample's groups, even one with no rows or one label."""

    def for_folds(self, *, seed: int) -> Callable[[Sample], Scorer]:
        """`fit`, for samples that share most of their rows. A learner may save time by that."""
        return partial(self.fit, seed=seed)

    def folds_at_once(self, rows: int) -> int:
        """How many folds of a sample of this size are best fitted side by side."""
        return 1

    def fit_penalized(self, sample: Sample, loss: GapLoss, *, seed: int) -> Scorer:
        """Fit one score for everyone, to `loss`. The learners of `gap_penalty` offer this."""
        raise NotImplementedError

    @property
    def monotone_signs(self) -> Mapping[str, int]:
        """The directions that the learner's own options give to features."""
        return {}

    def check_columns(self, is_number: Mapping[str, bool]) -> None:  # noqa: B027
        """Refuse features that do not suit this learner's options."""


class NamedLearner(Registered, Learner):
    """A learner that a request can name. Its fields are its `learner_options`."""

    # Named again for mypy, which would take a subclass's value for a field.
    has_probability: ClassVar[bool]
    learns: ClassVar[bool]
    takes_directions: ClassVar[bool]
