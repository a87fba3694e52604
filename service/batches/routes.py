from typing import Annotated

from fastapi import Query, Response

from service.batches import catalog
from service.batches.downloads import PARQUET, Format, download_batch
from service.batches.schemas import Batch, BatchRequest
from service.batches.scoring import submit_batch
from service.decisions.schemas import Voiding, VoidRequest
from service.decisions.voiding import void_batch
from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.web.dependencies import Actor, CurrentCaller, CurrentStore, NameInPath, PagingQuery
from service.web.roles import Role
from service.web.routing import ADMIN_ONLY, ANY_ROLE, allow, api_router

router = api_router("Batches")


@router.post("/v1/models/{name}/batches", status_code=202, openapi_extra=allow(Role.PREDICTOR))
async def post_batch(
    name: NameInPath, body: BatchRequest, store: CurrentStore, actor: Actor, submit: Submitter
) -> Job:
    """Queue a job that decides every row of a dataset. Its `result_url` is the download."""
    return await submit(submit_batch, store, name, body, actor)


@router.get("/v1/models/{name}/batches", openapi_extra=ANY_ROLE)
def list_batches(name: NameInPath, store: CurrentStore, paging: PagingQuery) -> Page[Batch]:
    return catalog.list_batches(store, name, paging)


@router.get("/v1/batches/{batch_id}", openapi_extra=ANY_ROLE)
def get_batch(batch_id: str, store: CurrentStore) -> Batch:
    return catalog.get_batch(store, batch_id)


@router.get(
    "/v1/batches/{batch_id}/decisions",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}, PARQUET: {}}}},
    openapi_extra=ANY_ROLE,
)
def get_batch_decisions(
    batch_id: str,
    store: CurrentStore,
    file_format: Annotated[Format, Query(alias="format")] = "csv",
) -> Response:
    """The input's rows in order, each with its decision or its `error`."""
    return download_batch(store, batch_id, file_format)


@router.delete("/v1/batches/{batch_id}", status_code=204, openapi_extra=ADMIN_ONLY)
def delete_batch(batch_id: str, store: CurrentStore, actor: Actor) -> None:
    """Delete the file. Its decisions stay in the log."""
    catalog.delete_batch(store, batch_id, actor)


@router.post("/v1/batches/{batch_id}/void", openapi_extra=allow(Role.PREDICTOR))
def post_batch_void(
    batch_id: str, body: VoidRequest, store: CurrentStore, caller: CurrentCaller
) -> Voiding:
    """Mark its entries as no real decisions, for good. Only its maker or an admin may."""
    return void_batch(store, batch_id, body, caller)
