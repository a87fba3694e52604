from service.comparisons import comparing
from service.comparisons.schemas import Comparison, ComparisonRequest
from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.web.dependencies import Actor, CurrentStore, PagingQuery
from service.web.routing import ADMIN_ONLY, ANY_ROLE, api_router

router = api_router("Comparisons")


@router.post("/v1/comparisons", status_code=202, openapi_extra=ADMIN_ONLY)
async def post_comparison(
    body: ComparisonRequest, store: CurrentStore, actor: Actor, submit: Submitter
) -> Job:
    """Queue a job that measures several methods and tolerances on the same rows."""
    return await submit(comparing.submit_comparison, store, body, actor)


@router.get("/v1/comparisons", openapi_extra=ANY_ROLE)
def list_comparisons(store: CurrentStore, paging: PagingQuery) -> Page[Comparison]:
    return comparing.list_comparisons(store, paging)


@router.get("/v1/comparisons/{comparison_id}", openapi_extra=ANY_ROLE)
def get_comparison(comparison_id: str, store: CurrentStore) -> Comparison:
    return comparing.get_comparison(store, comparison_id)
