"""Deciding on past applicants again, with nothing logged."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl
from sqlalchemy import ColumnElement, Row, case, func, select

from fairness.core.errors import InputError
from fairness.model import Model
from fairness.serving.deciding import Decider
from fairness.serving.frames import decide_rows, read_frame
from service.decisions.catalog import group_columns
from service.models.columns import columns_for, has_columns
from service.storage.records import DecisionRecord as Logged
from service.storage.store import Store
from service.tables import Kind, Table
from service.validation.schemas import Reason

# Why an entry is not decided again. A seat depends on the other applicants, not on a cut.
SKIPPED = case(
    (Logged.trial.is_not(None), "trial"),
    (Logged.voided.is_not(None), "voided"),
    (Logged.source == "selection", "selection"),
)

# An error's own words may quote an applicant, so only its kind is kept.
_FAULTS: dict[str, Reason] = {"missing_group": "no_group", "missing_feature": "input_not_logged"}
_ANSWERS = {"favorable": pl.Boolean, "warned": pl.Boolean, "fault": pl.String}
_CELLS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Redecided:
    answers: list[pl.DataFrame]  # per model; a row with a `fault` has no decision
    groups: list[pl.Series]  # those of the models' sensitive columns that the source has
    skipped: dict[Reason, int] = field(default_factory=dict)


def sensitive_columns(models: Sequence[Model]) -> list[str]:
    columns: list[str] = []
    for model in models:
        columns += [name for name in model.sensitive if not has_columns(columns, [name])]
    return columns


def from_table(table: Table, models: Sequence[Model], report: Callable[[float], None]) -> Redecided:
    answers = []
    for done, model in enumerate(models):
        report(done / len(models))
        own = table.without(model.missing)
        units, parts = own.units(model.inputs), [pl.DataFrame(schema=_ANSWERS)]
        for chunk in own.chunks(columns_for(model, own), rows=_CELLS_AT_ONCE // len(own.names)):
            rows = read_frame(model, chunk.typed, id_column=model.id_column, units=units)
            faults = [None if error is None else "refused" for error in chunk.errors]
            for row, error in rows.errors.items():
                faults[row] = _FAULTS.get(error.code, "refused")
            decided = decide_rows(model, rows, explain=False)
            columns = decided["favorable"], decided["warning"].is_not_null(), faults
            parts.append(pl.DataFrame(dict(zip(_ANSWERS, columns, strict=True)), _ANSWERS))
        answers.append(pl.concat(parts))
    held = [name for name in sensitive_columns(models) if has_columns(table.names, [name])]
    kinds: dict[str, Kind] = dict.fromkeys(held, "category")
    return Redecided(answers, table.select(kinds).collect().get_columns())


def from_log(
    store: Store,
    period: Sequence[ColumnElement[bool]],
    models: Sequence[Model],
    report: Callable[[float], None],
) -> Redecided:
    query = select(Logged.inputs, Logged.sensitive, Logged.applicant_id)
    size = _CELLS_AT_ONCE // (10 + max(len(model.inputs) for model in models))
    query = query.where(*period, SKIPPED.is_(None)).execution_options(yield_per=size)
    reasons = select(SKIPPED.label("reason")).where(*period).subquery().c.reason
    parts = [[pl.DataFrame(schema=_ANSWERS)] for _ in models]
    groups = pl.Series(dtype=pl.String)
    with store.database.snapshot() as session:
        counts = dict(session.execute(select(reasons, func.count()).group_by(reasons)).all())
        for entries in session.connection().execute(query).partitions():
            report(len(groups) / counts[None])
            groups.append(pl.Series([each.sensitive for each in entries], dtype=pl.String))
            for model, own in zip(models, parts, strict=True):
                own.append(_decide(model, entries))
    columns = group_columns(groups, sensitive_columns(models))
    return Redecided(
        [pl.concat(own) for own in parts],
        [each for each in columns if each.count()],
        {reason: count for reason, count in counts.items() if reason},
    )


def _decide(model: Model, entries: Sequence[Row[str, str | None, str | None]]) -> pl.DataFrame:
    """An input that was never logged is a fault: to score it as empty would invent an applicant."""
    decider, applicants = Decider(model), []
    faults: list[Reason | None] = []
    for entry in entries:
        record = json.loads(entry.inputs) | json.loads(entry.sensitive or "{}")
        record |= {model.id_column: entry.applicant_id} if model.id_column else {}
        try:
            applicants += decider.read([record])
            faults.append(None)
        except InputError as error:
            faults.append(_FAULTS.get(error.code, "refused"))
    decided = ((d.favorable, bool(d.warnings)) for d in decider.decide(applicants, explain=False))
    rows = [(None, None, fault) if fault else (*next(decided), None) for fault in faults]
    return pl.DataFrame(rows, _ANSWERS, orient="row")
