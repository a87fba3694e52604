"""New biases for a model's scorer, set on recent applicants."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from fairness.card import associations, data_warnings
from fairness.card.assembly import assemble
from fairness.card.blind_spots import blind_spots, gap_with_rows_left_out
from fairness.card.coverage import outcomes_missing, trained_rows
from fairness.card.evidence import Evidence
from fairness.card.held_out import hold_out
from fairness.card.imports import as_measured
from fairness.card.inheritance import inherited
from fairness.card.results import Card
from fairness.card.reversals import reversed_features
from fairness.card.rule_warnings import rule_warnings
from fairness.card.tally import Tally
from fairness.core.arrays import Bools, Ints
from fairness.core.errors import InputError, listing, quote
from fairness.core.settings import checked
from fairness.core.values import identity
from fairness.data.categories import categorize
from fairness.data.copies import mark_copies
from fairness.data.groups import describe, form_groups
from fairness.data.outcomes import EMPTY, FAVORABLE, IGNORED, UNFAVORABLE, read_outcomes
from fairness.data.sample import Sample
from fairness.learners.imported import AlreadyTrained
from fairness.methods.base import Share
from fairness.methods.options import Options, resolve_options
from fairness.model import Model
from fairness.model.task import leave_out, lottery_draws, lottery_ids
from fairness.model.terms import Terms
from fairness.rules.search import MIN_CUT_ROWS
from fairness.scorers.blend import Blend
from fairness.scorers.imported import Imported
from fairness.serving.frames import Columns, read_frame
from fairness.serving.results import Notice
from fairness.workflows.overlap import Overlap

# A row with one of these faults is left out, as in a fit. Any other fault is refused.
_SKIPPED = ("missing_group", "unknown_group", "missing_score")
# So few rows with an input warning cannot move a cut far.
_STRAY_SHARE = 0.01
_CHANGEABLE = ("selection_rate", "tolerance", "min_impact_ratio")


def check_recalibration(model: Model, options: Options) -> None:
    """Refuse a model that has no biases to reset, and options that would need a new fit."""
    method = options.method
    if not ((method.recalibrates and model.terms.promises_parity) or _is_imported(model)):
        detail = (
            "Only a model whose biases were set for actual parity, by 'thresholds' or "
            f"'group_blind', can be recalibrated. Fit this {quote(method.name)} model again."
        )
        raise InputError("cannot_recalibrate", detail)
    before, after = model.spec, options.as_spec()
    for name in before:  # a later release may add options, with defaults
        if name not in _CHANGEABLE and before.get(name) != after.get(name):
            detail = f"A recalibration only moves the cuts, and cannot change `{name}`. Fit again."
            raise InputError("cannot_recalibrate", detail, name)


def options_of(model: Model) -> Options:
    """A recalibration is a new request, and so is checked as one."""
    return resolve_options(
        model.spec | ({"learner": AlreadyTrained()} if _is_imported(model) else {})
    )


def _is_imported(model: Model) -> bool:
    return isinstance(model.scorer, Imported)


def at_rate(options: Options, selection_rate: float | None) -> Options:
    """The options of a recalibration to this share approved, or with None to the model's own."""
    if selection_rate is None:
        return options
    return options.at_rate(checked("selection_rate", Share, selection_rate))


def recalibrate(
    model: Model,
    frame: pl.DataFrame,
    options: Options,
    *,
    earlier: Card | None = None,
    overlap: Overlap | None = None,
    units: Mapping[str, str] | None = None,
) -> tuple[Model, Card]:
    """Restore parity on the rows of `frame`, at the model's own selection rate.

    A `selection_rate` in `options` replaces that rate. Every figure on the card is of these
    rows. `held_out` and `previous`, the old biases' figures, leave out those that `overlap` says
    trained the scorer. The scorer's warnings come from `earlier`, the model's own card.
    """
    check_recalibration(model, options)
    if not options.learner.learns:
        overlap = Overlap(np.zeros(frame.height, dtype=bool))
    outcomes, unread = _outcomes(model, frame)
    sample, usable, left_out, unknown, unfamiliar = _read(model, frame, outcomes, units)
    _check_groups(model, sample, left_out, unknown)
    order = sample.random_order(options.seed)
    sample = sample.take(order)
    unseen = np.ones(len(sample), bool) if overlap is None else ~overlap.trained[usable[order]]
    rate = options.goal.selection_rate
    goal = replace(
        options.goal,
        selection_rate=rate if isinstance(rate, float) else model.selection_rate,
        objective="total_score",
    )
    rule = options.method.recalibrate(model.rule, sample, goal)
    (trial,) = hold_out(
        sample, [lambda t: options.method.recalibrate(model.rule, t.sample, goal)], among=unseen
    )

    scores = rule.scores(sample.matrix, sample.groups)
    judged = options.at_rate(goal.selection_rate)
    evidence = Evidence(judged, model.groups, sample, rule, scores, trial, baseline=None)
    terms = replace(Terms.of(options), attribute_use=model.terms.attribute_use)
    renewed = replace(model, spec=options.as_spec(), terms=terms)
    renewed = renewed.with_rule(rule, sample, scores)
    proxies = data_warnings.strongest_proxies(associations.strengths(sample)[1])
    warnings = [
        *trained_rows(unseen, None if overlap is None else overlap.doubtful),
        *unknown,
        *unfamiliar,
        *gap_with_rows_left_out(evidence, renewed, frame),
        *blind_spots(evidence, proxies),
        *outcomes_missing(sample, model.groups, judged),
        *rule_warnings(evidence),
        *reversed_features(evidence),
        *data_warnings.rows_left_out(left_out),
        *unread,
    ]
    if earlier is not None:
        rate_now_set = model.terms.goal.selection_rate is None and rate is not None
        warnings += list(inherited(earlier, warnings, rate_now_set=rate_now_set))
    card = assemble(evidence, left_out=left_out, proxies=proxies, warnings=warnings)
    new = sample.take(np.flatnonzero(unseen))
    previous = Tally.of(new, model.rule.decide(sample)[unseen]).figures(model.reference)
    trained = None if overlap is None or overlap.doubtful else len(sample) - len(new)
    # Keeping the rate aimed at, not the one reached, stops it drifting over many recalibrations.
    renewed = replace(renewed, selection_rate=goal.fixed_rate(sample.labels) or 0.0)
    card = replace(card, previous=previous, trained_rows=trained)
    return renewed, as_measured(card, renewed) if _is_imported(model) else card


def _read(
    model: Model, frame: pl.DataFrame, outcomes: Ints, units: Mapping[str, str] | None
) -> tuple[Sample, Ints, dict[str, int], list[Notice], list[Notice]]:
    rows = read_frame(model, frame, id_column=model.id_column, needs_group=True, units=units)
    reasons: dict[str, Bools] = {code: np.zeros(frame.height, dtype=bool) for code in _SKIPPED}
    for row, error in list(rows.errors.items()):
        if error.code in _SKIPPED:
            reasons[error.code][row] = True
            del rows.errors[row]
    rows.refuse_any_error()

    if model.terms.goal.equal_opportunity:
        reasons |= {"ignored": outcomes == IGNORED}
    usable, left_out = leave_out(reasons)
    draws = None
    if model.id_column is not None:
        ids = lottery_ids(frame, Columns(frame).spelling(model.id_column), usable)
        draws = lottery_draws(model.terms.seed, ids)
    sample = Sample(
        rows.matrix.take(usable),
        outcomes[usable] == FAVORABLE,
        rows.groups[usable],
        len(model.groups),
        model.reference,
        draws,
        labelled=np.isin(outcomes[usable], (FAVORABLE, UNFAVORABLE)),
    )
    return (
        mark_copies(sample),
        usable,
        left_out,
        list(_unknown_groups(model, frame, reasons["unknown_group"])),
        rows.summary(above_share=_STRAY_SHARE),
    )


def _unknown_groups(model: Model, frame: pl.DataFrame, unknown: Bools) -> Iterator[Notice]:
    if not unknown.any():
        return
    table = Columns(frame.filter(unknown))
    columns = {name: categorize(table.cells(name)) for name in model.sensitive}
    found, _ = form_groups(columns, max_groups=frame.height)
    new, known = (
        listing(describe(groups.named(g)) for g in range(len(groups)))
        for groups in (found, model.groups)
    )
    yield Notice(
        "unknown_group",
        f"The model does not know {new} ({unknown.sum():,} of {len(unknown):,} rows), so no figure "
        f"covers them. Its groups are {known}. Write the groups as it does, or fit again.",
    )


def _outcomes(model: Model, frame: pl.DataFrame) -> tuple[Ints, list[Notice]]:
    """Each row's outcome. Where none is needed, a new value such as "pending" counts as none."""
    table, needed = Columns(frame), model.terms.goal.equal_opportunity
    if not table.count(model.target):
        if needed:
            detail = f"Equal opportunity is set on true outcomes. Add {quote(model.target)}."
            raise InputError("unknown_column", detail, "dataset_id")
        return np.full(frame.height, EMPTY), []

    # The unfavorable value is known by now, so no other may pass for it.
    labels = replace(model.labels, unfavorable=model.labels.unfavorable or model.decisions[:1])
    found, known = categorize(table.cells(model.target)), labels.meanings()
    new = [label for label in found.labels if identity(label) not in known]
    unknown = f"{quote(model.target)} holds {listing(new)}, which the model was not fitted to."
    if new and needed:
        raise InputError("unlisted_label", f"{unknown} Empty those cells.", "dataset_id")
    outcomes = read_outcomes(model.target, found, replace(labels, ignore=[*labels.ignore, *new]))
    warning = Notice("unknown_outcome", f"{unknown} Those rows count as having no outcome yet.")
    return outcomes, [warning] if new else []


def _check_groups(
    model: Model, sample: Sample, left_out: dict[str, int], unknown: list[Notice]
) -> None:
    goal = model.terms.goal
    short = sample.count(goal.counted(sample.labels)) < MIN_CUT_ROWS
    # A blind rule's weights all hang together, so none can be kept from before.
    needed = model.scorer.balanced if isinstance(model.scorer, Blend) else np.arange(0)
    lacking = short & np.isin(np.arange(len(short)), [model.reference, *needed])
    lacking = short if np.count_nonzero(~short) < 2 else lacking
    # A group that lacks rows, beside an unknown one that has enough, was likely respelled.
    if lacking.any() and left_out.get("unknown_group", 0) >= MIN_CUT_ROWS:
        raise InputError("unknown_group", unknown[0].message, "dataset_id")
    if lacking.any():
        names = (describe(model.groups.named(g)) for g in np.flatnonzero(lacking).tolist())
        rows = "favorable rows" if goal.equal_opportunity else "rows"
        detail = (
            f"There are fewer than {MIN_CUT_ROWS} {rows} of {listing(names)}, too few to "
            "recalibrate on. Upload more recent applicants."
        )
        causes = (notice.message for notice in [*data_warnings.rows_left_out(left_out), *unknown])
        detail = " ".join([detail, *causes])
        raise InputError("too_few_rows", detail, "dataset_id")
