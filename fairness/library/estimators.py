"""One estimator per method. Parameters are named as in a request, and None asks for the default.

As dataclasses, they get the constructor that scikit-learn asks for: one that only stores.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from fairness.core.values import Value
from fairness.learners import LEARNERS
from fairness.library.base import FairClassifier
from fairness.library.measures import Reference
from fairness.library.wrapped import Classifier
from fairness.methods import METHODS

# A column of X, by name or position.
Column = str | int
E = TypeVar("E", bound=FairClassifier)


@dataclass(kw_only=True, repr=False, eq=False)
class _Common(FairClassifier):
    """The parameters that say what the data means."""

    favorable: Value | None = None
    sensitive: Column | Sequence[Column] | None = None
    reference: Reference | None = None
    categorical: Column | Sequence[Column] | None = None
    missing: Value | Sequence[Value] | Mapping[Column, Any] | None = None
    seed: int = 0

    if TYPE_CHECKING:

        def __init__(self, learner: Any = ..., **parameters: Any) -> None: ...


def _of_method(name: str) -> Callable[[type[E]], type[E]]:
    """Give an estimator a parameter for each option of the method, unless it has its own."""
    method = METHODS[name]
    learners = [LEARNERS[each] for each in method.learners]
    keywords: dict[str, Any] = dict.fromkeys(
        option for learner in learners for option in method.applicable(learner, {})
    )
    if any(learner.model_fields for learner in learners):
        keywords["learner_options"] = None
    if method.takes(Classifier):
        keywords["prefit"] = False
    parameters = {option: field(default=each, kw_only=True) for option, each in keywords.items()}
    if len(learners) > 1:
        parameters["learner"] = method.learners[0]

    def declare(estimator: type[E]) -> type[E]:
        estimator._method = name
        for option, default in parameters.items():
            if not hasattr(estimator, option):
                estimator.__annotations__[option] = Any
                setattr(estimator, option, default)
        return dataclass(estimator, repr=False, eq=False)

    return declare


@_of_method("thresholds")
class ThresholdClassifier(_Common):
    """A score per applicant and a bias per group, so that groups are approved at equal rates.

    Args:
        learner: "logistic", "naive_bayes", "svm", "boosting", "score" for a column of X that is
            a score already, or any scikit-learn classifier.
        learner_options: Such as `{"l2": 10}`, or `{"trees": 300}` for boosting.
        directions: What must never count against an applicant, for "logistic" and "boosting":
            `{"income": "higher", "debt": "lower", "grade": ["C", "B", "A"]}`, worst first.
        prefit: Whether the classifier given as `learner` is fitted already.
        score_column: The column that the learner "score" reads, if X has several.
        higher_is_favorable: Which end of that score is good. By default, the labels decide.
        independence: "actual" (default), or "model_based" with naive Bayes.
        calibration: Set the biases on "cross_fitted" scores (default), or on "training" ones.
        selection_rate: The share to approve, or "observed". By default, the best one.
        objective: "accuracy" (default), "balanced_accuracy", "likelihood", or
            `{"false_approval_cost": 5, "false_denial_cost": 1}`.
        constraint: "demographic_parity" (default) or "equal_opportunity".
        tolerance, min_impact_ratio: The gap, or the lowest ratio, allowed between groups' rates.
        ties: Equal scores stay "together" (default), or a "lottery" on the ids splits them.
        id_column: The column of X with the ids, in place of `ids`.
        favorable: The favorable label. It may be omitted for 0 and 1, -1 and 1, or booleans.
        sensitive: The columns of X with the group, in place of `sensitive_features`.
        reference: The group to measure against. By default, the one with the best labels.
        categorical: Columns of numbers that are codes, or "all".
        missing: Values that mean "no value", such as `["Exempt", -9]`, or a list for each column.
        seed: Sets the folds and the lottery.
    """


@_of_method("group_blind")
class GroupBlindClassifier(_Common):
    """Equal rates from a rule that reads the group in `fit` only.

    `learner` is "logistic" or "boosting", and `objective` is "accuracy" or costs. The parameters
    are otherwise those of `ThresholdClassifier`.
    """


@_of_method("gap_penalty")
class GapPenaltyClassifier(_Common):
    """One score for everyone, trained with a penalty on the gap in its decisions.

    `learner` is "logistic" or "boosting". `penalty` is 1 by default, and `selection_rate` is
    "observed". The parameters are otherwise those of `ThresholdClassifier`.
    """


@_of_method("two_naive_bayes")
class TwoNaiveBayesClassifier(_Common):
    """Calders and Verwer's naive Bayes for each of two groups, with priors moved to parity.

    The parameters are those of `ThresholdClassifier`.
    """


@_of_method("prejudice_remover")
class PrejudiceRemoverClassifier(_Common):
    """Logistic regression per group, penalized for what its output says about the group.

    Args:
        independence: Penalize the "actual" decisions, or the "model_based" probabilities.
        eta: The penalty's weight. By default 10,000 for "actual", and 30 for "model_based".

    The other parameters are those of `ThresholdClassifier`.
    """

    independence: str = field(default="actual", kw_only=True)


@_of_method("reject_option")
class RejectOptionClassifier(_Common):
    """Kamiran's rule for two groups: `reference` needs the probability `tau`, the other 1 - `tau`.

    `tau` is required, from 0.5 to below 1, and `learner` must have a probability. The parameters
    are otherwise those of `ThresholdClassifier`.
    """


@_of_method("baseline")
class BaselineClassifier(_Common):
    """The learner with no fairness constraint, to compare with. It needs no groups.

    The parameters are those of `ThresholdClassifier`.
    """

    _needs_groups: ClassVar[bool] = False
