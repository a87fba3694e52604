"""Several estimators, tried on the same folds."""

from collections.abc import Sequence
from typing import Any

from fairness.core.errors import InputError
from fairness.library.base import FairClassifier
from fairness.library.layout import Arguments
from fairness.library.problem import Problem, Settings, reads_features
from fairness.workflows.comparison import Comparison, Fit, compare_fits

# These say what is being compared, so the estimators must agree on them.
_SHARED = ("favorable", "sensitive", "reference")


def compare_estimators(
    estimators: Sequence[FairClassifier],
    X: Any,
    y: Any,
    *,
    sensitive_features: Any = None,
    ids: Any = None,
) -> list[Comparison]:
    """Return each estimator's held-out figures and warnings, as its own card would give them.

    The estimators are not changed. They must agree on `favorable`, `sensitive` and `reference`.
    """
    is_list = isinstance(estimators, Sequence) and estimators
    if not is_list or not all(isinstance(each, FairClassifier) for each in estimators):
        detail = "`estimators` must be a list of one or more of this library's estimators."
        raise InputError("invalid_option", detail, "estimators")
    given = Arguments(X, sensitive_features, ids)
    settings = _reconciled([each._settings() for each in estimators])
    problems = (Problem.of(own, given, y, groups=True) for own in settings)
    return compare_fits([Fit(each.frame, each.task, each.options) for each in problems])


def _reconciled(settings: Sequence[Settings]) -> list[Settings]:
    """An id is a feature of none. A score need not mind the `categorical` that others read."""
    ids = {own.get("id_column") for own in settings} - {None}
    differing = [name for name in _SHARED if len({repr(own[name]) for own in settings}) > 1]
    for name in (*differing, *(["id_column"] if len(ids) > 1 else [])):
        detail = f"Estimators that are compared must have the same `{name}`."
        raise InputError("invalid_option", detail, name)
    shared = {"id_column": next(iter(ids), None)}
    unread = {"categorical": None} if any(map(reads_features, settings)) else {}
    return [{**own, **shared, **({} if reads_features(own) else unread)} for own in settings]
