"""Who fitted, promoted and deleted what."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.kit.paging import Page, Paging, paginate
from service.kit.schemas import Created
from service.storage.records import ActivityRecord
from service.storage.store import Store


class Activity(Created):
    action: str
    subject: str


def record_activity(session: Session, actor: str, action: str, subject: str) -> None:
    """Record a change in the transaction that makes it, so neither exists without the other."""
    session.add(ActivityRecord(created_by=actor, action=action, subject=subject))


def list_activity(store: Store, paging: Paging) -> Page[Activity]:
    with store.database.reading() as session:
        query = select(ActivityRecord)
        return paginate(session, query, ActivityRecord.id, paging, Activity.model_validate)
