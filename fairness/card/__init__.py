"""A fit together with its card: what the served rule does, and what to beware of."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl

from fairness.card import associations, data_warnings
from fairness.card.assembly import assemble
from fairness.card.blind_spots import blind_spots, gap_with_rows_left_out
from fairness.card.coverage import outcomes_missing
from fairness.card.evidence import Evidence
from fairness.card.held_out import fitting, folds_held_out, hold_out
from fairness.card.progress import Progress, Stage, unreported
from fairness.card.results import Card, Figures, GroupCard, HeldOutFigures, Proxy, RowCounts
from fairness.card.reversals import directions_against_outcomes, reversed_features
from fairness.card.rule_warnings import rule_warnings, single_label_groups
from fairness.core.threads import one_blas_thread
from fairness.data.sample import FOLDS
from fairness.learners.linear import Linear
from fairness.learners.training import Trainer
from fairness.methods.options import Options
from fairness.model import Model
from fairness.model.task import Prepared, Task, prepare
from fairness.serving.results import Notice

__all__ = [
    "Card",
    "Figures",
    "GroupCard",
    "HeldOutFigures",
    "Notice",
    "Proxy",
    "RowCounts",
    "fit_with_card",
    "write_card",
]

# A linear fit keeps one core busy, so from this size on the held-out rows are tried meanwhile.
ROWS_FOR_TWO_CORES = 200_000


def fit_with_card(
    frame: pl.DataFrame, task: Task, options: Options, *, progress: Progress = unreported
) -> tuple[Model, Card]:
    progress(0.0, "Reading the rows")
    prepared = prepare(frame, task, options)
    prepared = replace(prepared, sample=prepared.sample.shuffled(options.seed))
    sample = prepared.sample

    folds = folds_held_out(len(sample.known_labels))
    procedures = [fitting(options), fitting(options.unconstrained())]
    if isinstance(options.learner, Linear) and len(sample) >= ROWS_FOR_TWO_CORES:
        trainer = Trainer(sample, Stage(progress, "Fitting the model", 0.05, 0.95, FOLDS).on_fit)
        with one_blas_thread(), ThreadPoolExecutor(1) as thread:
            trying = thread.submit(hold_out, sample, procedures)
            rule = options.fit(trainer)
            trial, baseline = trying.result()
    else:
        fitted = 0.05 + 0.9 / (1 + folds)
        stage = Stage(progress, "Fitting the model", 0.05, fitted, FOLDS)
        trainer = Trainer(sample, stage.on_fit)
        rule = options.fit(trainer)
        stage = Stage(progress, "Testing on held-out rows", fitted, 0.95, folds * (stage.fits + 1))
        trial, baseline = hold_out(sample, procedures, on_fit=stage.on_fit)

    progress(0.95, "Writing the card")
    scores = rule.scores_of_fitted(sample)
    evidence = Evidence(options, prepared.groups, sample, rule, scores, trial, baseline)
    return write_card(evidence, trainer, frame, task, prepared)


def write_card(
    evidence: Evidence, trainer: Trainer, frame: pl.DataFrame, task: Task, prepared: Prepared
) -> tuple[Model, Card]:
    """The model and the card of a rule that `trainer` has just fitted."""
    sample, options = evidence.sample, evidence.options
    for_label, for_group = trainer.once("strengths", lambda: associations.strengths(sample))
    proxies = data_warnings.strongest_proxies(for_group)
    warnings = [
        *data_warnings.leaks(for_label),
        *outcomes_missing(sample, prepared.groups, options),
        *rule_warnings(evidence),
        *directions_against_outcomes(sample, is_score=options.score_column is not None),
        *reversed_features(evidence, trainer),
        *single_label_groups(evidence),
        *data_warnings.stand_ins(proxies),
        *blind_spots(evidence, proxies),
        *data_warnings.awkward_features(sample.with_outcomes(), options),
        *data_warnings.rows_left_out(prepared.left_out),
        *data_warnings.merged_spellings(prepared.merged),
    ]
    card = assemble(evidence, left_out=prepared.left_out, proxies=proxies, warnings=warnings)
    model = Model.of(
        evidence.rule, sample, evidence.scores, prepared=prepared, task=task, options=options
    )
    hidden = gap_with_rows_left_out(evidence, model, frame)
    return model, replace(card, warnings=[*hidden, *card.warnings])
