"""Human review: which decisions wait for it, and a person's final word on any."""

import json

from sqlalchemy import select

from service.access.activity import record_activity
from service.decisions.catalog import decision_label, get_decision, present, require_log
from service.decisions.counts import recounting
from service.decisions.entries import as_json
from service.decisions.schemas import (
    LoggedDecision,
    Review,
    ReviewQueue,
    ReviewRequest,
    ReviewRule,
    ReviewSetting,
)
from service.kit.ids import now
from service.kit.paging import Page, paginate
from service.models.catalog import get_card, load_version
from service.storage.records import AWAITS_REVIEW, DecisionRecord, ModelRecord
from service.storage.store import Store, require


def review_share(store: Store, name: str) -> float | None:
    with store.database.reading() as session:
        return session.scalar(select(ModelRecord.review_share).where(ModelRecord.name == name))


def get_review_setting(store: Store, name: str) -> ReviewSetting:
    model, share = load_version(store, name, None)[1], review_share(store, name)
    return ReviewSetting(share=share, expected_share=share and model.band(share)[1])


def set_review_rule(store: Store, name: str, rule: ReviewRule, actor: str) -> ReviewSetting:
    get_card(store, name)
    with store.database.writing() as session:
        session.get_one(ModelRecord, name).review_share = rule.share
        share = "off" if rule.share is None else f"share {rule.share:g}"
        record_activity(session, actor, "review.set", f"{name}, {share}")
    return get_review_setting(store, name)


def list_queue(store: Store, queue: ReviewQueue) -> Page[LoggedDecision]:
    query = select(DecisionRecord).where(AWAITS_REVIEW)
    with store.database.reading() as session:
        if queue.model is not None:
            require_log(session, queue.model)
            # As an expression, so that the queue's index is used and not the model's.
            query = query.where(DecisionRecord.model + "" == queue.model)
        return paginate(session, query, DecisionRecord.id, queue, present, descending=False)


def review_decision(
    store: Store, decision_id: str, request: ReviewRequest, actor: str
) -> LoggedDecision:
    """A later review has the final word, and the earlier ones stay beside it."""
    logged = get_decision(store, decision_id)
    label = decision_label(store, logged.model, logged.version, favorable=request.favorable)
    with store.database.writing() as session, recounting(session.connection(), [decision_id]):
        record = require(session, DecisionRecord, decision_id, "decision")
        review = Review(**dict(request), created_at=now(), created_by=actor)
        record.reviews = as_json([*json.loads(record.reviews or "[]"), review])
        record.final, record.final_decision = request.favorable, label
        # Nothing of the applicant, since no erasure reaches the activity record.
        record_activity(session, actor, "decision.reviewed", logged.model)
        session.flush()
    return get_decision(store, decision_id)
