"""What an erasure took and what it left, as it is stored and as it is shown."""

import re

from pydantic import BaseModel
from sqlalchemy import select

from service.applicants.places.jobs import QUOTED
from service.applicants.places.place import Found
from service.applicants.schemas import Erasure, Holding, ModelCounts, Remainder
from service.kit.paging import Page, Paging, paginate
from service.storage.records import ErasureRecord
from service.storage.store import Store, require

_MODELS = Remainder(
    place="models",
    code="learned",
    message="Models and audits keep what they worked out, which may include a rare category.",
)
_BACKUPS = Remainder(
    place="backups", code="copies", message="Earlier backups and downloads are not changed."
)
_OTHER_MODELS = Remainder(
    place="decisions",
    code="other_models",
    message="The decisions, seats and batches of other models were not searched.",
)
_INFERRED = Remainder(
    place="decisions",
    code="inferred",
    message="The inputs and scores stay. A model that is blind to the group works out its reasons "
    "again from them, and with one that reads the group, the group itself can be worked out.",
)
_JOURNAL = Remainder(
    place="database",
    code="journal",
    message="A long read, such as a backup, keeps old pages in the database's files. "
    "A worker overwrites them once it has ended.",
)
_VACUUM = Remainder(
    place="database",
    code="vacuum",
    message="PostgreSQL keeps erased rows on its own disk until a vacuum, and in its archives.",
)
_MASK = "[id]"
_NAMED = Remainder(
    place="datasets",
    code="named",
    message=f"A file's name holds the id, where this receipt has {_MASK}. Names are not erased: "
    "they stay with what was made from the file, and in the activity record.",
)


class Plan(BaseModel):
    """Stored before anything is erased, since what has gone cannot be counted."""

    found: list[Found] = []
    remaining: list[Remainder] = []
    replaced_files: set[str] = set()

    def mask(self, applicant_id: str) -> None:
        """One applicant's file is often named after them."""
        whole_id = re.compile(rf"(?<![^\W_]){re.escape(applicant_id)}(?![^\W_])")
        for found in self.found:
            found.name = whole_id.sub(_MASK, found.name) if found.id else found.name
        for left in self.remaining:
            left.message = QUOTED.sub(lambda name: whole_id.sub(_MASK, name[0]), left.message)


def get_erasure(store: Store, erasure_id: str) -> Erasure:
    with store.database.reading() as session:
        return receipt(store, require(session, ErasureRecord, erasure_id, "erasure"))


def list_erasures(store: Store, paging: Paging) -> Page[Erasure]:
    with store.database.reading() as session:
        query = select(ErasureRecord)
        return paginate(session, query, ErasureRecord.id, paging, lambda each: receipt(store, each))


def receipt(store: Store, record: ErasureRecord) -> Erasure:
    plan = Plan.model_validate(record.result)
    models: dict[str | None, ModelCounts] = {}
    for found in plan.found:
        counts = models.setdefault(found.model, ModelCounts(model=found.model))
        setattr(counts, found.place, getattr(counts, found.place) + found.rows)
    remaining = [*plan.remaining, *[_INFERRED] * (record.scope == "sensitive"), _MODELS, _BACKUPS]
    if _MASK in plan.model_dump_json():
        remaining.append(_NAMED)
    if record.model:
        remaining.append(_OTHER_MODELS)
    if not store.database.is_sqlite:
        remaining.append(_VACUUM)
    elif record.finished_at and not record.flushed:
        remaining.append(_JOURNAL)
    return Erasure(
        id=record.id,
        status="finished" if record.finished_at else "unfinished" if record.id else "preview",
        created_at=record.created_at,
        created_by=record.created_by,
        finished_at=record.finished_at,
        model=record.model,
        scope=record.scope,
        datasets=record.datasets,
        every_applicant=record.digest is None and record.applicant_id is None,
        decisions=sum(counts.decisions for counts in models.values()),
        batches=[each.id for each in plan.found if each.place == "batches" and each.id],
        models=sorted(models.values(), key=lambda each: (each.model is None, each.model)),
        erased=[Holding(**dict(each)) for each in plan.found],
        remaining=remaining,
    )
