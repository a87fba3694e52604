from typing import Annotated

from fastapi import Query, Response

from service.audits.reports import MEDIA_TYPES, ReportFormat
from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.searches import catalog
from service.searches.adopting import submit_adoption
from service.searches.reports import render_report
from service.searches.schemas import AdoptionRequest, Search, SearchRequest, SearchSummary
from service.searches.searching import submit_search
from service.web.dependencies import Actor, CurrentCaller, CurrentStore, PagingQuery
from service.web.downloads import attachment
from service.web.routing import ADMIN_ONLY, ANY_ROLE, api_router

router = api_router("Searches")


@router.post("/v1/searches", status_code=202, openapi_extra=ADMIN_ONLY)
async def post_search(
    body: SearchRequest, store: CurrentStore, actor: Actor, submit: Submitter
) -> Job:
    """Queue a search for a model that predicts as well as the incumbent, with a smaller gap."""
    return await submit(submit_search, store, body, actor)


@router.get("/v1/searches", openapi_extra=ANY_ROLE)
def list_searches(store: CurrentStore, paging: PagingQuery) -> Page[SearchSummary]:
    return catalog.list_searches(store, paging)


@router.get("/v1/searches/{search_id}", openapi_extra=ANY_ROLE)
def get_search(search_id: str, store: CurrentStore) -> Search:
    return catalog.get_search(store, search_id)


@router.get(
    "/v1/searches/{search_id}/report",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
    openapi_extra=ANY_ROLE,
)
def get_search_report(
    search_id: str,
    store: CurrentStore,
    kind: Annotated[ReportFormat, Query(alias="format")] = "html",
) -> Response:
    """One self-contained page that prints well, or an Excel workbook."""
    search = catalog.get_search(store, search_id)
    name = f"search-{search.created_at:%Y-%m-%d}-{search.id[-8:]}.{kind}"
    return Response(render_report(search, kind), 200, attachment(name), MEDIA_TYPES[kind])


@router.post("/v1/searches/{search_id}/adoptions", status_code=202, openapi_extra=ADMIN_ONLY)
async def post_adoption(
    search_id: str,
    body: AdoptionRequest,
    store: CurrentStore,
    caller: CurrentCaller,
    submit: Submitter,
) -> Job:
    """Queue a job that stores a candidate, with exactly its scorer, as a version."""
    return await submit(submit_adoption, store, search_id, body, caller)
