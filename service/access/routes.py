from service.access.activity import Activity, list_activity
from service.kit.paging import Page
from service.web.dependencies import CurrentStore, PagingQuery
from service.web.roles import Role
from service.web.routing import allow, api_router

router = api_router("Activity")


@router.get("/v1/activity", openapi_extra=allow(Role.AUDITOR))
def get_activity(store: CurrentStore, paging: PagingQuery) -> Page[Activity]:
    """Who uploaded, fitted, promoted, erased and deleted what, newest first."""
    return list_activity(store, paging)
