"""What every method offers, and the options that several share."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, model_validator

from fairness.core.attribute_use import AttributeUse
from fairness.core.errors import InputError
from fairness.core.settings import ColumnName, Registered, Whole, option
from fairness.data.directions import GivenDirections
from fairness.data.sample import Sample
from fairness.learners import LEARNERS
from fairness.learners.base import Learner
from fairness.learners.training import Trainer
from fairness.rules import Costs, Goal
from fairness.rules.rule import Rule

Share = Annotated[StrictFloat, Field(gt=0, lt=1)]
Ties = Literal["together", "lottery"]
INDEPENDENCE = option(
    "Independence of",
    "Only actual independence evens out the decisions themselves.",
    "actual",
    labels={"actual": "Actual decisions", "model_based": "The model's probabilities"},
)
AIM = option(
    "Aim",
    "What the rule should do best.",
    "accuracy",
    labels={
        "accuracy": "Accuracy",
        "balanced_accuracy": "Balanced accuracy",
        "likelihood": "Likelihood",
        "costs": "Lowest cost of errors",
    },
)


class Method(Registered):
    """A way from training rows to a rule. Its fields are its options."""

    # The learners that it takes, the default first.
    learners: ClassVar[tuple[str, ...]] = tuple(LEARNERS)
    attribute_use: ClassVar[AttributeUse] = "decision"
    two_groups_only: ClassVar[bool] = False
    recalibrates: ClassVar[bool] = False

    score_column: ColumnName | None = option(
        "Column of existing scores",
        "Your model's output. Nothing is learned; only the cuts are set.",
        column=True,
    )
    higher_is_favorable: StrictBool | None = option(
        "Favorable side",
        "Whether high scores are the good ones. By default, the outcomes decide.",
        labels={"true": "High scores", "false": "Low scores"},
    )
    directions: GivenDirections = option(
        "Directions",
        "What must never count against an applicant. Per column, the better end of a "
        "number, or its categories from worst to best.",
        column=True,
    )
    seed: Whole = option(
        "Random seed", "The same seed gives the same model.", 0, ge=0, le=2**31 - 1
    )

    @classmethod
    def takes(cls, learner: Learner | type[Learner]) -> bool:
        """A caller's own classifier suits a method that takes every learner."""
        return learner.name in cls.learners or set(cls.learners) >= set(LEARNERS)

    @classmethod
    def applicable(cls, learner: Learner | type[Learner], given: Mapping[str, Any]) -> list[str]:
        """The options that apply with this learner, beside those `given`."""
        needs = dict.fromkeys(("score_column", "higher_is_favorable"), learner.name == "score")
        needs["directions"] = learner.takes_directions
        return [name for name in cls.model_fields if needs.get(name, True)]

    @property
    def goal(self) -> Goal:
        names = {field.name for field in fields(Goal)}
        return Goal(**{name: value for name, value in self if name in names and value is not None})

    @property
    def promises_parity(self) -> bool:
        """Whether the rule's actual decisions are meant to meet `goal`."""
        return True

    def check_with(self, learner: Learner) -> None:
        """Refuse options that do not suit each other, or the learner."""

    @abstractmethod
    def find_rule(self, trainer: Trainer, learner: Learner) -> Rule: ...

    @classmethod
    def recalibrate(cls, rule: Rule, sample: Sample, goal: Goal) -> Rule:
        """Keep what `rule` learned, and meet `goal` on new rows. Needed if it `recalibrates`."""
        raise NotImplementedError


class Aimed(Method):
    """A method that chooses how many to approve."""

    selection_rate: Share | Literal["observed"] | None = option(
        "Share to approve",
        "A share, or the word observed for the file's own. By default, whatever suits the aim.",
    )
    objective: Literal["accuracy", "balanced_accuracy", "likelihood"] | Costs = AIM


class WithinTolerance(Aimed):
    """A method that searches for the best rule whose groups' rates are close enough."""

    tolerance: StrictFloat | None = option(
        "Gap allowed",
        "The most that two groups' rates may differ. 0.05 is five percentage points.",
        0.0,
        ge=0,
        le=1,
    )
    min_impact_ratio: StrictFloat | None = option(
        "Lowest impact ratio allowed",
        "One group's rate over another's, in place of a gap. Such as 0.9.",
        gt=0,
        le=1,
    )

    @model_validator(mode="before")
    @classmethod
    def _ratio_replaces_gap(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given if given.get("min_impact_ratio") is None else {"tolerance": None} | given

    @model_validator(mode="after")
    def _one_limit(self) -> Self:
        if self.tolerance is not None and self.min_impact_ratio is not None:
            detail = "Give `tolerance` or `min_impact_ratio`, not both."
            raise InputError("invalid_option", detail, "min_impact_ratio")
        return self
