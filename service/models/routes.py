from typing import Annotated

from fastapi import Query

from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.models import catalog, history
from service.models.changes import get_changes
from service.models.fitting import submit_fit
from service.models.recalibration import submit_recalibration
from service.models.releasing import promote_version
from service.models.schemas import (
    ApprovalRequest,
    Changes,
    Event,
    FitRequest,
    History,
    LiveRequest,
    ModelCard,
    RecalibrationRequest,
)
from service.web.dependencies import (
    Actor,
    CurrentCaller,
    CurrentStore,
    NameInPath,
    PagingQuery,
    VersionInPath,
)
from service.web.roles import Role
from service.web.routing import ADMIN_ONLY, ANY_ROLE, allow, api_router

router = api_router("Models")


@router.post("/v1/models", status_code=202, openapi_extra=ADMIN_ONLY)
async def fit_model(
    body: FitRequest, store: CurrentStore, caller: CurrentCaller, submit: Submitter
) -> Job:
    """Queue a fit, which makes the next version of `name`.

    A model's first version goes live, unless approval is required.
    """
    return await submit(submit_fit, store, body, caller)


@router.get("/v1/models", openapi_extra=ANY_ROLE)
def list_models(store: CurrentStore, paging: PagingQuery) -> Page[ModelCard]:
    """The card of each model's live version, or its newest while none is live, by name."""
    return catalog.list_models(store, paging)


@router.get("/v1/models/{name}", openapi_extra=ANY_ROLE)
def get_model(name: NameInPath, store: CurrentStore) -> ModelCard:
    """The live version's card, or the newest one's while none is live."""
    return catalog.get_card(store, name)


@router.delete("/v1/models/{name}", status_code=204, openapi_extra=ADMIN_ONLY)
def delete_model(name: NameInPath, store: CurrentStore, actor: Actor) -> None:
    """Delete every version. Logged decisions stay, and can no longer be replayed."""
    catalog.delete_model(store, name, actor)


@router.get("/v1/models/{name}/versions", openapi_extra=ANY_ROLE)
def list_versions(name: NameInPath, store: CurrentStore, paging: PagingQuery) -> Page[ModelCard]:
    """Newest first."""
    return catalog.list_versions(store, name, paging)


@router.get("/v1/models/{name}/versions/{version}", openapi_extra=ANY_ROLE)
def get_version(name: NameInPath, version: VersionInPath, store: CurrentStore) -> ModelCard:
    return catalog.get_card(store, name, version)


@router.delete("/v1/models/{name}/versions/{version}", status_code=204, openapi_extra=ADMIN_ONLY)
def delete_version(
    name: NameInPath, version: VersionInPath, store: CurrentStore, actor: Actor
) -> None:
    """Delete a version that is not live."""
    catalog.delete_version(store, name, version, actor)


@router.put("/v1/models/{name}/live", openapi_extra=ADMIN_ONLY)
def set_live(
    name: NameInPath, body: LiveRequest, store: CurrentStore, caller: CurrentCaller
) -> ModelCard:
    """Promote a version, or roll back. The answer's `warnings` say if that `breaks_callers`."""
    return promote_version(store, name, body, caller)


@router.get("/v1/models/{name}/versions/{version}/changes", openapi_extra=ANY_ROLE)
def get_version_changes(
    name: NameInPath,
    version: VersionInPath,
    store: CurrentStore,
    against: Annotated[int | None, Query(ge=1, lt=2**31, description="Default: live.")] = None,
) -> Changes:
    """What differs from another version, and whether its callers would be refused or misled."""
    return get_changes(store, name, version, against)


@router.post(
    "/v1/models/{name}/versions/{version}/approvals",
    status_code=201,
    openapi_extra=allow(Role.APPROVER),
)
def approve_version(
    name: NameInPath,
    version: VersionInPath,
    body: ApprovalRequest,
    store: CurrentStore,
    caller: CurrentCaller,
) -> Event:
    """Approve a version that a caller with another owner made. It does not go live by this."""
    return history.approve(store, name, version, body, caller)


@router.get("/v1/models/{name}/versions/{version}/history", openapi_extra=ANY_ROLE)
def get_version_history(name: NameInPath, version: VersionInPath, store: CurrentStore) -> History:
    """Who made, approved and promoted it, when and why."""
    return history.get_history(store, name, version)


@router.post("/v1/models/{name}/recalibrations", status_code=202, openapi_extra=ADMIN_ONLY)
async def recalibrate_model(
    name: NameInPath,
    body: RecalibrationRequest,
    store: CurrentStore,
    caller: CurrentCaller,
    submit: Submitter,
) -> Job:
    """Queue a new version whose biases are reset on recent applicants."""
    return await submit(submit_recalibration, store, name, body, caller)
