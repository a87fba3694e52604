"""Jobs. The error of a failed one may quote an id or a cell."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from service.applicants.places.place import Found, Place, Subject
from service.applicants.schemas import Remainder
from service.storage.records import JobRecord
from service.tables.pruning import quotes_any

_WITHHELD = "The cause quoted data that has since been erased."
QUOTED = re.compile(r"(?<!\w)'(.+?)'(?!\w)")


def _failed(session: Session, *chosen: ColumnElement[bool]) -> list[tuple[JobRecord, str]]:
    query = select(JobRecord).where(JobRecord.status == "failed", *chosen).order_by(JobRecord.id)
    return [(job, job.error["detail"]) for job in session.scalars(query) if job.error]


def withhold_errors(
    session: Session, chosen: ColumnElement[bool], quoting: set[str] | None
) -> None:
    """Replace the errors that quote one of these values or, without any, whatever they quote."""
    for job, detail in _failed(session, chosen):
        if QUOTED.search(detail) if quoting is None else quotes_any(detail, quoting):
            job.error = (job.error or {}) | {"detail": _WITHHELD}


class JobErrors(Place):
    def find(self, subject: Subject) -> Iterator[Found | Remainder]:
        running = select(JobRecord).where(
            JobRecord.status == "running", JobRecord.kind != "erasure"
        )
        with self.store.database.reading() as session:
            failed, unfinished = _failed(session), session.scalars(running).all()
        for job, detail in failed if subject.applicant_id and subject.scope == "all" else ():
            if job.id <= subject.until and quotes_any(detail, {subject.applicant_id or ""}):
                name = f"A failed {job.kind} job"
                found = Found(place="jobs", id=job.id, name=name, model=job.model, rows=1)
                yield found if subject.covers(job.model, job.id) else found.skipped()
        for job in unfinished:
            if job.model is None or subject.covers(job.model, job.id):
                message = f"A job ({job.kind}) was running, and may have read the data. " + (
                    "It applies an erasure to its file before it ends."
                    if job.kind == "batch"
                    else "Search again once it has ended."
                )
                yield Remainder(place="jobs", id=job.id, code="running", message=message)

    def export(self, subject: Subject, found: Found) -> list[Any]:
        """Without the error itself, which may quote other applicants too."""
        with self.store.database.reading() as session:
            failed = _failed(session, JobRecord.id == found.id)
        return [{"error": (job.error or {})["code"]} for job, _ in failed]

    def erase(self, subject: Subject, found: Found) -> None:
        with self.store.database.writing() as session:
            withhold_errors(session, JobRecord.id == found.id, quoting=None)

    def ids(self) -> Iterator[str]:
        with self.store.database.reading() as session:
            for _, detail in _failed(session):
                yield from QUOTED.findall(detail)

    def expire(self, cutoff: datetime, *, only_sensitive: bool) -> None:
        with self.store.database.writing() as session:
            withhold_errors(session, JobRecord.created_at < cutoff, quoting=None)
