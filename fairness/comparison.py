"""Several ways to fit one task, tried on the same folds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fairness.card.held_out import fitting, folds_held_out, hold_out
from fairness.card.progress import Progress, Stage, unreported
from fairness.card.results import HeldOutFigures
from fairness.errors import InputError
from fairness.options import Options
from fairness.sample import FOLDS
from fairness.task import Task, check_fit, prepare, scored_rows


@dataclass(frozen=True)
class Comparison:
    spec: dict[str, Any]
    uses_sensitive_at_decision: bool
    reference: dict[str, str]
    held_out: HeldOutFigures
    baseline: HeldOutFigures  # the same learner and aim, with no fairness constraint
    accuracy_lost: float


def check_comparison(frame: pl.DataFrame, task: Task, candidates: Sequence[Options]) -> None:
    """`check_fit` for every candidate."""
    for options in candidates:
        check_fit(frame, _task_of(task, options), options)


def compare(
    frame: pl.DataFrame,
    task: Task,
    candidates: Sequence[Options],
    *,
    progress: Progress = unreported,
) -> list[Comparison]:
    """Return each candidate's held-out figures, in order. The first one's seed sets the folds.

    A candidate with the learner `score` reads its `score_column` in place of the task's features.
    A row that lacks any candidate's score is left out for all.
    """
    if not candidates:
        raise InputError("invalid_option", "Give at least one candidate to compare.", "candidates")
    check_comparison(frame, task, candidates)
    has_score = np.all([scored_rows(frame, options) for options in candidates], axis=0)
    # Candidates that read the same columns share one encoding, and so their fitted scorers.
    alike: defaultdict[object, list[int]] = defaultdict(list)
    for i, options in enumerate(candidates):
        lottery = options.lottery_column and (options.lottery_column, options.seed)
        alike[options.score_column, lottery].append(i)

    results, order = {}, None
    for step, members in enumerate(alike.values()):
        own = [candidates[i] for i in members]
        prepared = prepare(frame, _task_of(task, own[0]), own[0], has_score=has_score)
        order = prepared.sample.random_order(own[0].seed) if order is None else order
        sample = prepared.sample.take(order)
        scorers = len({(repr(options.learner), options.method.name) for options in own})
        fits = folds_held_out(len(sample.known_labels)) * scorers * (FOLDS + 1)
        stage = Stage(progress, "Comparing", step / len(alike), (step + 1) / len(alike), fits)
        both = [*own, *(options.unconstrained() for options in own)]
        trials = hold_out(sample, [fitting(options) for options in both], on_fit=stage.on_fit)
        for i, trial, baseline in zip(members, trials, trials[len(own) :], strict=False):
            added_errors = sum(trial.tally.errors) - sum(baseline.tally.errors)
            lost = added_errors / trial.tally.labelled.sum()
            results[i] = Comparison(
                spec=candidates[i].as_spec(),
                uses_sensitive_at_decision=candidates[i].uses_sensitive_at_decision,
                reference=prepared.groups.named(sample.reference),
                held_out=trial.figures(trial.forecast(sample)),
                baseline=baseline.figures(baseline.forecast(sample)),
                accuracy_lost=float(lost),
            )
    return [results[i] for i in range(len(candidates))]


def _task_of(task: Task, options: Options) -> Task:
    return task if options.score_column is None else replace(task, features=(options.score_column,))
