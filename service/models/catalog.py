"""Adding, finding, promoting and deleting the versions of a model."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import and_, delete, select
from sqlalchemy.orm import Session

from fairness.card import Card, Notice
from fairness.core.attribute_use import of_first_release
from fairness.core.errors import quote
from fairness.model import Model
from service.access.activity import record_activity
from service.jobs.attempts import Attempt
from service.jobs.catalog import refuse_while_in_use
from service.kit.errors import ConflictError, NotFoundError, UnavailableError
from service.kit.paging import Page, Paging, paginate
from service.models.files import read_model, write_model
from service.models.policy import check_allowed
from service.models.schemas import ModelCard, Provenance
from service.storage.database import upsert
from service.storage.records import JobRecord, ModelRecord, VersionRecord
from service.storage.store import Store
from service.storage.volume import sha256_of

_CARD = TypeAdapter(ModelCard)


def add_version(
    attempt: Attempt, name: str, model: Model, card: Card, provenance: Provenance, *, promote: bool
) -> None:
    """Store a job's model as the next version of `name`, and end the job."""
    store, actor = attempt.store, attempt.job.created_by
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
            session.add(
                VersionRecord(
                    name=name,
                    version=version,
                    file=file,
                    sha256=sha256,
                    card=stored,
                    created_by=actor,
                )
            )
            made = "model.imported" if provenance.imported else "model.fitted"
            action = "model.recalibrated" if provenance.recalibrated_from else made
            record_activity(session, actor, action, _subject(name, version))
            if promote or entry.live_version is None:
                _go_live(session, entry, version, actor)
            attempt.succeed(session, f"/v1/models/{name}/versions/{version}")


def get_card(store: Store, name: str, version: int | None = None) -> ModelCard:
    """The card of a version, by default the live one."""
    with store.database.reading() as session:
        entry = _entry(session, name)
        return _card(_version(session, entry, version), entry.live_version)


def open_version(store: Store, name: str, version: int | None = None) -> tuple[ModelCard, Model]:
    """A version's card and model, by default the live one's, if policy lets it decide."""
    card, model = load_version(store, name, version)
    check_allowed(store.settings, card.attribute_use)
    return card, model


def load_version(store: Store, name: str, version: int | None) -> tuple[ModelCard, Model]:
    with store.database.reading() as session:
        entry = _entry(session, name)
        record = _version(session, entry, version)
    card = _card(record, entry.live_version)
    try:
        return card, read_model(store.volume, record)
    except UnavailableError:
        get_card(store, name, card.version)  # a version deleted meanwhile is not a damaged one
        raise


def list_models(store: Store, paging: Paging) -> Page[ModelCard]:
    is_live = and_(
        ModelRecord.name == VersionRecord.name, ModelRecord.live_version == VersionRecord.version
    )
    query = select(VersionRecord).join(ModelRecord, is_live)
    with store.database.reading() as session:
        return paginate(
            session,
            query,
            VersionRecord.name,
            paging,
            lambda record: _card(record, record.version),
            descending=False,
        )


def list_versions(store: Store, name: str, paging: Paging) -> Page[ModelCard]:
    query = select(VersionRecord).where(VersionRecord.name == name)
    with store.database.reading() as session:
        live = _entry(session, name).live_version
        return paginate(
            session, query, VersionRecord.version, paging, lambda record: _card(record, live)
        )


def model_names(store: Store) -> list[str]:
    query = select(ModelRecord.name).where(ModelRecord.live_version.is_not(None))
    with store.database.reading() as session:
        return sorted(session.scalars(query))


def version_numbers(store: Store, name: str) -> list[int]:
    query = select(VersionRecord.version).where(VersionRecord.name == name)
    with store.database.reading() as session:
        return sorted(session.scalars(query))


def promote_version(store: Store, name: str, version: int, actor: str) -> ModelCard:
    open_version(store, name, version)  # a version that cannot serve must not go live
    with store.database.writing() as session:
        entry = _entry(session, name, lock=True)
        record = _version(session, entry, version)
        _go_live(session, entry, version, actor)
    return _card(record, version)


def delete_version(store: Store, name: str, version: int, actor: str) -> None:
    with store.database.writing() as session:
        entry = _entry(session, name, lock=True)
        record = _version(session, entry, version)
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
    if entry is None or entry.live_version is None:
        detail = f"There is no model {quote(name)}. One exists once its first fit has succeeded."
        raise NotFoundError("model_not_found", detail)
    return entry


def _version(session: Session, entry: ModelRecord, version: int | None) -> VersionRecord:
    record = session.get(VersionRecord, (entry.name, version or entry.live_version))
    if record is None:
        detail = f"Model {quote(entry.name)} has no version {version or entry.live_version}."
        raise NotFoundError("version_not_found", detail, "version")
    return record


def _go_live(session: Session, entry: ModelRecord, version: int, actor: str) -> None:
    entry.live_version = version
    record_activity(session, actor, "model.promoted", _subject(entry.name, version))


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
