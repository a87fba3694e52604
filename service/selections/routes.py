from fastapi import Response

from service.decisions.schemas import Voiding, VoidRequest
from service.decisions.voiding import void_selection
from service.kit.paging import Page
from service.selections import catalog
from service.selections.declines import record_declines
from service.selections.downloads import download_selection
from service.selections.filling import create_selection
from service.selections.schemas import (
    Declines,
    DeclinesRequest,
    Selection,
    SelectionRequest,
    SelectionSummary,
)
from service.web.dependencies import Actor, CurrentCaller, CurrentStore, NameInPath, PagingQuery
from service.web.roles import Role
from service.web.routing import ANY_ROLE, allow, api_router

router = api_router("Seats")


@router.post("/v1/models/{name}/selections", status_code=201, openapi_extra=allow(Role.PREDICTOR))
def post_selection(
    name: NameInPath, body: SelectionRequest, store: CurrentStore, actor: Actor, response: Response
) -> Selection:
    """Fill a fixed number of seats from a dataset of applicants, and rank the rest."""
    selection = create_selection(store, name, body, actor)
    response.headers["Location"] = f"/v1/selections/{selection.id}"
    return selection


@router.get("/v1/models/{name}/selections", openapi_extra=ANY_ROLE)
def list_selections(
    name: NameInPath, store: CurrentStore, paging: PagingQuery
) -> Page[SelectionSummary]:
    return catalog.list_selections(store, name, paging)


@router.get("/v1/selections/{selection_id}", openapi_extra=ANY_ROLE)
def get_selection(selection_id: str, store: CurrentStore) -> Selection:
    """The lists leave out any applicant who has since been erased from the log."""
    return catalog.get_selection(store, selection_id)


@router.get(
    "/v1/selections/{selection_id}/decisions",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
    openapi_extra=ANY_ROLE,
)
def get_selection_decisions(selection_id: str, store: CurrentStore) -> Response:
    """The offers and the waitlist as CSV."""
    return download_selection(store, selection_id)


@router.post("/v1/selections/{selection_id}/void", openapi_extra=allow(Role.PREDICTOR))
def post_selection_void(
    selection_id: str, body: VoidRequest, store: CurrentStore, caller: CurrentCaller
) -> Voiding:
    """Mark its entries as no real decisions, for good. Only its maker or an admin may."""
    return void_selection(store, selection_id, body, caller)


@router.post("/v1/selections/{selection_id}/declines", openapi_extra=allow(Role.PREDICTOR))
def post_declines(
    selection_id: str, body: DeclinesRequest, store: CurrentStore, actor: Actor
) -> Declines:
    """Free these applicants' seats, and offer every free seat to the top of its waitlist."""
    return record_declines(store, selection_id, body, actor)
