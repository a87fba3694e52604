"""What every estimator offers. Each method is a thin call onto the code that the service runs."""

import copy
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fairness.card import Card, Notice, fit_with_card
from fairness.core.arrays import Floats
from fairness.library.columns import invalid, one_column
from fairness.library.layout import Arguments
from fairness.library.measures import warn_left_out
from fairness.library.memory import Memory
from fairness.library.problem import Problem, Settings, is_prefit
from fairness.library.wrapped import Classifier, ClassifierScorer, Source
from fairness.methods.options import Options
from fairness.model import Model
from fairness.rules.search import TRIVIAL_SHARE
from fairness.serving.frames import decide_rows, read_frame
from fairness.workflows.fitting import fit_model
from fairness.workflows.recalibration import at_rate, recalibrate
from fairness.workflows.seats import Selection, fill_seats

_METADATA = {"sensitive_features": True, "ids": True}
_PUBLIC_COLUMNS = ("favorable", "score", "bias", "probability", "warning", "base_value", "reasons")


class FairClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A binary classifier that decides by `score + bias >= 0`."""

    _method: ClassVar[str]
    _needs_groups: ClassVar[bool] = True

    # With metadata routing on, these arrive with no call to `set_fit_request` and its like.
    __metadata_request__fit = _METADATA
    __metadata_request__predict = _METADATA
    __metadata_request__decision_function = _METADATA
    __metadata_request__score = _METADATA | {"sample_weight": True}

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, ids: Any = None) -> Self:
        """Fit the learner and set the biases. `ids` are read only by a lottery."""
        given = Arguments(X, sensitive_features, ids)
        problem = Problem.of(self._settings(), given, y, groups=self._needs_groups)
        options = problem.options
        missed: list[Notice] = []
        model = fit_model(problem.frame, problem.task, options, warn=missed.append)
        self._learn(problem, given, model, card=None)
        for notice in missed:
            warnings.warn(notice.message, stacklevel=2)
        for lacking, rows in problem.left_out().items():
            warn_left_out(rows, lacking, stacklevel=3)
        rate = self.selection_rate_
        if options.goal.selection_rate is None and min(rate, 1 - rate) < TRIVIAL_SHARE:
            advice = "See `selection_rate` and `objective` in ThresholdClassifier."
            warnings.warn(f"The rule approves {rate:.1%} of applicants. {advice}", stacklevel=2)
        return self

    def fit_with_card(
        self, X: Any, y: Any, *, sensitive_features: Any = None, ids: Any = None
    ) -> Self:
        """`fit`, and set `card_`: held-out figures, their intervals, and warnings."""
        given = Arguments(X, sensitive_features, ids)
        problem = Problem.of(self._settings(), given, y, groups=True)
        self._learn(problem, given, *fit_with_card(problem.frame, problem.task, problem.options))
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None, ids: Any = None) -> NDArray[Any]:
        """Each row's decision, as one of `classes_`. It is the same in every call."""
        decisions = self._decide(Arguments(X, sensitive_features, ids))
        return self._classes.written(decisions["favorable"].to_numpy())

    def decision_function(
        self, X: Any, *, sensitive_features: Any = None, ids: Any = None
    ) -> Floats:
        """`score + bias`, with scikit-learn's sign: positive for `classes_[1]`."""
        decisions = self._decide(Arguments(X, sensitive_features, ids))
        margins = (decisions["score"] + decisions["bias"]).to_numpy()
        # A margin of exactly 0 is favorable, so it needs a sign too.
        margins = np.where(margins == 0, np.finfo(float).tiny, margins)
        return margins if self._classes.favorable else -margins

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
        ids: Any = None,
    ) -> float:
        """The accuracy of `predict`, on the rows that have a label."""
        decisions = self._decide(Arguments(X, sensitive_features, ids))["favorable"]
        labels = self._classes.read(y, rows=len(decisions))
        known = labels.is_not_null().to_numpy()
        if not known.any():
            raise invalid("y", "Accuracy needs at least one row with a label in `y`.")
        weights = known if sample_weight is None else known * np.asarray(sample_weight)
        return float(np.average(decisions.to_numpy() == labels.to_numpy(), weights=weights))

    def decide(
        self, X: Any, *, sensitive_features: Any = None, ids: Any = None, explain: bool = False
    ) -> pl.DataFrame:
        """Each row's `decision`, `favorable`, `score`, `bias`, `probability` and `warning`.

        With `explain`, also its `reasons`, worst first, which add up to `score - base_value`.
        """
        return self._public(self._decide(Arguments(X, sensitive_features, ids), explain=explain))

    def select(
        self,
        X: Any,
        *,
        seats: int | Mapping[str, int],
        sensitive_features: Any = None,
        ids: Any = None,
        per: Any = None,
        ties: str | None = None,
    ) -> Selection:
        """Fill a fixed number of `seats`, in all or in each row's programme `per`."""
        given = Arguments(X, sensitive_features, ids)
        model, layout = self._model_for(given), self._layout
        frame = layout.frame(given, groups=model.uses_sensitive_at_decision, ids=True)
        if per is not None:
            frame[layout.programme] = one_column(per, "per", rows=given.rows)
        selection = fill_seats(
            model,
            pl.DataFrame(frame),
            id_column=layout.ids,
            seats=seats,
            per=None if per is None else layout.programme,
            ties=ties,
        )
        return replace(selection, decisions=self._public(selection.decisions))

    def recalibrate(
        self,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        ids: Any = None,
        selection_rate: float | None = None,
    ) -> Self:
        """Return a copy with biases reset on recent applicants, and a `card_` of those rows.

        It approves the share that this one was set to, or `selection_rate`. Only equal opportunity
        needs `y`.
        """
        given = Arguments(X, sensitive_features, ids)
        model = self._model_for(given)
        frame = self._layout.frame(given, groups=True, ids=model.id_column is not None)
        if y is not None:
            frame[self._layout.target] = self._classes.read(y, rows=given.rows)
        options = at_rate(self._options, selection_rate)
        renewed = copy.copy(self)
        renewed._options = options
        recent = pl.DataFrame(frame)
        # An estimator that an earlier release pickled has no memory.
        overlap = getattr(self, "_memory", Memory()).overlap(model, given, recent)
        renewed._keep(*recalibrate(model, recent, options, earlier=self.card_, overlap=overlap))
        return renewed

    def _settings(self) -> Settings:
        return {"method": self._method, **self.get_params(deep=False)}

    def _learn(self, problem: Problem, given: Arguments, model: Model, card: Card | None) -> None:
        self._layout, self._classes = problem.layout, problem.classes
        self.classes_ = self._classes.values
        self.favorable_ = self.classes_[self._classes.favorable]
        self.features_ = list(problem.task.features)
        for stale in {"feature_names_in_", "n_features_in_"} & vars(self).keys():
            delattr(self, stale)
        if self._layout.x_names or len(getattr(given.X, "shape", ())) == 2:
            self.n_features_in_ = len(self._layout.x_names) or given.X.shape[1]
        if all(isinstance(name, str) for name in getattr(given.X, "columns", [None])):
            self.feature_names_in_ = np.array(given.X.columns, dtype=object)
        self._options = _at_rest(problem.options)
        self._memory = (
            Memory.of(model, given, problem.frame)
            if problem.options.method.recalibrates
            else Memory()
        )
        self._keep(model, card)

    def _keep(self, model: Model, card: Card | None) -> None:
        self._model = _reading(model, None)
        wraps = self._layout.keys is not None
        self.card_ = replace(card, proxies=[]) if card and wraps else card
        groups = range(len(model.groups) if self._layout.sensitive else 0)
        self.groups_ = [model.groups.named(code) for code in groups]
        self.reference_ = self.groups_[model.reference] if self.groups_ else None
        self.biases_ = model.rule.cuts.biases.copy()
        self.selection_rate_ = model.selection_rate
        self.spec_ = dict(model.spec)

    def _model_for(self, given: Arguments) -> Model:
        check_is_fitted(self)
        return self._model if self._layout.keys is None else _reading(self._model, given.source)

    def _decide(self, given: Arguments, *, explain: bool = False) -> pl.DataFrame:
        model = self._model_for(given)
        frame = self._layout.frame(
            given, groups=model.uses_sensitive_at_decision, ids=model.id_column is not None
        )
        rows = read_frame(model, pl.DataFrame(frame), id_column=model.id_column)
        rows.refuse_any_error()
        if rows.warnings:
            first = min(rows.warnings)
            text = " ".join(warning.message for warning in rows.warnings[first])
            message = f"Row {first + 1:,}: {text} Rows like it: {len(rows.warnings):,}."
            warnings.warn(message, stacklevel=3)
        return decide_rows(model, rows, explain=explain)

    def _public(self, decisions: pl.DataFrame) -> pl.DataFrame:
        written = self._classes.written(decisions["favorable"].to_numpy())
        kept = decisions.select(name for name in _PUBLIC_COLUMNS if name in decisions.columns)
        return kept.insert_column(0, one_column(written, "decision"))

    def __sklearn_clone__(self) -> Self:
        """A prefit learner stays fitted."""
        cloned: Self = super().__sklearn_clone__()
        settings = self._settings()
        return cloned.set_params(learner=settings["learner"]) if is_prefit(settings) else cloned

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = inputs.categorical = True
        return tags


def _at_rest(options: Options) -> Options:
    """Without the rows that a wrapped classifier was reading."""
    learner = options.learner
    return (
        replace(options, learner=learner.at_rest()) if isinstance(learner, Classifier) else options
    )


def _reading(model: Model, source: Source | None) -> Model:
    """`model`, with a wrapped classifier turned to other rows, or to none."""
    scorer = model.scorer
    if not isinstance(scorer, ClassifierScorer):
        return model
    rule = replace(model.rule, scorer=replace(scorer, source=source))
    # Its one feature holds the keys of rows, which have no usual range.
    features = tuple(replace(feature, spans=None) for feature in model.features)
    return replace(model, rule=rule, features=features)
