"""The files that wait in the volume for their import to run."""

import time
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.jobs.schemas import UNFINISHED
from service.storage.records import JobRecord
from service.storage.store import Store

# A file is there a moment before its job is.
_GRACE_SECONDS = 600


def waiting_uploads(session: Session) -> set[str]:
    waiting = (JobRecord.kind == "import", JobRecord.status.in_(UNFINISHED))
    return {each["upload"] for each in session.scalars(select(JobRecord.request).where(*waiting))}


def discard_stale_uploads(store: Store) -> None:
    """Those of imports that were cancelled, or whose process crashed."""
    with store.database.reading() as session:
        waiting = waiting_uploads(session)
    for path in store.volume.path("imports").glob("*"):
        with suppress(FileNotFoundError):  # its job has just ended
            is_old = path.stat().st_mtime < time.time() - _GRACE_SECONDS
            if is_old and f"imports/{path.name}" not in waiting:
                path.unlink()
