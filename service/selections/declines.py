"""Offers that are given up, and the waitlist moving into the seats that they free."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Row, select, update

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from service.access.activity import record_activity
from service.decisions.catalog import decision_label
from service.decisions.counts import recounting
from service.decisions.standing import SEAT_STATUS
from service.kit.errors import ConflictError, NotFoundError
from service.kit.schemas import check_record_count
from service.models.catalog import check_approved, load_version
from service.selections.catalog import get_selection
from service.selections.schemas import Declines, DeclinesRequest, SelectionSummary
from service.storage.records import DecisionRecord as Logged
from service.storage.records import SelectionRecord
from service.storage.store import Store, require

Entry = Row[str, str | None, str | None, float, str | None, Any]

_ENTRIES = select(
    Logged.id,
    Logged.applicant_id,
    Logged.programme,
    Logged.score,
    Logged.sensitive,
    SEAT_STATUS.label("status"),
).order_by(Logged.id)


def record_declines(
    store: Store, selection_id: str, request: DeclinesRequest, actor: str
) -> Declines:
    """All or none. To decline again changes nothing, so a request can be repeated."""
    check_record_count(len(request.ids), store.settings, "ids")
    with store.database.reading() as session:
        summary = SelectionSummary.from_record(
            require(session, SelectionRecord, selection_id, "selection")
        )
    if not summary.trial:  # a freed seat is offered on the version's word
        check_approved(store, summary.model, summary.version)
    ties: str | None = request.ties or summary.ties
    by_group = False
    with suppress(NotFoundError):  # without the version, any equal scores count as tied
        model = load_version(store, summary.model, summary.version)[1]
        ties, by_group = ties or model.terms.goal.ties, model.rule.reads_group
    label = decision_label(store, summary.model, summary.version, favorable=True)

    with store.database.writing() as session:
        record = require(session, SelectionRecord, selection_id, "selection", lock=True)
        if record.result.get("voided"):
            raise ConflictError("selection_voided", "This selection is void, and has no offers.")
        entries = session.execute(_ENTRIES.where(Logged.origin == selection_id).with_for_update())
        by_programme = defaultdict(list)
        for entry in entries:
            by_programme[entry.programme].append(entry)
        declined, offered = _declined(by_programme, request), []
        for programme, own in by_programme.items():
            held = sum(each.status == "offered" and each.id not in declined for each in own)
            waiting = [each for each in own if each.status == "waitlisted"]
            count = max(summary.seats_in(programme) - held, 0)
            offered += waiting[: count if ties == "lottery" else _whole(waiting, count, by_group)]
        # A review that upheld a place on the waitlist says nothing against a later offer.
        offer = {"favorable": True, "decision": label, "final": None, "final_decision": None}
        changes = [{"id": key, "declined": True} for key in declined]
        changes += [{"id": each.id, **offer} for each in offered]
        if changes:
            with recounting(session.connection(), [each.id for each in offered]):
                session.execute(update(Logged), changes)
            counts = f"{len(declined):,} declined, {len(offered):,} offered"
            record_activity(
                session, actor, "seats.declined", f"{summary.model} ({selection_id}), {counts}"
            )
    selection = get_selection(store, selection_id)
    return Declines(**dict(selection), offered=[each.applicant_id for each in offered])


def _declined(by_programme: dict[str | None, list[Entry]], request: DeclinesRequest) -> set[str]:
    offers = defaultdict(list)
    for entry in _among(by_programme, request.programme):
        if entry.status in ("offered", "declined"):
            offers[entry.applicant_id].append(entry)
    ids = [str(each).strip() for each in request.ids]
    if lacking := [each for each in ids if each not in offers]:
        detail = f"There is no offer to {listing(lacking)} here. Nothing was recorded."
        raise InputError("no_offer", detail, "ids")
    if several := [each for each in ids if len(offers[each]) > 1]:
        detail = f"Several programmes made offers to {listing(several)}. Name one in `programme`."
        raise InputError("several_offers", detail, "programme")
    return {offers[each][0].id for each in ids if offers[each][0].status == "offered"}


def _among(by_programme: dict[str | None, list[Entry]], named: str | None) -> Iterator[Entry]:
    chosen = [key for key in by_programme if named is None or identity(key) == identity(named)]
    if named is not None and not chosen:
        detail = f"This selection has no programme {quote(named)}."
        raise InputError("unknown_programme", detail, "programme")
    return (entry for key in chosen for entry in by_programme[key])


def _whole(waiting: Sequence[Entry], count: int, by_group: bool) -> int:
    """The most offers, up to `count`, that part no tied applicants."""
    while 0 < count < len(waiting):
        last, following = waiting[count - 1], waiting[count]
        groups = {last.sensitive, following.sensitive} - {None}
        if last.score != following.score or (by_group and len(groups) > 1):
            break
        count -= 1
    return count
