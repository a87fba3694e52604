"""What every method offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from fairness.core.convergence import watch_solvers
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.learners.training import Trainer
from fairness.rules import Goal
from fairness.rules.rule import Rule

if TYPE_CHECKING:
    from fairness.methods.options import Options


class Method(ABC):
    """A way from training rows to a rule."""

    name: ClassVar[str]
    # The learners that it takes, the default first. None means all, and any learner object.
    learners: ClassVar[tuple[str, ...] | None] = None
    reads_group: ClassVar[bool] = True
    two_groups_only: ClassVar[bool] = False
    recalibrates: ClassVar[bool] = False

    @abstractmethod
    def defaults(self, given: Mapping[str, Any], learner: Learner) -> dict[str, Any]:
        """Return every option that applies, with its default; None if it may be absent.

        `given` holds the user's checked values. Raises InputError if they conflict.
        """

    @abstractmethod
    def find_rule(self, trainer: Trainer, options: "Options") -> Rule: ...

    def fit(self, trainer: Trainer, options: "Options") -> Rule:
        """The rule, with word of any solver behind it that stopped short."""
        with watch_solvers() as unconverged:
            rule = self.find_rule(trainer, options)
        return replace(rule, unconverged=frozenset(unconverged))

    def recalibrate(self, rule: Rule, sample: Sample, goal: Goal) -> Rule:
        """Keep what `rule` learned, and meet `goal` on new rows. Needed if it `recalibrates`."""
        raise NotImplementedError

    def promises_parity(self, options: "Options") -> bool:
        """Whether the rule's actual decisions are meant to meet `options.goal`."""
        return options.independence == "actual"


def parity_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of every method that searches for the best rule within a tolerance."""
    return {
        "selection_rate": None,
        "objective": "accuracy",
        "tolerance": None if "min_impact_ratio" in given else 0.0,
        "min_impact_ratio": None,
    }
