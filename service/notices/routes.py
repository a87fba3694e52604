from typing import Annotated, Literal

from fastapi import Query, Response

from service.notices.catalog import get_notice
from service.notices.letter import letter
from service.notices.schemas import DecisionNotice, Wording
from service.notices.wording import get_wording, set_wording
from service.web.dependencies import Actor, CurrentStore, NameInPath
from service.web.routing import ADMIN_ONLY, ANY_ROLE, api_router

router = api_router("Notices")


@router.put("/v1/models/{name}/reasons", openapi_extra=ADMIN_ONLY)
def put_reasons(name: NameInPath, body: Wording, store: CurrentStore, actor: Actor) -> Wording:
    """Replace the wording of reasons, for decisions from now on."""
    return set_wording(store, name, body, actor)


@router.get("/v1/models/{name}/reasons", openapi_extra=ANY_ROLE)
def get_reasons(name: NameInPath, store: CurrentStore) -> Wording:
    return get_wording(store, name)


@router.get(
    "/v1/decisions/{decision_id}/notice",
    response_model=DecisionNotice,
    responses={200: {"content": {"text/html": {}}}},
    openapi_extra=ANY_ROLE,
)
def get_decision_notice(
    decision_id: str,
    store: CurrentStore,
    form: Annotated[Literal["json", "html"], Query(alias="format")] = "json",
) -> DecisionNotice | Response:
    """At most four principal reasons for an unfavorable decision, in the wording of its day."""
    notice = get_notice(store, decision_id)
    return letter(notice) if form == "html" else notice
