from typing import Annotated

from fastapi import Query

from service.decisions import catalog, reviews
from service.decisions.outcomes import attach_outcomes
from service.decisions.schemas import (
    DecisionSearch,
    LoggedDecision,
    OutcomesAttached,
    OutcomesRequest,
    Replay,
    ReviewQueue,
    ReviewRequest,
    ReviewRule,
    ReviewSetting,
)
from service.kit.paging import Page
from service.web.dependencies import Actor, CurrentStore, NameInPath
from service.web.roles import Role
from service.web.routing import ADMIN_ONLY, ANY_ROLE, allow, api_router

router = api_router("Decision log")


@router.get("/v1/decisions/{decision_id}", openapi_extra=allow(Role.AUDITOR, Role.REVIEWER))
def get_decision(decision_id: str, store: CurrentStore) -> LoggedDecision:
    return catalog.get_decision(store, decision_id)


@router.get("/v1/decisions/{decision_id}/replay", openapi_extra=allow(Role.AUDITOR, Role.REVIEWER))
def replay_decision(decision_id: str, store: CurrentStore) -> Replay:
    """Decide the logged inputs again with the logged version, with reasons. Nothing is logged."""
    return catalog.replay_decision(store, decision_id)


@router.get("/v1/models/{name}/decisions", openapi_extra=allow(Role.AUDITOR))
def search_decisions(
    name: NameInPath, search: Annotated[DecisionSearch, Query()], store: CurrentStore
) -> Page[LoggedDecision]:
    """Newest first."""
    return catalog.search_decisions(store, name, search)


@router.put("/v1/models/{name}/review", openapi_extra=ADMIN_ONLY)
def put_review(
    name: NameInPath, body: ReviewRule, store: CurrentStore, actor: Actor
) -> ReviewSetting:
    """From now on, send decisions that are near the cut or have a warning for review."""
    return reviews.set_review_rule(store, name, body, actor)


@router.get("/v1/models/{name}/review", openapi_extra=ANY_ROLE)
def get_review(name: NameInPath, store: CurrentStore) -> ReviewSetting:
    return reviews.get_review_setting(store, name)


@router.get("/v1/reviews", openapi_extra=allow(Role.AUDITOR, Role.REVIEWER))
def list_reviews(
    queue: Annotated[ReviewQueue, Query()], store: CurrentStore
) -> Page[LoggedDecision]:
    """The real decisions that wait for a person, oldest first."""
    return reviews.list_queue(store, queue)


@router.post(
    "/v1/decisions/{decision_id}/reviews", status_code=201, openapi_extra=allow(Role.REVIEWER)
)
def post_review(
    decision_id: str, body: ReviewRequest, store: CurrentStore, actor: Actor
) -> LoggedDecision:
    """Give the final word on any decision. The model's answer stays beside it."""
    return reviews.review_decision(store, decision_id, body, actor)


@router.post("/v1/models/{name}/outcomes", openapi_extra=allow(Role.PREDICTOR))
def post_outcomes(
    name: NameInPath, body: OutcomesRequest, store: CurrentStore, actor: Actor
) -> OutcomesAttached:
    """Attach true outcomes, and groups learned later, to logged decisions."""
    return attach_outcomes(store, name, body, actor)
