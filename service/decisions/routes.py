from typing import Annotated

from fastapi import Query

from service.decisions import catalog
from service.decisions.outcomes import attach_outcomes
from service.decisions.schemas import (
    DecisionSearch,
    LoggedDecision,
    OutcomesAttached,
    OutcomesRequest,
    Replay,
)
from service.kit.paging import Page
from service.web.dependencies import Actor, CurrentStore, NameInPath
from service.web.roles import Role
from service.web.routing import allow, api_router

router = api_router("Decision log")


@router.get("/v1/decisions/{decision_id}", openapi_extra=allow(Role.AUDITOR))
def get_decision(decision_id: str, store: CurrentStore) -> LoggedDecision:
    return catalog.get_decision(store, decision_id)


@router.get("/v1/decisions/{decision_id}/replay", openapi_extra=allow(Role.AUDITOR))
def replay_decision(decision_id: str, store: CurrentStore) -> Replay:
    """Decide the logged inputs again with the logged version, with reasons. Nothing is logged."""
    return catalog.replay_decision(store, decision_id)


@router.get("/v1/models/{name}/decisions", openapi_extra=allow(Role.AUDITOR))
def search_decisions(
    name: NameInPath, search: Annotated[DecisionSearch, Query()], store: CurrentStore
) -> Page[LoggedDecision]:
    """Newest first."""
    return catalog.search_decisions(store, name, search)


@router.post("/v1/models/{name}/outcomes", openapi_extra=allow(Role.PREDICTOR))
def post_outcomes(
    name: NameInPath, body: OutcomesRequest, store: CurrentStore, actor: Actor
) -> OutcomesAttached:
    """Attach true outcomes, and groups learned later, to logged decisions."""
    return attach_outcomes(store, name, body, actor)
