"""A model that was trained elsewhere, given cuts and a card on a table of applicants."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairness.card import associations, data_warnings, imports
from fairness.card.assembly import assemble
from fairness.card.blind_spots import blind_spots, gap_with_rows_left_out
from fairness.card.coverage import outcomes_missing
from fairness.card.evidence import Evidence
from fairness.card.held_out import Trial
from fairness.card.progress import Progress, unreported
from fairness.card.ranking import RankingSums
from fairness.card.results import Card
from fairness.card.rule_warnings import rule_warnings
from fairness.card.tally import Tally
from fairness.core.arrays import Floats
from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from fairness.data.copies import mark_copies
from fairness.data.encoding import (
    Column,
    Feature,
    Matrix,
    cells,
    encode_for_training,
    number_fault,
    read_codes,
    read_numbers,
)
from fairness.data.groups import default_reference
from fairness.data.sample import Sample
from fairness.methods.options import Options
from fairness.model import Model
from fairness.model.task import Prepared, Task, lottery_draws, lottery_ids, outline_of
from fairness.rules import choose_cuts
from fairness.rules.curve import cut_at_rate
from fairness.rules.rule import Cuts, Rule
from fairness.scorers.imported import Imported
from fairness.scorers.imported.inputs import Input, Opened
from fairness.serving.results import Notice


@dataclass(frozen=True)
class Claims:
    """What the owner says of the model. Without a `cutoff`, the options have a selection rate."""

    higher_is_favorable: bool
    cutoff: float | None = None
    check_column: str | None = None


def import_model(
    opened: Opened,
    frame: pl.DataFrame,
    task: Task,
    options: Options,
    claims: Claims,
    *,
    progress: Progress = unreported,
) -> tuple[Model, Card]:
    """Nothing is learned, so every figure is of all the rows. `task.target` may be empty."""
    outline = outline_of(frame, task, options)
    features, columns = zip(
        *(_encode(frame, own, task.units) for own in opened.inputs), strict=True
    )
    features = tuple(replace(each, missing=task.missing.get(each.name, ())) for each in features)
    matrix, sign = Matrix(features, columns), 1.0 if claims.higher_is_favorable else -1.0
    scorer = Imported(opened.engine, sign, [_lookup(each) for each in opened.inputs])
    imports.check_speed(scorer, matrix)
    progress(0.3, "Scoring the applicants")
    scores = _all_scores(scorer, matrix)
    if scorer.engine.link == "probability" and np.abs(sign * scores - 0.5).max() > 0.5 + 1e-6:
        # An ONNX classifier without probabilities, such as an SVM, gives margins in their place.
        scorer = replace(scorer, engine=replace(scorer.engine, link="identity"))
    _check_cutoff(scorer, claims.cutoff)
    doubts = [Notice(*doubt) for doubt in opened.doubts.items()]
    unchecked = imports.check_outputs(scorer, scores, frame, claims.check_column, doubts)

    progress(0.8, "Writing the card")
    rows, lottery = outline.rows, options.lottery_column
    sample = Sample(
        matrix.take(rows),
        outline.labels,
        outline.codes,
        len(outline.groups),
        outline.reference,
        lottery_draws(options.seed, lottery_ids(frame, lottery, rows)) if lottery else None,
        outline.labelled,
    )
    scores = scores[rows]
    scorer = scorer.centered(sample.matrix, scores)
    plain, rule, judged = _rules(scorer, sample, scores, options, claims.cutoff)
    if task.reference is None and not len(sample.known_labels):
        approved = sample.count(plain.favorable(scores, sample.groups))
        reference = default_reference(approved, sample.count(), outline.groups.labels)
        sample = replace(sample, reference=reference)
    sample = mark_copies(sample)
    trials = (_trial(each, sample, scores) for each in (rule, plain))
    evidence = Evidence(judged, outline.groups, sample, rule, scores, *trials)

    prepared = Prepared(
        sample, outline.groups, outline.decisions, outline.left_out, outline.merged, rows
    )
    model = Model.of(rule, sample, scores, prepared=prepared, task=task, options=options)
    if model.sensitive_inputs:
        model = replace(model, terms=replace(model.terms, attribute_use="decision"))
    proxies = data_warnings.strongest_proxies(associations.strengths(sample)[1])
    proxies = [proxy for proxy in proxies if proxy.feature not in model.sensitive]
    warnings = [
        *imports.backwards(sample, scores),
        *unchecked,
        *doubts,
        *imports.input_warnings(model, matrix),
        *gap_with_rows_left_out(evidence, model, frame),
        *outcomes_missing(sample, outline.groups, judged),
        *rule_warnings(evidence),
        *data_warnings.stand_ins(proxies),
        *blind_spots(evidence, proxies),
        *data_warnings.rows_left_out(outline.left_out),
        *data_warnings.merged_spellings(outline.merged),
    ]
    card = assemble(evidence, left_out=outline.left_out, proxies=proxies, warnings=warnings)
    baseline = card.baseline if rule.reads_group else None
    return model, imports.as_measured(replace(card, baseline=baseline), model)


def _encode(frame: pl.DataFrame, given: Input, units: Mapping[str, str]) -> tuple[Feature, Column]:
    """The model's own categories, and no stand-in: it deals with an empty cell in its own way."""
    name, values = given.column, cells(frame, given.column)
    if given.numbers is not None:
        labels = tuple(given.numbers)
        keys = tuple(identity(label) or "" for label in labels)
        feature = Feature(name, False, keys, labels, imported=True)
        codes = read_codes(feature, values)
        return replace(feature, never_empty=not feature.is_empty(codes).any()), codes
    numbers, faulty = read_numbers(values)
    if faulty.any():
        row = int(faulty.argmax())
        detail = f"Row {row + 1:,}: {number_fault(name, values[row])}"
        raise InputError("invalid_number", detail, "dataset_id")
    alone, rows = pl.DataFrame({name: numbers}), np.arange(len(numbers))
    feature, _, _ = encode_for_training(alone, name, rows, max_categories=0)
    return replace(feature, stand_in=None, unit=units.get(name, ""), imported=True), numbers


def _lookup(given: Input) -> list[float] | None:
    return None if given.numbers is None else [math.nan, given.unknown, *given.numbers.values()]


def _check_cutoff(scorer: Imported, cutoff: float | None) -> None:
    is_probability = scorer.engine.link in ("logistic", "probability")
    if cutoff is not None and is_probability and not 0 <= cutoff <= 1:
        detail = f"The model gives a probability, so `cutoff` is from 0 to 1, not {quote(cutoff)}."
        raise InputError("invalid_option", detail, "cutoff")


def _all_scores(scorer: Imported, matrix: Matrix) -> Floats:
    scores = scorer.scores(matrix, np.zeros(len(matrix), dtype=np.int32))
    if not len(lacking := np.flatnonzero(~np.isfinite(scores))):
        return scores
    error = scorer.refusal(matrix.features, [column[lacking[0]] for column in matrix.columns])
    more = f" {len(lacking) - 1:,} more rows cannot be scored either." if len(lacking) > 1 else ""
    raise InputError(error.code, f"Row {lacking[0] + 1:,}: {error.detail}{more}", "file")


def _rules(
    scorer: Imported, sample: Sample, scores: Floats, options: Options, cutoff: float | None
) -> tuple[Rule, Rule, Options]:
    """The rule with one cut, the rule to serve, and the options with the rate that both aim at."""
    if cutoff is None:
        rate = options.goal.fixed_rate(sample.known_labels) or 0.0
        bias = cut_at_rate(scores, rate, ties="together")[0]
    else:
        bias = 0.0 - scorer.threshold(cutoff)
        rate = float(np.mean(scores + bias >= 0))
        options = options.at_rate(rate)
    plain = Rule(scorer, Cuts.at(np.array([bias])), scores)
    if not options.method.promises_parity:
        return plain, plain, options
    goal, labelled = options.goal, sample.labelled
    if not len(sample.known_labels):
        goal, labelled = replace(goal, objective="total_score"), None
    groups = sample.groups
    cuts = choose_cuts(scores, sample.labels, groups, sample.group_count, goal, labelled=labelled)
    return plain, Rule(scorer, cuts, scores), options


def _trial(rule: Rule, sample: Sample, scores: Floats) -> Trial:
    tally = Tally.of(sample, rule.favorable(scores, sample.groups, sample.draws))
    return Trial(tally, tally.approved.astype(float), RankingSums.of(rule, sample, scores))
