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
    files = list(store.volume.path("imports").glob("*"))
    if not files:
        return
    with store.database.snapshot() as session:
        jobs = session.scalars(select(JobRecord.request).where(JobRecord.kind == "import"))
        known, waiting = {each["upload"] for each in jobs}, waiting_uploads(session)
    for path in files:
        with suppress(FileNotFoundError):  # its job has just ended
            # A new file that no job names may be about to get one.
            is_old = path.stat().st_mtime < time.time() - _GRACE_SECONDS
            if (file := f"imports/{path.name}") not in waiting and (is_old or file in known):
                path.unlink()
