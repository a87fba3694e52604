from service.jobs.routes import Submitter
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.models import catalog
from service.models.fitting import submit_fit
from service.models.recalibration import submit_recalibration
from service.models.schemas import FitRequest, LiveRequest, ModelCard, RecalibrationRequest
from service.web.dependencies import Actor, CurrentStore, NameInPath, PagingQuery, VersionInPath
from service.web.routing import ADMIN_ONLY, ANY_ROLE, api_router

router = api_router("Models")


@router.post("/v1/models", status_code=202, openapi_extra=ADMIN_ONLY)
async def fit_model(body: FitRequest, store: CurrentStore, actor: Actor, submit: Submitter) -> Job:
    """Queue a fit, which makes the next version of `name`. A model's first version goes live."""
    return await submit(submit_fit, store, body, actor)


@router.get("/v1/models", openapi_extra=ANY_ROLE)
def list_models(store: CurrentStore, paging: PagingQuery) -> Page[ModelCard]:
    """The card of each model's live version, by name."""
    return catalog.list_models(store, paging)


@router.get("/v1/models/{name}", openapi_extra=ANY_ROLE)
def get_model(name: NameInPath, store: CurrentStore) -> ModelCard:
    """The live version's card."""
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
def set_live(name: NameInPath, body: LiveRequest, store: CurrentStore, actor: Actor) -> ModelCard:
    """Promote a version, or roll back to an earlier one."""
    return catalog.promote_version(store, name, body.version, actor)


@router.post("/v1/models/{name}/recalibrations", status_code=202, openapi_extra=ADMIN_ONLY)
async def recalibrate_model(
    name: NameInPath,
    body: RecalibrationRequest,
    store: CurrentStore,
    actor: Actor,
    submit: Submitter,
) -> Job:
    """Queue a new version whose biases are reset on recent applicants."""
    return await submit(submit_recalibration, store, name, body, actor)
