"""Several ways to fit one task, each measured just as its own card would measure it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from fairness.card import Card, Notice, write_card
from fairness.card.evidence import Evidence
from fairness.card.held_out import fitting, folds_held_out, hold_out
from fairness.card.progress import Progress, Stage, unreported
from fairness.card.results import HeldOutFigures
from fairness.core.arrays import Bools
from fairness.core.attribute_use import AttributeUse
from fairness.core.errors import InputError
from fairness.data.sample import FOLDS
from fairness.learners.training import Trainer
from fairness.methods.options import Options
from fairness.model.task import Task, check_fit, prepare, scored_rows


@dataclass(frozen=True)
class Comparison:
    spec: dict[str, Any]
    uses_sensitive_at_decision: bool
    attribute_use: AttributeUse
    reference: dict[str, str]
    held_out: HeldOutFigures
    baseline: HeldOutFigures  # the same learner and aim, with no fairness constraint
    accuracy_lost: float
    # Those of its card. None if the comparison is from a release that did not look for any.
    warnings: list[Notice] | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Fit:
    """A candidate. All have the same rows, but each reads their columns in its own way."""

    frame: pl.DataFrame
    task: Task
    options: Options

    @property
    def sample_key(self) -> str:
        """Equal for fits that have the same shuffled sample, and so can share their scorers."""
        own, types = self.options, [self.frame.schema[name] for name in self.task.features]
        return repr((self.task, types, own.lottery_column, own.directions, own.seed))


def compare(
    frame: pl.DataFrame,
    task: Task,
    candidates: Sequence[Options],
    *,
    progress: Progress = unreported,
) -> list[Comparison]:
    """`compare_fits` on one frame. The learner `score` reads its column alone."""
    fits = [
        Fit(frame, replace(task, features=(own.score_column,)) if own.score_column else task, own)
        for own in candidates
    ]
    return compare_fits(fits, progress=progress)


def compare_fits(fits: Sequence[Fit], *, progress: Progress = unreported) -> list[Comparison]:
    """Return each one's figures, in order. A row that lacks any one's score is left out for all."""
    if not fits:
        raise InputError("invalid_option", "Give at least one candidate to compare.", "candidates")
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for i, fit in enumerate(fits):
        check_fit(fit.frame, fit.task, fit.options)
        alike[fit.sample_key].append(i)
    has_score = np.all([scored_rows(fit.frame, fit.options) for fit in fits], axis=0)

    results: dict[int, Comparison] = {}
    for step, members in enumerate(alike.values()):
        stage = Stage(progress, "Comparing", step / len(alike), (step + 1) / len(alike), FOLDS)
        own = [fits[i] for i in members]
        for i, fit, card in zip(members, own, _cards(own, has_score, stage), strict=True):
            results[i] = _result(fit, card, has_score)
    return [results[i] for i in range(len(fits))]


def _cards(fits: Sequence[Fit], has_score: Bools, stage: Stage) -> Iterator[Card]:
    """The cards of fits that have one `sample_key`."""
    first, candidates = fits[0], [fit.options for fit in fits]
    prepared = prepare(first.frame, first.task, first.options, has_score=has_score)
    sample = prepared.sample.shuffled(first.options.seed)
    prepared = replace(prepared, sample=sample)
    scorers = len({(repr(options.learner), options.method.name) for options in candidates})
    stage.expected_fits = (folds_held_out(len(sample.known_labels)) + 1) * scorers * (FOLDS + 1)
    both = [*candidates, *(options.unconstrained() for options in candidates)]
    trials = hold_out(sample, [fitting(options) for options in both], on_fit=stage.on_fit)
    trainer = Trainer(sample, stage.on_fit)
    for fit, trial, baseline in zip(fits, trials, trials[len(fits) :], strict=False):
        rule = fit.options.fit(trainer)
        scores = rule.scores_of_fitted(sample)
        evidence = Evidence(fit.options, prepared.groups, sample, rule, scores, trial, baseline)
        yield write_card(evidence, trainer, fit.frame, fit.task, prepared)[1]


def _result(fit: Fit, card: Card, has_score: Bools) -> Comparison:
    assert card.baseline is not None
    warnings = card.warnings
    if for_others := np.count_nonzero(scored_rows(fit.frame, fit.options) & ~has_score):
        message = (
            f"{for_others:,} rows lack another candidate's score, and were left out so that all "
            "are measured on the same rows. This one's own fit would use them, and so differ."
        )
        warnings = [Notice("rows_left_out_for_others", message), *warnings]
    return Comparison(
        spec=fit.options.as_spec(),
        uses_sensitive_at_decision=card.uses_sensitive_at_decision,
        attribute_use=card.attribute_use,
        reference=card.reference,
        held_out=card.figures,
        baseline=card.baseline,
        accuracy_lost=(card.baseline.accuracy or 0.0) - (card.figures.accuracy or 0.0),
        warnings=warnings,
    )
