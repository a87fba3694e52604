from service.schedules import catalog
from service.schedules.schemas import Schedule, ScheduleRequest
from service.web.dependencies import Actor, CurrentStore, NameInPath
from service.web.roles import Role
from service.web.routing import ADMIN_ONLY, allow, api_router

router = api_router("Schedules")


@router.put("/v1/models/{name}/schedule", openapi_extra=ADMIN_ONLY)
def put_schedule(
    name: NameInPath, body: ScheduleRequest, store: CurrentStore, actor: Actor
) -> Schedule:
    """Store an audit of the model's decisions after each period."""
    return catalog.set_schedule(store, name, body, actor)


@router.get("/v1/models/{name}/schedule", openapi_extra=allow(Role.AUDITOR))
def get_schedule(name: NameInPath, store: CurrentStore) -> Schedule:
    """The schedule, and what became of each ended period."""
    return catalog.get_schedule(store, name)


@router.delete("/v1/models/{name}/schedule", status_code=204, openapi_extra=ADMIN_ONLY)
def delete_schedule(name: NameInPath, store: CurrentStore, actor: Actor) -> None:
    """Its audits stay, and those under way finish."""
    catalog.delete_schedule(store, name, actor)
