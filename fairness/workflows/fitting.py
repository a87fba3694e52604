"""A fit with no card, for callers that measure the rule themselves."""

from collections.abc import Callable, Iterator

import polars as pl

from fairness.card.coverage import outcomes_missing
from fairness.card.evidence import Calibration
from fairness.card.goal_warnings import goal_warnings
from fairness.card.reversals import directions_against_outcomes
from fairness.card.rule_warnings import less_fair
from fairness.card.tally import Tally
from fairness.learners.training import Trainer
from fairness.methods.options import Options
from fairness.model import Model
from fairness.model.task import Task, prepare
from fairness.serving.results import Notice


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
    trainer = Trainer(sample)
    rule = options.fit(trainer)
    scores = rule.scores_of_fitted(sample)
    if warn is not None:
        for notice in outcomes_missing(sample, None, options):
            warn(notice)
        served = Calibration(options, prepared.groups, sample, rule, scores)
        for notice in (
            *directions_against_outcomes(sample, is_score=options.score_column is not None),
            *goal_warnings(served),
            *_unfairness(served, trainer),
        ):
            warn(notice)
    return Model.of(rule, sample, scores, prepared=prepared, task=task, options=options)


def _unfairness(served: Calibration, trainer: Trainer) -> Iterator[Notice]:
    """A rule that is held to no goal can miss none, so it is held to its baseline."""
    options, sample = served.options, served.sample
    plain = options.unconstrained()
    if options.method.name != plain.method.name and not options.method.promises_parity:
        own = Tally.of(sample, served.rule.favorable(served.scores, sample.groups))
        rule = plain.fit(trainer)
        baseline = Tally.of(sample, rule.favorable(rule.scores_of_fitted(sample), sample.groups))
        yield from less_fair(own, baseline, options, "training")
