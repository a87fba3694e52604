"""A fit with no card, for callers that measure the rule themselves."""

from collections.abc import Callable

import polars as pl

from fairness.card.coverage import outcomes_missing
from fairness.card.evidence import Calibration
from fairness.card.goal_warnings import goal_warnings
from fairness.model import Model
from fairness.options import Options
from fairness.serving.results import Notice
from fairness.task import Task, prepare
from fairness.training import Trainer


def fit_model(
    frame: pl.DataFrame,
    task: Task,
    options: Options,
    *,
    warn: Callable[[Notice], None] | None = None,
) -> Model:
    """Fit the same model as `fit_with_card` does. `warn` is told of missed goals and outcomes."""
    prepared = prepare(frame, task, options)
    sample = prepared.sample.shuffled(options.seed)
    rule = options.method.fit(Trainer(sample), options)
    scores = rule.scores_of_fitted(sample)
    if warn is not None:
        for notice in outcomes_missing(sample, None, options):
            warn(notice)
        for notice in goal_warnings(Calibration(options, prepared.groups, sample, rule, scores)):
            warn(notice)
    return Model.of(rule, sample, scores, prepared=prepared, task=task, options=options)
