from typing import Annotated, Literal

from fastapi import Query, Response

from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.validation import backtests
from service.validation.document import render_document
from service.validation.schemas import Backtest, BacktestRequest
from service.web.dependencies import Actor, CurrentStore, NameInPath, PagingQuery, VersionInPath
from service.web.downloads import attachment
from service.web.roles import Role
from service.web.routing import allow, api_router

router = api_router("Models")

VALIDATORS = allow(Role.APPROVER, Role.AUDITOR)
_VERSION = "/v1/models/{name}/versions/{version}"


@router.post(f"{_VERSION}/backtests", status_code=202, openapi_extra=VALIDATORS)
async def post_backtest(
    name: NameInPath,
    version: VersionInPath,
    body: BacktestRequest,
    store: CurrentStore,
    actor: Actor,
    submit: Submitter,
) -> Job:
    """Queue a job in which this version and another decide the same applicants, off the log."""
    return await submit(backtests.submit_backtest, store, name, version, body, actor)


@router.get(f"{_VERSION}/backtests", openapi_extra=VALIDATORS)
def list_backtests(
    name: NameInPath, version: VersionInPath, store: CurrentStore, paging: PagingQuery
) -> Page[Backtest]:
    """Newest first."""
    return backtests.list_backtests(store, name, version, paging)


@router.get("/v1/backtests/{backtest_id}", openapi_extra=VALIDATORS)
def get_backtest(backtest_id: str, store: CurrentStore) -> Backtest:
    return backtests.get_backtest(store, backtest_id)


@router.get(
    f"{_VERSION}/report",
    response_class=Response,
    responses={200: {"content": {"text/html": {}}}},
    openapi_extra=VALIDATORS,
)
def get_model_document(
    name: NameInPath,
    version: VersionInPath,
    store: CurrentStore,
    kind: Annotated[Literal["html"], Query(alias="format")] = "html",
) -> Response:
    """The document for a validator: one self-contained page that prints."""
    page = render_document(store, name, version)
    return Response(page, 200, attachment(f"{name}-version-{version}.{kind}"), "text/html")
