"""Adding a version, and making one live."""

from dataclasses import replace
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from fairness.card import Card, Notice
from fairness.core.errors import quote
from fairness.model import Model
from fairness.workflows.changes import differences
from service.access.activity import record_activity
from service.jobs.attempts import Attempt
from service.jobs.catalog import submit_job
from service.jobs.messages import queue_message
from service.jobs.schemas import Job
from service.kit.errors import NotFoundError, UnavailableError
from service.models.catalog import (
    find_version,
    live_version,
    load_version,
    open_version,
    subject_of,
)
from service.models.files import write_model
from service.models.policy import not_approved
from service.models.schemas import LiveRequest, ModelCard, Provenance
from service.storage.database import upsert
from service.storage.records import ModelRecord, VersionEventRecord, VersionRecord
from service.storage.store import Store
from service.storage.volume import sha256_of
from service.web.roles import Caller

AWAITS_CONFIRMATION = "Done. It may break callers, so it waits to be made live"


def submit_version(
    store: Store,
    kind: str,
    request: Any,
    *,
    dataset_id: str,
    name: str,
    maker: Caller,
    ask_first: bool,
) -> Job:
    """Queue a job that ends in `add_version`. With `ask_first`, it will not break callers."""
    required = store.settings.require_approval
    if required and request.promote:
        raise not_approved("A new version", "promote")
    return submit_job(
        store,
        kind,
        request,
        dataset_id=dataset_id,
        model=name,
        actor=maker.name,
        maker_id=maker.id,
        maker_owner=maker.owner,
        # The job carries the requirement, in case its worker was started without the setting.
        waits_for="approval" if required else "confirmation" if ask_first else None,
    )


def add_version(
    attempt: Attempt, name: str, model: Model, card: Card, provenance: Provenance, *, promote: bool
) -> None:
    """Store a job's model as the next version of `name`, and end the job."""
    store, job, stage = attempt.store, attempt.job, "Done"
    needs_approval = store.settings.require_approval or job.waits_for == "approval"
    if needs_approval:
        stage = "Done. It awaits approval"
    elif promote and (warnings := _breakage(store, name, model)):
        if job.waits_for == "confirmation":
            promote, stage = False, AWAITS_CONFIRMATION
        else:
            card = replace(card, warnings=[*warnings, *card.warnings])
            stage = f"Done. {warnings[0].message}"
    stored: dict[str, Any] = to_jsonable_python(card) | to_jsonable_python(provenance)
    with store.volume.workspace() as folder:
        path = folder / "model.joblib"
        write_model(model, path)
        sha256 = sha256_of(path)
        with store.keeping(path, "models") as (session, file):
            first = upsert(store.database.engine.name, ModelRecord).values(
                name=name, last_version=0
            )
            session.execute(first.on_conflict_do_nothing())
            entry = session.get_one(ModelRecord, name, with_for_update=True)
            version = entry.last_version = entry.last_version + 1
            record = VersionRecord(
                name=name,
                version=version,
                file=file,
                sha256=sha256,
                card=stored,
                created_by=job.created_by,
                maker_id=job.maker_id,
                maker_owner=job.maker_owner,
            )
            session.add(record)
            made = "model.imported" if provenance.imported else "model.fitted"
            action = "model.recalibrated" if provenance.recalibrated_from else made
            record_activity(session, job.created_by, action, subject_of(name, version))
            if not needs_approval and (promote or entry.live_version is None):
                reason = "Asked for with the job." if promote else "It is the first version."
                _go_live(session, entry, record, None, reason)
            if needs_approval:
                queue_message(
                    store, session, "version.awaits_approval", model=name, version=version
                )
            attempt.succeed(session, f"/v1/models/{name}/versions/{version}", stage)


def promote_version(store: Store, name: str, request: LiveRequest, caller: Caller) -> ModelCard:
    """Return the card, with a warning at its head if the promotion breaks callers."""
    # A version that cannot serve must not go live.
    card, model = open_version(store, name, request.version)
    if store.settings.require_approval and not card.approved:  # it may be replaced meanwhile
        raise not_approved(f"Version {card.version} of {quote(name)}")
    warnings = _breakage(store, name, model)
    with store.database.writing() as session:
        entry, record = find_version(session, name, card.version, lock=True)
        _go_live(session, entry, record, caller, request.reason)
    return replace(card, live=True, warnings=[*warnings, *card.warnings])


def _breakage(store: Store, name: str, model: Model) -> list[Notice]:
    """What the live version's callers will suffer, if `model` takes its place."""
    if (live := live_version(store, name)) is None:
        return []
    try:
        breaking = differences(load_version(store, name, live)[1], model).breaking
    except (UnavailableError, NotFoundError):
        message = f"Version {live} cannot be opened, so this one may break its callers."
        return [Notice("changes_unknown", message)]
    causes = " ".join(each.message for each in breaking)
    message = f"This version breaks callers of version {live}, which it replaced. {causes}"
    return [Notice("breaks_callers", message)] if breaking else []


def _go_live(
    session: Session, entry: ModelRecord, record: VersionRecord, by: Caller | None, why: str | None
) -> None:
    event = record_event(session, record, "promoted", by, why)
    event.replaced = None if entry.live_version == record.version else entry.live_version
    entry.live_version = record.version


def record_event(
    session: Session, record: VersionRecord, action: str, by: Caller | None, note: str | None
) -> VersionEventRecord:
    """Without `by`, it is the maker's doing."""
    event = VersionEventRecord(
        model=record.name,
        version=record.version,
        action=action,
        note=note,
        created_by=by.name if by else record.created_by,
        principal_id=by.id if by else record.maker_id,
        owner=by.owner if by else record.maker_owner,
    )
    session.add(event)
    subject = subject_of(record.name, record.version)
    record_activity(session, event.created_by, f"model.{action}", subject)
    return event
