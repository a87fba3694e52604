"""Reading a frame, and deciding on its columns. A bad row gets an error, and the others stand."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from fairness.core.arrays import Bools, Floats, Ints
from fairness.core.errors import InputError, listing, quote
from fairness.core.values import find_column, identity
from fairness.data.categories import MISSING, categorize
from fairness.data.encoding import (
    RARE_CODE,
    Column,
    Matrix,
    cells,
    number_fault,
    read_codes,
    read_numbers,
)
from fairness.data.missing import without_codes
from fairness.model import Model
from fairness.model.task import lottery_draws, read_ids
from fairness.serving import reasons, unfamiliar
from fairness.serving.results import (
    Applicant,
    InputWarning,
    Notice,
    group_fault,
    missing_id,
    missing_score,
)


@dataclass
class Rows:
    """A frame as a model reads it. Messages are kept by the row's position."""

    matrix: Matrix
    groups: Ints  # MISSING where the group is not a known one
    ids: pl.Series
    inputs: list[pl.Series]  # per feature, as the log shows them
    errors: dict[int, InputError] = field(default_factory=dict)
    warnings: dict[int, list[InputWarning]] = field(default_factory=dict)

    def warn(self, where: Bools | pl.Series, warning: InputWarning) -> None:
        for row in np.flatnonzero(where).tolist():
            self.warnings.setdefault(row, []).append(warning)

    def warn_of_ids(self, column: str, *, repeated: pl.Series) -> None:
        self.warn(self.ids.is_null(), unfamiliar.blank_id(column))
        self.warn(self.ids.is_not_null() & repeated, unfamiliar.repeated_id(column))

    def be_strict(self) -> None:
        """Turn the warnings so far into errors."""
        for row, warnings in self.warnings.items():
            self.errors.setdefault(row, unfamiliar.strict_refusal(warnings))

    def summary(self, *, above_share: float = 0) -> list[Notice]:
        """A notice for each kind of warning, with its count of rows."""
        counts = unfamiliar.count_codes(self.warnings.values())
        least = above_share * len(self.ids)
        return unfamiliar.summarize({code: n for code, n in counts.items() if n > least})

    def applicants(self, rows: Ints) -> list[Applicant]:
        """Those of these rows, none of which may have an error."""
        names = [feature.name for feature in self.matrix.features]
        each = zip(
            rows.tolist(),
            zip(*(column[rows].tolist() for column in self.matrix.columns), strict=True),
            zip(*(values.gather(rows).to_list() for values in self.inputs), strict=True),
            self.groups[rows].tolist(),
            self.ids.gather(rows).to_list(),
            strict=True,
        )
        return [
            Applicant(
                list(encoded),
                dict(zip(names, inputs, strict=True)),
                self.warnings.get(row, []),
                None if group == MISSING else group,
                applicant_id,
            )
            for row, encoded, inputs, group, applicant_id in each
        ]

    def refuse_any_error(self) -> None:
        if self.errors:
            row = min(self.errors)
            others = len(self.errors) - 1
            more = f" {others:,} more rows cannot be scored either." if others else ""
            error = self.errors[row]
            raise InputError(error.code, f"Row {row + 1:,}: {error.detail}{more}", "dataset_id")


def read_frame(
    model: Model,
    frame: pl.DataFrame,
    *,
    id_column: str | None,
    needs_group: bool = False,
    units: Mapping[str, str] | None = None,
) -> Rows:
    """Read `frame`. With `needs_group`, a row needs a known group even if the rule does not.

    `units` has the `%` or currency, if any, that each numeric feature had in its file.
    """
    table = Columns(frame)
    errors: dict[int, InputError] = {}
    ids = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    if id_column is not None:
        ids = read_ids(table.cells(id_column, field="id_column"))
        if model.id_column is not None:
            error = InputError("missing_id", missing_id(id_column))
            errors.update(dict.fromkeys(ids.is_null().arg_true(), error))
    needs_group |= model.uses_sensitive_at_decision
    groups = _read_groups(model, table, errors if needs_group else None)

    columns: list[Column] = []
    inputs = []
    for feature in model.features:
        values = without_codes(table.cells(feature.name), feature.missing)
        if feature.is_number:
            columns.append(_read_numbers(model, feature.name, values, errors))
            values = pl.Series(columns[-1], nan_to_null=True)
        else:
            columns.append(read_codes(feature, values))
        inputs.append(values)
    rows = Rows(Matrix(model.features, tuple(columns)), groups, ids, inputs, errors)
    if model.scorer.is_partial:
        scores = model.scorer.scores(rows.matrix, np.zeros_like(groups))
        for row in np.flatnonzero(np.isnan(scores)).tolist():
            errors.setdefault(row, model.scorer.refusal(model.features, [c[row] for c in columns]))
    _warn_of_values(rows, units or {})
    return rows


def _warn_of_values(rows: Rows, units: Mapping[str, str]) -> None:
    matrix, all_empty = rows.matrix, np.ones(len(rows.matrix), dtype=bool)
    for feature, column, values in zip(matrix.features, matrix.columns, rows.inputs, strict=True):
        empty = feature.is_empty(column)
        all_empty &= empty
        if feature.never_empty:
            rows.warn(empty, unfamiliar.unexpected_missing(feature))
        if not feature.is_number:
            odd = _picked(values, column == RARE_CODE)
            _warn_of_each(rows, odd, partial(unfamiliar.unseen_category, feature))
            continue
        unfamiliar_rows = ~(empty | feature.is_familiar(column))
        if warning := unfamiliar.other_unit(feature, units.get(feature.name), column):
            misread = ~empty & (column != 0)  # zero is the same in every unit
            rows.warn(misread, warning)
            unfamiliar_rows &= ~misread
        odd = _picked(values, unfamiliar_rows)
        _warn_of_each(rows, odd, partial(unfamiliar.unfamiliar_number, feature))
    rows.warn(all_empty, unfamiliar.ALL_MISSING)


def _warn_of_each(
    rows: Rows, cells: list[tuple[int, Any]], warning_of: Callable[[Any], InputWarning]
) -> None:
    remembered = cache(warning_of)
    for row, value in cells:
        rows.warnings.setdefault(row, []).append(remembered(value))


def column_of(frame: pl.DataFrame, name: str, *, field: str | None = None) -> pl.Series:
    """The one column of `frame` that `name` means."""
    return frame.get_column(Columns(frame).spelling(name, field=field))


class Columns:
    """A frame's columns, found by the identity of their names."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self._spellings: defaultdict[str | None, list[str]] = defaultdict(list)
        for column in frame.columns:
            self._spellings[identity(column)].append(column)

    def count(self, name: str) -> int:
        return len(self._spellings[identity(name)])

    def spelling(self, name: str, *, field: str | None = None) -> str:
        matches = self._spellings[identity(name)]
        if len(matches) > 1:
            detail = f"The columns {listing(matches)} all mean {quote(name)}. Keep only one."
            raise InputError("duplicate_column", detail, field)
        return matches[0] if matches else find_column(name, self.frame.columns, field=field)

    def cells(self, name: str, *, field: str | None = None) -> pl.Series:
        return cells(self.frame, self.spelling(name, field=field))


def _read_groups(model: Model, table: Columns, errors: dict[int, InputError] | None) -> Ints:
    """Each row's group, or MISSING. With `errors`, the group is needed and faults go there."""
    groups = model.groups
    if errors is None and any(table.count(c) != 1 for c in groups.columns):
        return np.full(table.frame.height, MISSING, dtype=np.int32)
    columns = [categorize(table.cells(name)) for name in groups.columns]
    combined = np.zeros(table.frame.height, dtype=np.int64)
    for column in columns:
        wider = combined * (len(column.identities) + 1) + column.codes + 1
        _, examples, combined = np.unique(wider, return_index=True, return_inverse=True)

    code_of = {keys: code for code, keys in enumerate(groups.identities)}
    keys = [[(*c.identities, "")[code] for code in c.codes[examples]] for c in columns]
    found = [code_of.get(key, MISSING) for key in zip(*keys, strict=True)]
    codes = np.array(found, dtype=np.int32)[combined]
    if errors is not None:
        faults: dict[int, InputError] = {}
        labels = [(*column.labels, None) for column in columns]
        for row in np.flatnonzero(codes == MISSING).tolist():
            if combined[row] not in faults:
                values = [own[c.codes[row]] for own, c in zip(labels, columns, strict=True)]
                faults[combined[row]] = _group_error(model, values)
            errors.setdefault(row, faults[combined[row]])
    return codes


def _group_error(model: Model, values: list[str | None]) -> InputError:
    columns = model.groups.columns
    empty = columns[values.index(None)] if None in values else None
    detail = group_fault(model.groups, dict(zip(columns, values, strict=True)), empty=empty)
    return InputError("unknown_group" if empty is None else "missing_group", detail)


def _read_numbers(
    model: Model, name: str, values: pl.Series, errors: dict[int, InputError]
) -> Floats:
    numbers, faulty = read_numbers(values)
    for row, value in _picked(values, faulty):
        errors.setdefault(row, InputError("invalid_number", number_fault(name, value)))
    if model.terms.score_column is not None:
        error = InputError("missing_score", missing_score(name))
        for row in np.flatnonzero(np.isnan(numbers)).tolist():
            errors.setdefault(row, error)
    return numbers


def _picked(values: pl.Series, where: Bools) -> list[tuple[int, Any]]:
    rows = np.flatnonzero(where)
    return list(zip(rows.tolist(), values.gather(rows).to_list(), strict=True))


def decide_frame(
    model: Model,
    frame: pl.DataFrame,
    *,
    explain: bool = False,
    id_column: str | None = None,
    strict: bool = False,
) -> pl.DataFrame:
    """Return a row for each row of `frame`. A bad one has its `error`, its id and nulls.

    Raises InputError only if a column is absent.
    """
    id_column = model.id_column if id_column is None else id_column
    rows = read_frame(model, frame, id_column=id_column)
    if id_column is not None:
        rows.warn_of_ids(id_column, repeated=rows.ids.is_duplicated())
    if strict:
        rows.be_strict()
    return decide_rows(model, rows, explain=explain)


def decide_rows(model: Model, rows: Rows, *, explain: bool) -> pl.DataFrame:
    groups = model.rule.visible(np.maximum(rows.groups, 0))
    scores = model.scorer.scores(rows.matrix, groups)
    draws = None if model.id_column is None else lottery_draws(model.terms.seed, rows.ids)
    biases = model.rule.cuts.applied(scores, groups, draws)
    log_odds = model.scorer.log_odds(rows.matrix, groups, scores)
    probabilities = np.full(len(scores), np.nan) if log_odds is None else expit(log_odds)
    messages = {row: " ".join(w.message for w in own) for row, own in rows.warnings.items()}
    results = {
        "favorable": pl.Series(scores + biases >= 0),
        "score": pl.Series(scores),
        "bias": pl.Series(biases),
        "probability": pl.Series(probabilities, nan_to_null=True),
        "group": pl.Series(rows.groups, dtype=pl.Int32).replace(MISSING, None),
        "score_bin": pl.Series(model.score_bins(scores, groups), dtype=pl.Int8),
        "applicant_id": rows.ids,
        "warning": _texts(messages, len(scores)),
        "error": _texts({row: error.detail for row, error in rows.errors.items()}, len(scores)),
    }
    if explain:
        found = reasons.explain(model, rows.matrix, groups, scores, biases)
        results |= {"base_value": pl.Series(found.base_values), "reasons": _reason_lists(found)}
    decided = pl.DataFrame(results)
    if not rows.errors:
        return decided
    return decided.with_columns(
        pl.when(pl.col("error").is_null()).then(pl.exclude("applicant_id", "error")).name.keep()
    )


def _texts(texts: dict[int, str], rows: int) -> pl.Series:
    return pl.Series(list(map(texts.get, range(rows))), dtype=pl.String)


def _reason_lists(found: reasons.Explanation) -> pl.Series:
    listed = pl.DataFrame(
        {
            "row": np.nonzero(found.listed)[0],
            "feature": pl.Series(found.names, dtype=pl.String).gather(found.order[found.listed]),
            "contribution": found.contributions[found.listed],
        }
    )
    lists = listed.group_by("row", maintain_order=True)
    return lists.agg(reasons=pl.struct("feature", "contribution")).get_column("reasons")
