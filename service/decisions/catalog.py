"""Reading the log: one decision, a search, a replay, or a period as a frame."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from fairness.core.errors import quote
from fairness.core.values import identity
from fairness.model import Model
from fairness.serving.deciding import decide_records
from service.decisions.entries import as_json
from service.decisions.schemas import DecisionSearch, LoggedDecision, Replay
from service.decisions.standing import DECISION, FAVORABLE, IS_REAL, seat_of
from service.kit.errors import ConflictError, NotFoundError
from service.kit.ids import id_floor
from service.kit.paging import Page, paginate
from service.models.catalog import load_version, open_version
from service.storage.records import DecisionRecord, ModelRecord
from service.storage.store import Store, require

_ROWS_PER_READ = 5_000  # no prediction runs while these become a frame
_FRAME_COLUMNS: dict[Any, pl.DataType] = {
    DecisionRecord.created_at: pl.Datetime("us", "UTC"),
    DecisionRecord.version: pl.Int64(),
    DecisionRecord.source: pl.String(),
    DecisionRecord.applicant_id: pl.String(),
    DECISION.label("decision"): pl.String(),
    FAVORABLE.label("favorable"): pl.Boolean(),
    DecisionRecord.favorable.label("recommended"): pl.Boolean(),
    DecisionRecord.reviews.is_not(None).label("reviewed"): pl.Boolean(),
    DecisionRecord.score: pl.Float64(),
    DecisionRecord.outcome: pl.Boolean(),
    DecisionRecord.sensitive: pl.String(),
}


def get_decision(store: Store, decision_id: str) -> LoggedDecision:
    with store.database.reading() as session:
        return present(require(session, DecisionRecord, decision_id, "decision"))


def search_decisions(store: Store, name: str, search: DecisionSearch) -> Page[LoggedDecision]:
    query = select(DecisionRecord).where(
        *in_period(name, search.version, search.since, search.until)
    )
    if search.applicant_id is not None:
        # As a subquery, so that the applicant's index is used and not the model's.
        theirs = DecisionRecord.applicant_id == search.applicant_id.strip()
        query = query.where(DecisionRecord.id.in_(select(DecisionRecord.id).where(theirs)))
    with store.database.reading() as session:
        require_log(session, name)
        return paginate(session, query, DecisionRecord.id, search, present)


def replaying_version(store: Store, logged: LoggedDecision) -> Model:
    try:
        _, model = open_version(store, logged.model, logged.version, trial=True)
    except NotFoundError:
        detail = f"Version {logged.version} of {quote(logged.model)} has been deleted."
        raise ConflictError("not_replayable", detail) from None
    if model.uses_sensitive_at_decision and logged.group is None:
        detail = "The rule needs the applicant's group, which has been erased."
        raise ConflictError("not_replayable", detail)
    return model


def record_of(logged: LoggedDecision, model: Model) -> dict[str, Any]:
    """All that the model read."""
    lottery_id = {model.id_column: logged.applicant_id} if model.id_column else {}
    return logged.inputs | (logged.group or {}) | lottery_id


def replay_decision(store: Store, decision_id: str) -> Replay:
    logged = get_decision(store, decision_id)
    model = replaying_version(store, logged)
    explain = not model.scorer.no_reasons
    [again] = decide_records(model, [record_of(logged, model)], explain=explain)
    # A seat depends on the other applicants too, so only its score can be replayed.
    score_only = logged.source == "selection"
    shown = logged if score_only else again
    same_decision = shown.favorable == logged.favorable
    return Replay(
        matches=same_decision and again.score == logged.score and logged.bias in (None, again.bias),
        score_only=score_only,
        decision=shown.decision,
        favorable=shown.favorable,
        score=again.score,
        bias=again.bias,
        output=again.output,
        base_value=again.base_value,
        reasons=again.reasons,
    )


def decision_label(store: Store, name: str, version: int, *, favorable: bool) -> str:
    """How a version writes this decision, as JSON. The log remembers for a deleted one."""
    try:
        return as_json(load_version(store, name, version)[1].decisions[favorable])
    except NotFoundError:
        alike = *in_period(name, version, None, None), DecisionRecord.favorable == favorable
        with store.database.reading() as session:
            found = session.scalar(select(DecisionRecord.decision).where(*alike).limit(1))
        return found or as_json(favorable)


def log_frame(
    store: Store,
    name: str,
    *,
    version: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> pl.DataFrame:
    """A model's real decisions from `since` up to but not including `until`.

    `sensitive` holds each group as JSON, which `group_columns` unpacks.
    """
    schema = {column.key: dtype for column, dtype in _FRAME_COLUMNS.items()}
    query = select(*_FRAME_COLUMNS).where(IS_REAL, *in_period(name, version, since, until))
    with store.database.reading() as session:
        require_log(session, name)
        result = session.connection().execute(query.execution_options(yield_per=_ROWS_PER_READ))
        parts = [
            pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
            for rows in result.partitions()
        ]
    return pl.concat([pl.DataFrame(schema=schema), *parts])


def count_not_real(
    store: Store, name: str, *, version: int | None, since: datetime | None, until: datetime | None
) -> int:
    """The trials and voided decisions that `log_frame` leaves out."""
    query = select(func.count()).where(~IS_REAL, *in_period(name, version, since, until))
    with store.database.reading() as session:
        return session.scalars(query).one()


def group_columns(groups: pl.Series, columns: Sequence[str]) -> list[pl.Series]:
    """Unpack logged groups into the sensitive columns, with null where one is not known."""
    texts = [text for text in groups.unique().to_list() if text]
    members = [{identity(key): value for key, value in json.loads(text).items()} for text in texts]
    return [
        groups.replace_strict(
            pl.Series(texts, dtype=pl.String),
            pl.Series([member.get(identity(column)) for member in members], dtype=pl.String),
            default=None,
        ).alias(column)
        for column in columns
    ]


def list_logs(store: Store) -> list[str]:
    """The name of every model that has a log, with the deleted ones last."""
    order = (ModelRecord.live_version.is_(None), ModelRecord.name)
    with store.database.reading() as session:
        return list(session.scalars(select(ModelRecord.name).order_by(*order)))


def require_log(session: Session, name: str) -> None:
    """A deleted model still has a log."""
    if session.get(ModelRecord, name) is None:
        raise NotFoundError("model_not_found", f"There has never been a model {quote(name)}.")


def in_period(
    name: str, version: int | None, since: datetime | None, until: datetime | None
) -> list[ColumnElement[bool]]:
    conditions = [DecisionRecord.model == name]
    if version is not None:
        conditions.append(DecisionRecord.version == version)
    if since is not None:
        conditions.append(DecisionRecord.id >= id_floor(since))
    if until is not None:
        conditions.append(DecisionRecord.id < id_floor(until))
    return conditions


def present(record: DecisionRecord) -> LoggedDecision:
    return LoggedDecision(
        id=record.id,
        created_at=record.created_at,
        created_by=record.created_by,
        model=record.model,
        version=record.version,
        source=record.source,
        applicant_id=record.applicant_id,
        inputs=json.loads(record.inputs),
        group=record.sensitive and json.loads(record.sensitive),
        decision=json.loads(record.decision),
        favorable=record.favorable,
        score=record.score,
        bias=record.bias,
        probability=record.probability,
        output=record.output,
        outcome_favorable=record.outcome,
        trial=bool(record.trial),
        voided=record.voided and json.loads(record.voided),
        seat=seat_of(record),
        review=bool(record.review),
        reviews=json.loads(record.reviews or "[]"),
        final_decision=json.loads(record.final_decision or record.decision),
        final_favorable=record.favorable if record.final is None else record.final,
        **json.loads(record.explanation or "{}"),
    )
