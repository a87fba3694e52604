"""All that is held under one id."""

from contextlib import suppress

from service.applicants.places import places
from service.applicants.places.place import Subject
from service.applicants.schemas import (
    ApplicantData,
    ApplicantSearch,
    Excerpt,
    ModelData,
    Remainder,
)
from service.decisions.catalog import require_log
from service.decisions.schemas import ApplicantId
from service.kit.errors import NotFoundError
from service.kit.ids import now
from service.storage.store import Store


def as_logged(applicant_id: ApplicantId) -> str:
    return str(applicant_id).strip().replace("\0", "\N{REPLACEMENT CHARACTER}")


def check_model(store: Store, model: str | None) -> None:
    """A mistyped model must not pass for one that holds nothing."""
    if model is not None:
        with store.database.reading() as session:
            require_log(session, model)


def search_applicant(store: Store, request: ApplicantSearch) -> ApplicantData:
    check_model(store, request.model)
    applicant_id = as_logged(request.applicant_id)
    subject, unsearched = Subject(applicant_id, request.model), []
    models: dict[str | None, ModelData] = {}
    for place in places(store):
        for found in list(place.find(subject)):
            if isinstance(found, Remainder):
                unsearched.append(found)
                continue
            with suppress(NotFoundError):  # deleted meanwhile
                rows = place.export(subject, found)
                held = models.setdefault(found.model, ModelData(model=found.model))
                own = getattr(held, found.place)
                own += [Excerpt(id=found.id, name=found.name, rows=rows)] if found.id else rows
    return ApplicantData(
        applicant_id=applicant_id,
        searched_at=now(),
        models=sorted(models.values(), key=lambda each: (each.model is None, each.model)),
        unsearched=unsearched,
    )
