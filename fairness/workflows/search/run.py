"""A search from end to end: split, explore, choose one, and confirm it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np
import polars as pl

from fairness.audit.results import Finding, Severity
from fairness.card import associations, data_warnings
from fairness.card.evidence import Calibration
from fairness.card.progress import Progress, Stage, unreported
from fairness.card.reversals import directions_against_outcomes, reversed_features
from fairness.core.arrays import Floats
from fairness.core.errors import InputError, listing
from fairness.learners.training import Trainer
from fairness.model import Model
from fairness.model.task import Task
from fairness.serving.frames import decide_rows, read_frame
from fairness.serving.results import Notice
from fairness.workflows.search import findings
from fairness.workflows.search.adoption import rule_at_rate
from fairness.workflows.search.confirming import confirm, objections
from fairness.workflows.search.estimates import about_estimates, shares_of, with_drawn_groups
from fairness.workflows.search.exploring import Explorer
from fairness.workflows.search.measures import Bench, Measured, auc_change, detectable_gain
from fairness.workflows.search.parts import Parts
from fairness.workflows.search.results import Candidate, PartSizes, SearchResult
from fairness.workflows.search.settings import SearchSettings
from fairness.workflows.search.tables import Tables
from fairness.workflows.search.trials import Trials, Tried, fitting_threads


@dataclass(frozen=True)
class Incumbent:
    scores: Floats  # per row of the frame: higher is more favorable, and NaN is no score
    own_rate: float | None = None  # the share of these rows that its own cut approves
    warnings: Sequence[Notice] = ()

    @classmethod
    def of_model(cls, model: Model, frame: pl.DataFrame, units: dict[str, str]) -> Self:
        """Ranked by the margin over the cut, so that a rule with a cut per group keeps them."""
        rows = read_frame(model, frame, id_column=model.id_column, units=units)
        decided = decide_rows(model, rows, explain=False)
        margins = (decided["score"] + decided["bias"]).to_numpy()
        scored = margins[~np.isnan(margins)]
        own_rate = float((scored >= 0).mean()) if len(scored) else None
        return cls(margins, own_rate, rows.summary(above_share=0.01))


def check_search(task: Task, settings: SearchSettings) -> None:
    """Refuse what needs no rows to be refused."""
    if settings.selection_rate is None:
        detail = "A score has no cut of its own. Give `selection_rate`: the share to approve."
        raise InputError("invalid_option", detail, "selection_rate")
    settings.pools(task.sensitive)
    if strays := [name for name in settings.required or () if name not in task.features]:
        detail = f"`required` names {listing(strays)}, which must be among the features."
        raise InputError("invalid_columns", detail, "required")


def search(
    frame: pl.DataFrame,
    task: Task,
    incumbent: Incumbent,
    settings: SearchSettings,
    *,
    progress: Progress = unreported,
) -> SearchResult:
    progress(0.0, "Reading the rows")
    check_search(task, settings)
    assert settings.selection_rate is not None
    frame, task = with_drawn_groups(frame, task, settings)
    parts = Parts.of(frame, task, settings)
    scores = incumbent.scores[parts.prepared.rows]
    parts = parts.measurable(~np.isnan(scores))
    train, select, last = map(parts.sample, (parts.train, parts.select, parts.confirm))
    estimated = shares_of(frame.head(0), settings).columns if settings.group_probabilities else []
    tables = Tables.of(
        parts.prepared.groups, (select, last), settings.pools(task.sensitive), estimated
    )
    earlier = Bench(select, tables, settings.selection_rate).measure(scores[parts.select])
    _refuse_backwards(earlier)

    for_label, for_group = associations.strengths(train)
    proxies = {
        name: own for name, own in for_group.items() if name not in (settings.required or ())
    }
    stage = Stage(progress, "Trying candidates", 0.05, 0.9, settings.max_fits)
    with fitting_threads() as pool:
        trials = Trials(train, earlier.bench, settings, pool, stage.on_fit)
        idle = Explorer(trials, earlier, proxies).explore()
    tried = list(trials.tried.values())
    within = [each for each in tried if earlier.standing.auc - each.auc <= settings.max_auc_loss]
    best = max(within, key=lambda each: (each.ratio, each.auc), default=None)

    progress(0.9, "Confirming")
    old = Bench(last, tables, settings.selection_rate).measure(scores[parts.confirm])
    chosen, reasons, told = None, list[str](), list[Finding]()
    measured = {"the incumbent": old}
    if best is not None:
        new = measured[f"candidate {best.number}"] = old.bench.measure(
            best.recipe.scores(best.scorer, last)
        )
        chosen = confirm(best, old, new, earlier)
        if not (reasons := list(objections(chosen, old, new, settings.max_auc_loss))):
            told += findings.costs(chosen, new, settings.max_auc_loss)
            told += findings.from_notices("medium", _faults(best, parts, settings))
    result = SearchResult(
        rows=PartSizes(len(train), len(select), len(last)),
        selection_rate=settings.selection_rate,
        max_auc_loss=settings.max_auc_loss,
        attribute_use=settings.attribute_use,
        features=list(task.features),
        incumbent=old.standing,
        incumbent_on_selection=earlier.standing,
        candidates=list(_candidates(trials, {each.number for each in within})),
        chosen=chosen,
        recommended=None if reasons else chosen,
        detectable_gain=detectable_gain(old, earlier.ratios),
        findings=[],
        rows_with_outcome=len(parts.prepared.sample.known_labels),
    )
    sample = parts.prepared.sample
    told += [
        *findings.near_miss(result),
        *findings.set_aside(idle),
        *findings.gap_left(result),
        *about_estimates(measured),
        *findings.about_incumbent(earlier, tried, rows_known=settings.trained_on is not None),
        *findings.other_rate(incumbent.own_rate, settings.selection_rate),
        *findings.from_notices("medium", incumbent.warnings),
        *findings.outcomes_missing(result, old, len(sample)),
        *findings.about_rows(result, tables, unscored=int(np.isnan(scores).sum())),
        *findings.from_notices("high", data_warnings.leaks(for_label)),
        *findings.from_notices("medium", directions_against_outcomes(train)),
        *findings.from_notices("medium", data_warnings.rows_left_out(parts.prepared.left_out)),
        *findings.from_notices(
            "note", data_warnings.stand_ins(data_warnings.strongest_proxies(for_group))
        ),
    ]
    told.sort(key=lambda each: get_args(Severity).index(each.severity))
    return replace(result, findings=[findings.verdict(result, reasons), *told])


def _refuse_backwards(old: Measured) -> None:
    """Against a score that is upside down, any model would look accurate enough."""
    if auc_change(old, old.bench.measure(np.zeros_like(old.scores)))[0] > 0:
        raise InputError(
            "incumbent_backwards",
            f"The incumbent's AUC is {old.standing.auc:.3f}: those whom it favors have the worse "
            "outcomes. Check `favorable`, and which end of its score is the favorable one.",
            "incumbent",
        )


def _faults(best: Tried, parts: Parts, settings: SearchSettings) -> Iterator[Notice]:
    recipe = best.recipe
    train, select = (recipe.narrow(parts.sample(part)) for part in (parts.train, parts.select))
    options, scores = recipe.options(settings), best.measured.scores
    rule = rule_at_rate(best.scorer, select, options)
    served = Calibration(options, parts.prepared.groups, select, rule, scores)
    yield from reversed_features(served, Trainer(train))
    if not best.converged:
        yield Notice("not_converged", "This candidate's fit did not converge. Its figures stand.")


def _candidates(trials: Trials, within: set[int]) -> Iterator[Candidate]:
    tried = list(trials.tried.values())
    points = np.array([(each.auc, each.ratio) for each in tried])
    for each, point in zip(tried, points, strict=True):
        yield Candidate(
            **vars(each.measured.standing),
            number=each.number,
            change=str(each.recipe),
            attribute_use=each.recipe.attribute_use,
            dropped=sorted(each.recipe.dropped),
            spec=each.recipe.options(trials.settings).as_spec(),
            within_limit=each.number in within,
            on_frontier=not ((points >= point).all(axis=1) & (points > point).any(axis=1)).any(),
            checksum=each.recipe.checksum(each.scorer, trials.train),
        )
