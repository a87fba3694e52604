"""Where a logged decision stands today: whether it is real, its final word, and its seat."""

from sqlalchemy import and_, case, func, select
from sqlalchemy.orm import object_session

from service.decisions.schemas import Seat
from service.storage.records import DecisionRecord as Logged

IS_REAL = and_(Logged.trial.is_(None), Logged.voided.is_(None))
FAVORABLE = func.coalesce(Logged.final, Logged.favorable)
DECISION = func.coalesce(Logged.final_decision, Logged.decision)
SEAT_STATUS = case(
    (Logged.declined.is_not(None), "declined"),
    (FAVORABLE, "offered"),
    (Logged.favorable, "withdrawn"),
    else_="waitlisted",
)


def seat_of(record: Logged) -> Seat | None:
    session = object_session(record)
    if record.source != "selection" or session is None:
        return None
    # A page of entries reads each selection once.
    if (key := ("seats", record.origin)) not in session.info:
        place = func.row_number().over(
            partition_by=(Logged.programme, SEAT_STATUS), order_by=Logged.id
        )
        query = select(Logged.id, SEAT_STATUS, place).where(Logged.origin == record.origin)
        session.info[key] = {entry: rest for entry, *rest in session.execute(query)}
    if record.id not in session.info[key]:  # it has just been erased
        return None
    status, place = session.info[key][record.id]
    return Seat(
        selection_id=record.origin or "",
        programme=record.programme,
        status=status,
        place=place if status == "waitlisted" else None,
    )
