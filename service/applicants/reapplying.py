"""Applying to restored records the erasures that were made after their backup."""

from datetime import datetime

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from service.applicants.places import places
from service.storage.records import ErasureRecord
from service.storage.store import Store


def record_later_erasures(store: Store, session: Session) -> int:
    """Add the ledger's erasures that the records lack, as unfinished ones, and count them."""
    known = set(session.scalars(select(ErasureRecord.id)))
    later = [entry for entry in store.ledger.read("erasure") if entry["id"] not in known]
    for entry in later:
        created_at = datetime.fromisoformat(entry["created_at"])
        session.add(ErasureRecord(**entry | {"created_at": created_at, "result": {}}))
    return len(later)


def recover_ids(store: Store) -> None:
    """Give those erasures their applicants' ids, by hashing every id that is held."""
    nameless = (ErasureRecord.finished_at.is_(None), ErasureRecord.applicant_id.is_(None))
    with store.database.reading() as session:
        wanted = set(session.scalars(select(ErasureRecord.digest).where(*nameless))) - {None}
    if not wanted:
        return
    digests = store.ledger.hasher()
    held = (applicant_id for place in places(store) for applicant_id in place.ids())
    found = {digest: each for each in held for digest in digests(each) if digest in wanted}
    with store.database.writing() as session:
        for digest, applicant_id in found.items():
            theirs = update(ErasureRecord).where(*nameless, ErasureRecord.digest == digest)
            session.execute(theirs.values(applicant_id=applicant_id))
