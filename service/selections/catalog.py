"""Stored selections. Their lists are read from the decision log, so erasure reaches them."""

from collections import Counter
from collections.abc import Iterator

import polars as pl
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from fairness.core.errors import quote
from fairness.serving.results import Notice
from fairness.workflows.seats import Programme
from service.audits.catalog import get_audit
from service.decisions.catalog import require_log
from service.decisions.standing import SEAT_STATUS
from service.kit.paging import Page, Paging, paginate
from service.selections.schemas import Selection, SelectionSummary
from service.storage.records import DecisionRecord, SelectionRecord
from service.storage.store import Store, require

_RANKING = {
    "programme": (DecisionRecord.programme, pl.String),
    "applicant_id": (DecisionRecord.applicant_id, pl.String),
    "status": (SEAT_STATUS, pl.String),
    "score": (DecisionRecord.score, pl.Float64),
    "decision_id": (DecisionRecord.id, pl.String),
    "explanation": (DecisionRecord.explanation, pl.String),
}
# What a filling said of its empty seats, which holds only until something changes.
_OF_FIRST_OFFERS = ("seats_left_by_ties", "too_few_applicants")


def get_selection(store: Store, selection_id: str) -> Selection:
    summary, ranking = open_selection(store, selection_id)

    def ids(rows: pl.DataFrame, status: str) -> list[str]:
        return rows.filter(status=status)["applicant_id"].to_list()

    def lists(rows: pl.DataFrame) -> dict[str, list[str]]:
        return {"selected": ids(rows, "offered"), "waitlist": ids(rows, "waitlisted")}

    own_rows = ranking.partition_by("programme", as_dict=True)
    programmes = [
        Programme(name, count, **lists(own_rows.get((name,), ranking.clear())))
        for name, count in (summary.seats.items() if isinstance(summary.seats, dict) else ())
    ]
    return Selection(
        **dict(summary),
        **lists(ranking),
        declined=ids(ranking, "declined"),
        programmes=programmes,
        audit=get_audit(store, summary.audit_id) if summary.audit_id else None,
    )


def open_selection(store: Store, selection_id: str) -> tuple[SelectionSummary, pl.DataFrame]:
    """A selection, and a row for each applicant in the order of the ranking."""
    query = select(*(column for column, _ in _RANKING.values())).order_by(DecisionRecord.id)
    with store.database.snapshot() as session:
        summary = _today(session, require(session, SelectionRecord, selection_id, "selection"))
        rows = session.execute(query.where(DecisionRecord.origin == selection_id))
        schema = {name: dtype for name, (_, dtype) in _RANKING.items()}
        ranking = pl.DataFrame(list(map(tuple, rows)), schema, orient="row")
    place = pl.int_range(1, pl.len() + 1).over("programme", "status")
    is_listed = pl.col("status").is_in(["offered", "waitlisted"])
    return summary, ranking.with_columns(place=pl.when(is_listed).then(place))


def list_selections(store: Store, name: str, paging: Paging) -> Page[SelectionSummary]:
    query = select(SelectionRecord).where(SelectionRecord.model == name)
    with store.database.reading() as session:
        require_log(session, name)
        return paginate(session, query, SelectionRecord.id, paging, lambda r: _today(session, r))


def _today(session: Session, record: SelectionRecord) -> SelectionSummary:
    """Declines, reviews and erasures change the offers after they are recorded."""
    summary = SelectionSummary.from_record(record)
    own = select(DecisionRecord.programme, SEAT_STATUS.label("status"))
    rows = own.where(DecisionRecord.origin == record.id).subquery()
    found = session.execute(select(rows, func.count()).group_by(*rows.c))
    counts = Counter({(programme, status): count for programme, status, count in found})
    filled, waiting = (
        sum(count for (_, own_status), count in counts.items() if own_status == status)
        for status in ("offered", "waitlisted")
    )
    if (filled, waiting) == (summary.filled, summary.dataset.rows - summary.filled):
        return summary
    kept = [each for each in summary.warnings if each.code not in _OF_FIRST_OFFERS]
    warnings = [*_unfilled(summary, counts), *kept]
    return summary.model_copy(update={"filled": filled, "warnings": warnings})


def _unfilled(
    summary: SelectionSummary, counts: Counter[tuple[str | None, str]]
) -> Iterator[Notice]:
    for programme in summary.seats if isinstance(summary.seats, dict) else [None]:
        where = "" if programme is None else f" in {quote(programme)}"
        seats, offers = summary.seats_in(programme), counts[programme, "offered"]
        if offers > seats:
            message = f"After reviews, {offers:,} offers stand for {seats:,} seats{where}."
            yield Notice("seats_exceeded", message)
        elif free := seats - offers:
            remedy = "Nobody is waiting."
            if counts[programme, "waitlisted"]:
                remedy = (
                    "Record declines, even of nobody, to make offers to the waitlist. Tied "
                    "applicants get one only if all of them fit, unless `ties` is a lottery."
                )
            count = "1 seat is" if free == 1 else f"{free:,} seats are"
            yield Notice("seats_free", f"{count} free{where}. {remedy}")
