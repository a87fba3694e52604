from fastapi import Response

from service.kit.paging import Page
from service.selections import catalog
from service.selections.downloads import download_selection
from service.selections.filling import create_selection
from service.selections.schemas import Selection, SelectionRequest, SelectionSummary
from service.web.dependencies import Actor, CurrentStore, NameInPath, PagingQuery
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
