"""Finding, opening and deleting the versions of a model."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, aliased

from fairness.card import Notice
from fairness.core.attribute_use import of_first_release
from fairness.core.errors import quote
from fairness.model import Model
from service.access.activity import record_activity
from service.jobs.catalog import refuse_while_in_use
from service.kit.errors import ConflictError, NotFoundError, UnavailableError
from service.kit.paging import Page, Paging, paginate
from service.models.files import read_model
from service.models.policy import check_allowed, may_decide, not_approved
from service.models.schemas import ModelCard
from service.storage.records import JobRecord, ModelRecord, VersionEventRecord, VersionRecord
from service.storage.store import Store

_CARD = TypeAdapter(ModelCard)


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


def delete_version(store: Store, name: str, version: int, actor: str) -> None:
    with store.database.writing() as session:
        entry, record = find_version(session, name, version, lock=True)
        if version == entry.live_version:
            detail = f"Version {version} is live. Promote another first, or delete the model."
            raise ConflictError("version_is_live", detail)
        refuse_while_in_use(session, JobRecord.model == name, "version", version=version)
        session.delete(record)
        record_activity(session, actor, "version.deleted", subject_of(name, version))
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


def subject_of(name: str, version: int) -> str:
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
