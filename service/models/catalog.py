"""Adding, finding, promoting and deleting the versions of a model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, aliased

from fairness.card import Card, Notice
from fairness.core.attribute_use import of_first_release
from fairness.core.errors import quote
from fairness.model import Model
from fairness.workflows.changes import differences
from service.access.activity import record_activity
from service.jobs.attempts import Attempt
from service.jobs.catalog import refuse_while_in_use, submit_job
from service.jobs.messages import queue_message
from service.jobs.schemas import Job
from service.kit.errors import ConflictError, NotFoundError, UnavailableError
from service.kit.paging import Page, Paging, paginate
from service.models.files import read_model, write_model
from service.models.policy import check_allowed, may_decide, not_approved
from service.models.schemas import LiveRequest, ModelCard, Provenance
from service.storage.database import upsert
from service.storage.records import JobRecord, ModelRecord, VersionEventRecord, VersionRecord
from service.storage.store import Store
from service.storage.volume import sha256_of
from service.web.roles import Caller

AWAITS_CONFIRMATION = "Done. It may break callers, so it waits to be made live"

_CARD = TypeAdapter(ModelCard)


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
            record_activity(session, job.created_by, action, _subject(name, version))
            if not needs_approval and (promote or entry.live_version is None):
                reason = "Asked for with the job." if promote else "It is the first version."
                _go_live(session, entry, record, None, reason)
            if needs_approval:
                queue_message(
                    store, session, "version.awaits_approval", model=name, version=version
                )
            attempt.succeed(session, f"/v1/models/{name}/versions/{version}", stage)


def get_card(store: Store, name: str, version: int | None = None) -> ModelCard:
    """The card of a version: by default the live one or, while none is, the newest."""
    with store.database.reading() as session:
        entry, record = find_version(session, name, version)
        return _card(record, entry.live_version)


def live_version(store: Store, name: str) -> int | None:
    with store.database.reading() as session:
        return session.scalar(select(ModelRecord.live_version).where(ModelRecord.name == name))


def open_version(
    store: Store, name: str, version: int | None = None, *, trial: bool = False
) -> tuple[ModelCard, Model]:
    """A version's card and model, by default the live one's, if policy lets it decide.

    Whatever makes no real decision is a `trial`, and needs no approval.
    """
    card = get_card(store, name, version)
    check_allowed(store.settings, card.attribute_use)
    if not trial:
        check_approved(store, name, card.version)
    if version is None and not card.live:
        detail = f"No version of {quote(name)} is live yet. Promote one, or give `version`."
        raise ConflictError("no_live_version", detail, "version")
    return load_version(store, name, card.version)


def check_approved(store: Store, name: str, version: int) -> None:
    """It holds for a deleted version too, whose selections can still make offers."""
    with store.database.reading() as session:
        approved = session.scalars(select(VersionEventRecord.approves(name, version))).one()
    if not may_decide(store.settings, approved=approved, live=version == live_version(store, name)):
        raise not_approved(f"Version {version} of {quote(name)}")


def load_version(store: Store, name: str, version: int | None) -> tuple[ModelCard, Model]:
    with store.database.reading() as session:
        entry, record = find_version(session, name, version)
    card = _card(record, entry.live_version)
    try:
        return card, read_model(store.volume, record)
    except UnavailableError:
        get_card(store, name, card.version)  # a version deleted meanwhile is not a damaged one
        raise


def list_models(store: Store, paging: Paging) -> Page[ModelCard]:
    """Each model's card, as `get_card` gives it."""
    other = aliased(VersionRecord)
    newest = select(func.max(other.version)).where(other.name == ModelRecord.name)
    shown = func.coalesce(ModelRecord.live_version, newest.scalar_subquery())
    query = select(VersionRecord).join(ModelRecord).where(VersionRecord.version == shown)
    with store.database.reading() as session:
        live = dict(session.execute(select(ModelRecord.name, ModelRecord.live_version)).all())
        return paginate(
            session,
            query,
            VersionRecord.name,
            paging,
            lambda record: _card(record, live.get(record.name)),
            descending=False,
        )


def list_versions(store: Store, name: str, paging: Paging) -> Page[ModelCard]:
    query = select(VersionRecord).where(VersionRecord.name == name)
    with store.database.reading() as session:
        live = _entry(session, name).live_version
        return paginate(
            session, query, VersionRecord.version, paging, lambda record: _card(record, live)
        )


def awaiting_approval(store: Store) -> list[ModelCard]:
    """Newest first. Versions before the live one are left out: they are past, or passed over."""
    if not store.settings.require_approval:
        return []
    current = VersionRecord.version >= func.coalesce(ModelRecord.live_version, 0)
    query = select(VersionRecord, ModelRecord.live_version).join(ModelRecord)
    query = query.where(current, ~VersionRecord.approved).order_by(VersionRecord.created_at.desc())
    with store.database.reading() as session:
        return [_card(*row) for row in session.execute(query)]


def model_names(store: Store) -> list[str]:
    query = select(VersionRecord.name).distinct()
    with store.database.reading() as session:
        return sorted(session.scalars(query))


def version_numbers(store: Store, name: str) -> list[int]:
    query = select(VersionRecord.version).where(VersionRecord.name == name)
    with store.database.reading() as session:
        return sorted(session.scalars(query))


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


def delete_version(store: Store, name: str, version: int, actor: str) -> None:
    with store.database.writing() as session:
        entry, record = find_version(session, name, version, lock=True)
        if version == entry.live_version:
            detail = f"Version {version} is live. Promote another first, or delete the model."
            raise ConflictError("version_is_live", detail)
        refuse_while_in_use(session, JobRecord.model == name, "version", version=version)
        session.delete(record)
        record_activity(session, actor, "version.deleted", _subject(name, version))
    store.volume.remove(record.file)


def delete_model(store: Store, name: str, actor: str) -> None:
    with store.database.writing() as session:
        entry = _entry(session, name, lock=True)
        refuse_while_in_use(session, JobRecord.model == name, "model")
        entry.live_version = None
        removal = delete(VersionRecord).where(VersionRecord.name == name)
        files = session.scalars(removal.returning(VersionRecord.file)).all()
        record_activity(session, actor, "model.deleted", name)
    for file in files:
        store.volume.remove(file)


def _entry(session: Session, name: str, *, lock: bool = False) -> ModelRecord:
    entry = session.get(ModelRecord, name, with_for_update=lock or None)
    if entry is None or not (entry.live_version or _newest(session, name)):
        detail = f"There is no model {quote(name)}. One exists once its first fit has succeeded."
        raise NotFoundError("model_not_found", detail)
    return entry


def _newest(session: Session, name: str) -> int | None:
    return session.scalar(select(func.max(VersionRecord.version)).where(VersionRecord.name == name))


def find_version(
    session: Session, name: str, version: int | None, *, lock: bool = False
) -> tuple[ModelRecord, VersionRecord]:
    entry = _entry(session, name, lock=lock)
    version = version or entry.live_version or _newest(session, name)
    record = session.get(VersionRecord, (name, version))
    if record is None:
        detail = f"Model {quote(name)} has no version {version}."
        raise NotFoundError("version_not_found", detail, "version")
    return entry, record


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
    subject = _subject(record.name, record.version)
    record_activity(session, event.created_by, f"model.{action}", subject)
    return event


def _subject(name: str, version: int) -> str:
    return f"{name}, version {version}"


def _card(record: VersionRecord, live_version: int | None) -> ModelCard:
    return _CARD.validate_python(
        {
            "attribute_use": of_first_release(record.card["spec"]["method"]),
            **record.card,
            "name": record.name,
            "version": record.version,
            "live": record.version == live_version,
            "approved": record.approved,
            "created_at": record.created_at,
            "created_by": record.created_by,
            "later_warnings": list(_later_warnings(record.card)),
        }
    )


def _later_warnings(stored: dict[str, Any]) -> Iterator[Notice]:
    """The first release claimed two things that it had not measured."""
    if left_out := stored["rows"]["left_out"].get("missing_target"):
        yield Notice(
            "outcomes_left_out",
            f"This version's cuts and rates leave out {left_out:,} rows without an outcome. Among "
            "all applicants the gap may be far larger. Fit again to count them.",
        )
    if stored.get("recalibrated_from") and "trained_rows" not in stored:
        yield Notice(
            "trained_rows_unchecked",
            "This recalibration did not check whether its rows trained the scorer. If any did, "
            "the figures are not held out, and may be too good.",
        )
