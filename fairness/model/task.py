"""What to learn from a table, whether it can be learned, and the sample that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fairness.core.arrays import Bools, Floats, Ints
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import Value, identity
from fairness.data.categories import MISSING, Categories, categorize
from fairness.data.copies import mark_copies
from fairness.data.directions import check_directed_columns, directed
from fairness.data.encoding import Column, Feature, Matrix, cells, encode_for_training, read_codes
from fairness.data.groups import Groups, default_reference, describe, form_groups
from fairness.data.outcomes import EMPTY, FAVORABLE, IGNORED, Labels, read_outcomes
from fairness.data.sample import Sample
from fairness.methods.options import Options
from fairness.rules.rule import lottery_draw

# Five folds need a few rows each.
MIN_ROWS = 10

# Per column, the spellings of each value that was written in more than one way.
Merged = dict[str, dict[str, tuple[str, ...]]]


@dataclass(frozen=True)
class Task:
    """Column names are spelled as in the frame."""

    target: str  # empty for an import that is measured without outcomes
    labels: Labels
    sensitive: tuple[str, ...]
    features: tuple[str, ...]
    reference: Mapping[str, Value] | None = None
    max_groups: int = 200
    max_categories: int = 1000
    units: Mapping[str, str] = field(default_factory=dict)  # `%` or a currency, by feature
    # By feature, the values that mean "no value". The frame has them empty already.
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Prepared:
    """A table's usable rows, encoded but not yet shuffled, and what a model must know of them."""

    sample: Sample
    groups: Groups
    decisions: tuple[Value, Value]  # how to write an unfavorable and a favorable decision
    left_out: dict[str, int]  # rows, by reason
    merged: Merged
    rows: Ints  # the usable rows' places in the table


@dataclass(frozen=True)
class Outline:
    """All that can be known without reading the features."""

    rows: Ints
    labels: Bools
    labelled: Bools | None
    groups: Groups
    codes: Ints
    reference: int
    decisions: tuple[Value, Value]
    left_out: dict[str, int]
    merged: Merged


def check_fit(frame: pl.DataFrame, task: Task, options: Options) -> None:
    """Refuse what can be refused early. Of a feature that has no order, only the dtype is read."""
    _check_columns(frame, task, options)
    outline = outline_of(frame, task, options)
    if options.lottery_column is not None:
        lottery_ids(frame, options.lottery_column, outline.rows)
    for name in options.ordered_columns:
        _encode(frame, name, outline, task, options)


def prepare(
    frame: pl.DataFrame, task: Task, options: Options, *, has_score: Bools | None = None
) -> Prepared:
    """Check a table as `check_fit` does, and encode its usable rows."""
    _check_columns(frame, task, options)
    has_score = scored_rows(frame, options) if has_score is None else has_score
    outline = outline_of(frame, task, options, has_score=has_score)
    features, columns, spellings = zip(
        *(_encode(frame, name, outline, task, options) for name in task.features),
        strict=True,
    )
    features = tuple(
        replace(each, unit=task.units.get(each.name, ""), missing=task.missing.get(each.name, ()))
        for each in features
    )
    draws = None
    if options.lottery_column is not None:
        ids = lottery_ids(frame, options.lottery_column, outline.rows)
        draws = lottery_draws(options.seed, ids)
    sample = Sample(
        Matrix(features, columns),
        outline.labels,
        outline.codes,
        len(outline.groups),
        outline.reference,
        draws,
        outline.labelled,
    )
    merged = outline.merged | dict(zip(task.features, spellings, strict=True))
    return Prepared(
        mark_copies(sample),
        outline.groups,
        outline.decisions,
        outline.left_out,
        merged,
        outline.rows,
    )


def _encode(
    frame: pl.DataFrame, name: str, outline: Outline, task: Task, options: Options
) -> tuple[Feature, Column, dict[str, tuple[str, ...]]]:
    """A model knows only the categories that occur with an outcome, and warns of any other."""
    rows, max_categories = outline.rows, task.max_categories
    feature, column, merged = encode_for_training(frame, name, rows, max_categories=max_categories)
    if outline.labelled is not None:
        learned = rows[outline.labelled]
        known, _, _ = encode_for_training(frame, name, learned, max_categories=max_categories)
        # A declined applicant's numbers are no fault of input, so the usual range is everyone's.
        feature = replace(known, spans=feature.spans, whole=feature.whole)
    if way := (options.directions or {}).get(name):
        values = () if feature.is_number else categorize(cells(frame, name).gather(rows)).labels
        feature = directed(feature, way, values=values)
    if feature.is_ordered or (outline.labelled is not None and not feature.is_number):
        column = read_codes(feature, cells(frame, name).gather(rows))
    return feature, column, merged


def scored_rows(frame: pl.DataFrame, options: Options) -> Bools:
    """The rows that have a score, if the learner needs one."""
    if options.score_column is None:
        return np.ones(frame.height, dtype=bool)
    scores = cells(frame, options.score_column).cast(pl.Float64)
    return scores.is_not_nan().fill_null(False).to_numpy()


def read_ids(values: pl.Series) -> pl.Series:
    """Applicants' ids as trimmed text, and null where there is none."""
    if values.dtype.is_float():
        return pl.Series([identity(value) for value in values], dtype=pl.String)
    return values.cast(pl.String).str.strip_chars().replace("", None)


def lottery_draws(seed: int, ids: pl.Series) -> Floats:
    return np.fromiter((lottery_draw(seed, each or "") for each in ids), float, len(ids))


def leave_out(reasons: Mapping[str, Bools]) -> tuple[Ints, dict[str, int]]:
    """The rows that no reason applies to, and the others counted under their first reason."""
    usable, counts = np.ones_like(next(iter(reasons.values()))), {}
    for reason, applies in reasons.items():
        if count := int(np.count_nonzero(usable & applies)):
            counts[reason] = count
        usable &= ~applies
    return np.flatnonzero(usable), counts


def _check_columns(frame: pl.DataFrame, task: Task, options: Options) -> None:
    if not task.sensitive:
        raise InputError("invalid_columns", "Name at least one sensitive column.", "sensitive")
    if not task.features:
        detail = "No column is left to learn from. Name at least one in `features`."
        raise InputError("no_features", detail, "features")
    roles = {task.target: "target"}
    named = {"sensitive": task.sensitive, "features": task.features}
    if options.id_column is not None:
        named["id_column"] = (options.id_column,)
    for role, columns in named.items():
        for column in columns:
            if column in roles:
                detail = (
                    f"Column {quote(column)} is named in `{roles[column]}` and again in "
                    f"`{role}`. Name it once."
                )
                raise InputError("invalid_columns", detail, role)
            roles[column] = role
    schema = frame.schema
    is_number = {name: schema[name].is_numeric() for name in task.features}
    options.learner.check_columns(is_number)
    check_directed_columns(options.directions or {}, is_number)


def outline_of(
    frame: pl.DataFrame, task: Task, options: Options, *, has_score: Bools | None = None
) -> Outline:
    has_score = np.ones(frame.height, dtype=bool) if has_score is None else has_score
    nothing = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    target = categorize(cells(frame, task.target) if task.target else nothing)
    outcomes = read_outcomes(task.target, target, task.labels)
    sensitive = {name: categorize(cells(frame, name)) for name in task.sensitive}
    rows, left_out = leave_out(
        {
            "ignored": outcomes == IGNORED,
            "missing_group": np.any([c.codes == MISSING for c in sensitive.values()], axis=0),
            "missing_score": ~has_score,
        }
    )
    labels, labelled = outcomes[rows] == FAVORABLE, outcomes[rows] != EMPTY
    empty = int(np.count_nonzero(~labelled))
    if task.target:
        _check_rows(len(rows) - empty, ({"missing_target": empty} if empty else {}) | left_out)
        _check_labels(labels[labelled], task, target, empty=empty)
    elif len(rows) < MIN_ROWS:
        detail = f"At least {MIN_ROWS} rows must have a group, and {len(rows)} do. Upload more."
        raise InputError("too_few_rows", detail, "dataset_id")

    if len(rows) < frame.height:
        sensitive = {name: categorize(cells(frame, name).gather(rows)) for name in sensitive}
    groups, codes = form_groups(sensitive, max_groups=task.max_groups)
    _check_groups(groups, options)
    if task.reference is None:
        known = np.bincount(codes, labelled if task.target else None)
        reference = default_reference(np.bincount(codes, labels), known, groups.labels)
    else:
        reference = groups.find(task.reference, field="reference")

    favorable = task.labels.favorable[0]
    spelled = target.labels[target.codes[rows[labelled & ~labels][0]]] if task.target else ""
    unfavorable = next(iter(task.labels.unfavorable), _in_type_of(favorable, spelled))
    merged = {name: values.merged for name, values in {task.target: target, **sensitive}.items()}
    decisions = (unfavorable, favorable)
    partly = labelled if empty else None
    return Outline(rows, labels, partly, groups, codes, reference, decisions, left_out, merged)


def _in_type_of(favorable: Value, unfavorable: str) -> Value:
    """Write an unlisted unfavorable value as the favorable one was: 0 beside 1, not "0.0"."""
    key = identity(unfavorable) or ""
    if isinstance(favorable, str):
        return unfavorable
    if isinstance(favorable, bool):
        return {"true": True, "false": False}.get(key, unfavorable)
    try:
        number = type(favorable)(key)
    except ValueError:
        return unfavorable
    return number if identity(number) == key and np.isfinite(float(key)) else unfavorable


def _check_rows(count: int, left_out: Mapping[str, int]) -> None:
    if count < MIN_ROWS:
        reasons = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in left_out.items())
        detail = (
            f"A fit needs at least {MIN_ROWS} rows with an outcome and a group, and there are "
            f"{count}{f' (left out: {reasons})' if reasons else ''}. Upload more rows."
        )
        raise InputError("too_few_rows", detail, "dataset_id")


def _check_labels(labels: Bools, task: Task, target: Categories, *, empty: int) -> None:
    if labels.all() or not labels.any():
        detail = (
            f"{'Every' if labels.any() else 'No'} usable row of {quote(task.target)} is "
            f"favorable, so there is nothing to learn. Its values are {listing(target.labels)}; "
            "a fit needs favorable and unfavorable rows."
        )
        if empty:
            detail += (
                f" Its {empty:,} empty cells mean that the outcome is not known. If they stand "
                "for the other outcome, write that in them."
            )
        raise InputError("one_label", detail, "favorable")


def _check_groups(groups: Groups, options: Options) -> None:
    if len(groups) < 2:
        detail = (
            f"Every usable row is in the group {quote(describe(groups.named(0)))}. "
            "Parity needs at least two groups: choose another sensitive column."
        )
        raise InputError("one_group", detail, "sensitive")
    if options.method.two_groups_only and len(groups) > 2:
        detail = (
            f"The method {quote(options.method.name)} is defined for two groups, and "
            f"{listing(groups.columns)} gives {len(groups):,}. Use the method 'thresholds', "
            "which takes any number."
        )
        raise InputError("two_groups_only", detail, "method")


def lottery_ids(frame: pl.DataFrame, column: str, rows: Ints) -> pl.Series:
    """The ids of the given rows, if they can tell applicants apart."""
    ids = read_ids(cells(frame, column)).gather(rows)
    if ids.null_count():
        row = rows[ids.is_null().arg_true()[0]] + 1
        detail = f"Row {row:,} has no {quote(column)}. A lottery needs every applicant's id."
        raise InputError("missing_id", detail, "id_column")
    # An applicant may apply again, but a column of few values would draw for whole blocks.
    if 2 * ids.n_unique() < len(ids):
        detail = (
            f"Column {quote(column)} has {ids.n_unique():,} different values in "
            f"{len(ids):,} rows. A lottery needs a column that tells applicants apart."
        )
        raise InputError("repeated_id", detail, "id_column")
    return ids
