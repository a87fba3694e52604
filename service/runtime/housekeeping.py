"""What a worker tidies every minute."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import exists, select

from service.access.sessions import forget_expired_sessions
from service.applicants.erasing import finish_erasures
from service.applicants.places import places
from service.applicants.reapplying import recover_ids
from service.decisions.erasure import discard_decisions
from service.decisions.idempotency import forget_old_keys
from service.imports.uploads import discard_stale_uploads
from service.jobs.schemas import UNFINISHED
from service.kit.ids import id_floor, now
from service.storage.records import DecisionRecord, JobRecord, SelectionRecord
from service.storage.store import Store

_UPLOAD_SECONDS = 3_600
_LONGEST_SELECTION = timedelta(hours=1)


def keep_house(store: Store) -> None:
    _sweep_scratch(store)
    clear_up_after_jobs(store)
    _discard_unfinished_selections(store)
    forget_old_keys(store)
    forget_expired_sessions(store)
    _apply_retention(store)
    recover_ids(store)  # after a restore that was interrupted
    finish_erasures(store)


def clear_up_after_jobs(store: Store) -> None:
    discard_stale_uploads(store)
    discard_unfinished_batches(store)


def discard_unfinished_batches(store: Store) -> None:
    """Take out of the log what a failed or cancelled batch decided, which nobody received."""
    unfinished = select(JobRecord.id).where(
        JobRecord.kind == "batch",
        JobRecord.status.in_(("failed", "cancelled")),
        exists().where(DecisionRecord.origin == JobRecord.id),
    )
    with store.database.reading() as session:
        batch_ids = session.scalars(unfinished).all()
    for batch_id in batch_ids:
        discard_decisions(store, batch_id)
    # A process that was killed leaves its unfinished file, under the id of its job.
    for folder in store.volume.scratch.glob("*-*"):
        with store.database.reading() as session:
            job = session.get(JobRecord, folder.name.partition("-")[0])
        if job and job.status not in UNFINISHED:
            shutil.rmtree(folder, ignore_errors=True)


def _discard_unfinished_selections(store: Store) -> None:
    """A selection logs its decisions before its record, so a crash can leave them without one."""
    # An origin is an id here, which tells its time. Each is found by one step in the index.
    old = DecisionRecord.origin < id_floor(now() - _LONGEST_SELECTION)
    origins = select(DecisionRecord.origin, DecisionRecord.source).order_by(DecisionRecord.origin)
    origin = ""
    with store.database.reading() as session:
        while found := session.execute(
            origins.where(old, DecisionRecord.origin > origin).limit(1)
        ).first():
            origin = found.origin
            if found.source == "selection" and session.get(SelectionRecord, origin) is None:
                discard_decisions(store, origin)


def _apply_retention(store: Store) -> None:
    settings = store.settings
    periods = ((settings.retention_days, False), (settings.sensitive_retention_days, True))
    for days, only_sensitive in periods:
        if days is not None:
            cutoff = now() - timedelta(days=days)
            for place in places(store):
                place.expire(cutoff, only_sensitive=only_sensitive)
            store.database.flush_journal()


def _sweep_scratch(store: Store) -> None:
    """Remove the unfinished files of processes that crashed."""
    cutoff = time.time() - store.settings.max_job_seconds - _UPLOAD_SECONDS
    for folder in store.volume.scratch.iterdir():
        with suppress(FileNotFoundError):  # its work has just ended
            if folder.stat().st_mtime < cutoff:
                shutil.rmtree(folder, ignore_errors=True)
