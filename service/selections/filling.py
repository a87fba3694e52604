"""Filling seats, logging each offer and refusal, and auditing them."""

from dataclasses import dataclass

import polars as pl

from fairness.core.errors import InputError, listing
from fairness.model import Model
from fairness.serving.frames import column_of
from fairness.serving.results import Notice
from fairness.workflows import seats
from service.access.activity import record_activity
from service.audits.catalog import audit_and_keep
from service.audits.schemas import AuditOptions, Source
from service.datasets.catalog import open_dataset
from service.datasets.schemas import Dataset
from service.decisions.entries import ROWS_PER_COMMIT, EntryMaker, Occasion, unloggable
from service.decisions.erasure import discard_decisions
from service.decisions.frames import append_frame, entry_frame
from service.kit.ids import new_id, now
from service.models.catalog import open_version
from service.models.columns import columns_for, has_columns, unused_name
from service.selections.catalog import get_selection
from service.selections.schemas import Selection, SelectionRequest, SelectionResult
from service.storage.records import SelectionRecord
from service.storage.store import Store


@dataclass(frozen=True)
class Draft:
    """Seats that are filled, with nothing recorded yet."""

    version: int
    model: Model
    dataset: Dataset
    frame: pl.DataFrame
    filled: seats.Selection


def draft_selection(store: Store, name: str, request: SelectionRequest) -> Draft:
    card, model = open_version(store, name, request.version, trial=request.trial)
    dataset, table = open_dataset(store, request.dataset_id)
    table, per = table.without(model.missing), request.per
    frame = table.select(columns_for(model, table, id_column=request.id_column, per=per)).collect()
    filled = seats.fill_seats(
        model,
        frame,
        id_column=request.id_column,
        seats=request.seats,
        per=per,
        ties=request.ties,
        strict=request.strict,
        units=table.units(model.inputs),
    )
    filled.rows.errors |= unloggable(filled.rows.ids)
    filled.rows.refuse_any_error()
    return Draft(card.version, model, dataset, frame, filled)


def create_selection(store: Store, name: str, request: SelectionRequest, actor: str) -> Selection:
    draft = draft_selection(store, name, request)
    model, filled = draft.model, draft.filled
    selection_id = new_id()
    try:
        occasion = Occasion(actor, now(), "selection", selection_id, request.trial)
        _log(store, EntryMaker(name, draft.version, model), filled, occasion)
        audit_id, caveats = _audit(store, draft, request, actor)
        result = SelectionResult(
            model=name,
            version=draft.version,
            dataset=draft.dataset.reference(),
            id_column=request.id_column,
            per=request.per,
            seats={each.name: each.seats for each in filled.programmes} or request.seats,
            filled=len(filled.selected),
            warnings=[*filled.warnings, *caveats],
            audit_id=audit_id,
            ties=request.ties or model.terms.goal.ties,
            trial=request.trial,
        ).model_dump(mode="json")
        with store.database.writing() as session:
            session.add(
                SelectionRecord(id=selection_id, created_by=actor, model=name, result=result)
            )
            record_activity(session, actor, "seats.filled", f"{name} ({selection_id})")
    except Exception:
        discard_decisions(store, selection_id)
        raise
    return get_selection(store, selection_id)


def _log(store: Store, maker: EntryMaker, filled: seats.Selection, occasion: Occasion) -> None:
    """Log in the order of the ranking, so that the decisions' ids keep it."""
    names = [each.name for each in filled.programmes for _ in each.selected + each.waitlist]
    entries = entry_frame(maker, occasion, filled.rows, filled.decisions, filled.order)
    if names:
        entries = entries.with_columns(programme=pl.Series(names, dtype=pl.String))
    for some in entries.iter_slices(ROWS_PER_COMMIT):
        with store.database.bulk_writing() as session:
            append_frame(session.connection(), maker, occasion, some)


def _audit(
    store: Store, draft: Draft, request: SelectionRequest, actor: str
) -> tuple[str | None, list[Notice]]:
    """The audit's id, or the reason why there is none."""
    model, dataset, frame, per = draft.model, draft.dataset, draft.frame, request.per
    if not has_columns(frame.columns, model.sensitive):
        reason = f"The offers were not audited, since the dataset lacks {listing(model.sensitive)}."
        return None, [Notice("not_audited", reason)]
    strata = per if per and not has_columns(model.sensitive, [per]) else None
    grouping = [*model.sensitive, *filter(None, [strata])]
    decision = unused_name("offer", grouping)
    offers = draft.filled.decisions["favorable"].replace_strict(
        {True: "selected", False: "waitlisted"}
    )
    log = pl.DataFrame([offers.alias(decision), *(column_of(frame, column) for column in grouping)])
    options = AuditOptions(
        decision=decision, favorable="selected", sensitive=list(model.sensitive), strata=strata
    )
    title = f"{dataset.name} (trial)" if request.trial else dataset.name
    source = Source(kind="selection", name=title, rows=dataset.rows, sha256=dataset.sha256)
    try:
        return audit_and_keep(store, log, options, source, actor).id, []
    except InputError as error:
        return None, [Notice("not_audited", f"The offers were not audited. {error}")]
