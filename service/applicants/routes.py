from typing import Annotated

from fastapi import Header, Response

from service.applicants import receipts
from service.applicants.erasing import erase, submit_erasure
from service.applicants.schemas import ApplicantData, ApplicantSearch, Erasure, ErasureRequest
from service.applicants.search import search_applicant
from service.jobs.routes import accepted, prefers_job
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.web.dependencies import Actor, CurrentStore, PagingQuery
from service.web.roles import Role
from service.web.routing import ADMIN_ONLY, allow, api_router

router = api_router("Applicants")


@router.post("/v1/applicants/search", openapi_extra=allow(Role.AUDITOR))
def post_search(body: ApplicantSearch, store: CurrentStore) -> ApplicantData:
    """All that is held under an id, by model. It is also the export for the applicant."""
    return search_applicant(store, body)


@router.post(
    "/v1/erasures",
    response_model=Erasure,
    responses={202: {"model": Job, "description": "The erasure has begun, and goes on as a job."}},
    openapi_extra=ADMIN_ONLY,
)
def post_erasure(
    body: ErasureRequest,
    store: CurrentStore,
    actor: Actor,
    prefer: Annotated[str, Header(description="`respond-async` answers with a job.")] = "",
) -> Erasure | Response:
    """Erase an applicant's data, or only their sensitive attribute, and answer with a receipt."""
    work = submit_erasure if prefers_job(prefer) and not body.preview else erase
    done = work(store, body, actor)
    return accepted(done) if isinstance(done, Job) else done


@router.get("/v1/erasures", openapi_extra=allow(Role.AUDITOR))
def list_erasures(store: CurrentStore, paging: PagingQuery) -> Page[Erasure]:
    return receipts.list_erasures(store, paging)


@router.get("/v1/erasures/{erasure_id}", openapi_extra=allow(Role.AUDITOR))
def get_erasure(erasure_id: str, store: CurrentStore) -> Erasure:
    """The receipt: what went, what remains and where."""
    return receipts.get_erasure(store, erasure_id)
