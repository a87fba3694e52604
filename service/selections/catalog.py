"""Stored selections. Their lists are read from the decision log, so erasure reaches them."""

import polars as pl
from sqlalchemy import select

from fairness.workflows.seats import Programme
from service.audits.catalog import get_audit
from service.decisions.catalog import require_log
from service.kit.paging import Page, Paging, paginate
from service.selections.schemas import Selection, SelectionSummary
from service.storage.records import DecisionRecord, SelectionRecord
from service.storage.store import Store, require

_RANKING = {
    "programme": pl.String,
    "applicant_id": pl.String,
    "selected": pl.Boolean,
    "score": pl.Float64,
    "decision_id": pl.String,
    "explanation": pl.String,
}


def get_selection(store: Store, selection_id: str) -> Selection:
    summary, ranking = open_selection(store, selection_id)

    def lists(rows: pl.DataFrame) -> dict[str, list[str]]:
        ids, offered = rows["applicant_id"], rows["selected"]
        return {
            "selected": ids.filter(offered).to_list(),
            "waitlist": ids.filter(~offered).to_list(),
        }

    own_rows = ranking.partition_by("programme", as_dict=True)
    programmes = [
        Programme(name, count, **lists(own_rows.get((name,), ranking.clear())))
        for name, count in (summary.seats.items() if isinstance(summary.seats, dict) else ())
    ]
    audit = get_audit(store, summary.audit_id) if summary.audit_id else None
    return Selection(**dict(summary), **lists(ranking), programmes=programmes, audit=audit)


def open_selection(store: Store, selection_id: str) -> tuple[SelectionSummary, pl.DataFrame]:
    """A selection, and a row for each applicant in the order of the ranking."""
    logged = DecisionRecord
    query = select(
        logged.programme,
        logged.applicant_id,
        logged.favorable,
        logged.score,
        logged.id,
        logged.explanation,
    )
    with store.database.reading() as session:
        record = require(session, SelectionRecord, selection_id, "selection")
        rows = session.execute(query.where(logged.origin == selection_id).order_by(logged.id))
        ranking = pl.DataFrame(list(map(tuple, rows)), _RANKING, orient="row")
    place = pl.int_range(1, pl.len() + 1).over("programme", "selected")
    return SelectionSummary.from_record(record), ranking.with_columns(place=place)


def list_selections(store: Store, name: str, paging: Paging) -> Page[SelectionSummary]:
    query = select(SelectionRecord).where(SelectionRecord.model == name)
    with store.database.reading() as session:
        require_log(session, name)
        return paginate(session, query, SelectionRecord.id, paging, SelectionSummary.from_record)
