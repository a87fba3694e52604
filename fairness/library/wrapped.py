"""Any scikit-learn classifier as a learner.

Such a classifier reads X as the caller gave it, so a model's only feature is a key to X's rows.
Folds, held-out figures, seats and recalibration then work as they do for every other learner.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from fairness.core.arrays import Floats, Ints, Plain
from fairness.core.convergence import report_unconverged
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from fairness.data.encoding import Matrix
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.library.labels import Classes
from fairness.scorers.base import Scorer

# Log-odds beyond this size are compressed, so that one fold's certainty cannot outvote the rest.
CERTAIN = 10.0


@dataclass(frozen=True, eq=False)
class Source:
    """The caller's X. Keys are in random order, so that a sorted X does not make them a leak."""

    X: Any
    keys: Ints
    positions: Ints  # of each key's row

    @classmethod
    def of(cls, X: Any) -> Self:
        X = X.tocsr() if sparse.issparse(X) else X
        positions = np.random.default_rng(0).permutation(count_rows(X))
        keys = np.empty_like(positions)
        keys[positions] = np.arange(len(positions))
        return cls(X, keys, positions)

    def take(self, matrix: Matrix) -> Any:
        return _safe_indexing(self.X, self.positions[matrix.columns[0].astype(np.int64)])


def count_rows(X: Any) -> int:
    return int(X.shape[0] if hasattr(X, "shape") else len(X))


@dataclass(frozen=True, eq=False)
class ClassifierScorer(Scorer):
    """The mean score of fitted classifiers. At rest it has no `source`, so it keeps no rows."""

    kind: ClassVar[str] = "classifier"
    classifiers: tuple[Any, ...]
    favorable: object
    source: Source | None
    average: float = 0.0  # the score of the average training row

    def scores(self, matrix: Matrix, groups: Ints) -> Floats:
        assert self.source is not None
        if not len(matrix):
            return np.empty(0)
        X = self.source.take(matrix)
        scores = np.mean([_score(each, X, self.favorable) for each in self.classifiers], axis=0)
        if not np.isfinite(scores).all():
            detail = "The learner gave a score that is not a finite number. Check its inputs."
            raise InputError("invalid_number", detail, "learner")
        return np.asarray(scores, dtype=float)

    @classmethod
    def mean(cls, scorers: Sequence[Self]) -> Self:
        classifiers = tuple(each for scorer in scorers for each in scorer.classifiers)
        average = float(np.mean([scorer.average for scorer in scorers]))
        return replace(scorers[0], classifiers=classifiers, average=average)

    def log_odds(self, matrix: Matrix, groups: Ints, scores: Floats) -> Floats | None:
        return scores if hasattr(self.classifiers[0], "predict_proba") else None

    def explain(self, matrix: Matrix, groups: Ints) -> tuple[Floats, Floats]:
        contributions = self.scores(matrix, groups) - self.average
        return np.full(len(matrix), self.average), contributions[:, None]

    def average_base(self, group_shares: Floats) -> float:
        return self.average

    def to_plain(self) -> Plain:
        raise TypeError("A scikit-learn classifier has no form that every release can read.")

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        raise TypeError("A scikit-learn classifier has no form that every release can read.")


class Classifier(Learner):
    """One classifier serves all groups. It is not told the group, unless X holds it."""

    name: ClassVar[str] = "classifier"
    # The average score is taken over this many rows, which are in random order.
    AVERAGED_ROWS = 2000

    def __init__(self, classifier: Any, classes: Classes, source: Source | None, *, prefit: bool):
        self.has_probability = hasattr(classifier, "predict_proba")  # type: ignore[misc]
        if not (self.has_probability or hasattr(classifier, "decision_function")):
            detail = (
                "`learner` must be a learner's name, or a classifier with `predict_proba` or "
                f"`decision_function`, not {quote(classifier)}."
            )
            raise InputError("invalid_option", detail, "learner")
        self.learns = not prefit  # type: ignore[misc]
        self.classifier, self.classes, self.source = classifier, classes, source

    def at_rest(self) -> Self:
        return type(self)(self.classifier, self.classes, None, prefit=not self.learns)

    def fit(self, sample: Sample, *, seed: int) -> ClassifierScorer:
        assert self.source is not None
        fitted = self.classifier
        if self.learns:
            if sample.labels.all() or not sample.labels.any():
                detail = "A fold was left with one class. Give more rows of the rarer one."
                raise InputError("one_label", detail, "y")
            X, y = self.source.take(sample.matrix), self.classes.written(sample.labels)
            fitted = _fit(_seeded(clone(fitted), seed), X, y)
        else:
            check_is_fitted(fitted)
        scorer = ClassifierScorer(
            (fitted,), self.classes.values[self.classes.favorable], self.source
        )
        head = sample.take(slice(self.AVERAGED_ROWS))
        return replace(scorer, average=float(scorer.scores(head.matrix, head.groups).mean()))


def _fit(classifier: Any, X: Any, y: Any) -> Any:
    """Its warnings go on to the caller, and one that it did not converge goes on the card too."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", ConvergenceWarning)
        fitted = classifier.fit(X, y)
    for each in raised:
        if issubclass(each.category, ConvergenceWarning):
            report_unconverged("your classifier's weights")
        warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return fitted


def _seeded(classifier: Any, seed: int) -> Any:
    """Give `seed` to each part of `classifier` that has none, so that a fit can be repeated."""
    unset = (name for name, value in classifier.get_params().items() if value is None)
    seeds = {name: seed for name in unset if name.split("__")[-1] == "random_state"}
    return classifier.set_params(**seeds)


def _score(classifier: Any, X: Any, favorable: object) -> Floats:
    """Log-odds where there is a probability. Higher is more favorable."""
    known = [identity(label) for label in classifier.classes_]
    if len(known) != 2 or identity(favorable) not in known:
        detail = (
            f"The learner was fitted to the classes {listing(classifier.classes_)}. It needs two, "
            f"of which one is the favorable {quote(favorable)}."
        )
        raise InputError("invalid_option", detail, "learner")
    sign = 1 if known.index(identity(favorable)) else -1
    if not hasattr(classifier, "predict_proba"):
        return np.asarray(sign * classifier.decision_function(X), dtype=float)
    probabilities = np.asarray(classifier.predict_proba(X), dtype=float)
    logs = np.log(np.maximum(probabilities, np.finfo(float).tiny))
    log_odds = sign * (logs[:, 1] - logs[:, 0])
    excess = np.maximum(np.abs(log_odds) - CERTAIN, 0)
    return np.asarray(np.clip(log_odds, -CERTAIN, CERTAIN) + np.sign(log_odds) * np.log1p(excess))
