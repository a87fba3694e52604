"""A decision's notice. It is worked out when asked for, so deciding pays nothing for it."""

from sqlalchemy import func, select

from fairness.model import Model
from fairness.model.near_cut import baseline_size
from fairness.serving.deciding import Decider
from fairness.serving.principal import PrincipalReason
from service.decisions.catalog import get_decision, present, record_of, replaying_version
from service.decisions.schemas import LoggedDecision, Seat
from service.kit.errors import ConflictError
from service.notices.schemas import DecisionNotice
from service.notices.wording import reasoner_at
from service.storage.records import DecisionRecord
from service.storage.store import Store


def get_notice(store: Store, decision_id: str) -> DecisionNotice:
    logged = get_decision(store, decision_id)
    return DecisionNotice(
        decision_id=logged.id,
        decided_at=logged.created_at,
        applicant_id=logged.applicant_id,
        decision=logged.final_decision,
        favorable=logged.final_favorable,
        real=not (logged.trial or logged.voided),
        reviewed=bool(logged.reviews),
        reasons=[] if logged.final_favorable else _reasons(store, logged),
    )


def _reasons(store: Store, logged: LoggedDecision) -> list[PrincipalReason]:
    if logged.favorable:  # a person declined, so the model has nothing to say
        return [PrincipalReason("review", logged.reviews[-1].reason, [])]
    model = replaying_version(store, logged)
    if obstacle := model.scorer.no_reasons:
        raise ConflictError("no_reasons", obstacle)
    decider, reasoner = Decider(model), reasoner_at(store, logged.model, model, logged.created_at)
    applicants = decider.read([record_of(logged, model)])
    if logged.seat:
        rivals = _last_offered(store, logged, logged.seat, model)
        return reasoner.of_seat(applicants[0], decider.read([record_of(r, model) for r in rivals]))
    decisions = decider.decide(applicants, explain=False)
    if decisions[0].favorable:
        detail = "The version decides the logged inputs otherwise today, so it has no true reasons."
        raise ConflictError("not_replayable", detail)
    return reasoner.of_decisions(applicants, decisions)[0]


def _last_offered(
    store: Store, logged: LoggedDecision, seat: Seat, model: Model
) -> list[LoggedDecision]:
    """The lowest scores that won the seats which this applicant competed for."""
    rivals = [
        DecisionRecord.origin == seat.selection_id,
        DecisionRecord.programme == seat.programme,
    ]
    if model.rule.reads_group:
        own = select(DecisionRecord.sensitive).where(DecisionRecord.id == logged.id).correlate(None)
        rivals.append(DecisionRecord.sensitive == own.scalar_subquery())
    elif model.uses_sensitive_at_decision:
        rivals.append(DecisionRecord.sensitive.is_not(None))
    above = select(DecisionRecord).where(
        *rivals, DecisionRecord.favorable, DecisionRecord.score > logged.score
    )
    with store.database.reading() as session:
        size = baseline_size(session.scalars(select(func.count()).where(*rivals)).one())
        lowest = above.order_by(DecisionRecord.score, DecisionRecord.id).limit(size)
        return [present(record) for record in session.scalars(lowest).all()]
