"""Decide, log, and only then answer."""

import asyncio
from dataclasses import dataclass, field

from fairness.core.errors import InputError
from fairness.serving.results import Decision
from service.decisions.catalog import present
from service.decisions.entries import Entry, Occasion, indexable
from service.decisions.idempotency import RetryKey, first_answer
from service.decisions.schemas import LoggedDecision
from service.decisions.writer import LogWriter
from service.kit.ids import now
from service.kit.schemas import check_record_count
from service.predictions.lanes import Lanes, is_heavy
from service.predictions.schemas import Prediction, Predictions, PredictRequest
from service.predictions.serving import Served, ServedModels
from service.storage.store import Store
from service.web.metrics import Metrics

# Without these, a request keeps the digest that it had before they existed.
_LATER = ("strict", "trial")


@dataclass(frozen=True)
class Predictor:
    store: Store
    models: ServedModels
    log: LogWriter
    metrics: Metrics
    lanes: Lanes = field(default_factory=Lanes)


async def predict(
    predictor: Predictor,
    name: str,
    request: PredictRequest,
    actor: str,
    retry_key: str | None = None,
) -> Predictions:
    check_record_count(len(request.records), predictor.store.settings, "records")
    if not is_heavy(len(request.records), request.explain):
        return await _answer(predictor, name, request, actor, retry_key)
    async with predictor.lanes.heavy_turn:
        return await _answer(predictor, name, request, actor, retry_key)


async def _answer(
    predictor: Predictor, name: str, request: PredictRequest, actor: str, retry_key: str | None
) -> Predictions:
    if retry_key is None:
        return await _predict(predictor, name, request, actor, None)
    asked = {key: value for key, value in vars(request).items() if value or key not in _LATER}
    key = RetryKey.of(retry_key, actor, name, asked)
    try:
        return await _predict(predictor, name, request, actor, key)
    except InputError:
        # A retry gets the first answer even if the model has changed or gone since.
        earlier = await asyncio.to_thread(first_answer, predictor.store, key)
        if not earlier:
            raise
        answers = [_prediction(record.id, present(record), record.review) for record in earlier]
        return Predictions(name, earlier[0].version, answers)


async def _predict(
    predictor: Predictor, name: str, request: PredictRequest, actor: str, key: RetryKey | None
) -> Predictions:
    served = await predictor.models.get(name, request.version, trial=request.trial)
    origin, share = key.digest if key else None, predictor.models.review_share(name)
    occasion = Occasion(actor, now(), "predict", origin, request.trial, share)
    lanes, count, work = predictor.lanes, len(request.records), (_decide, served, request, occasion)
    decisions, entries = await (
        lanes.explain(count, served.pace, *work) if request.explain else lanes.run(count, *work)
    )
    await predictor.log.commit(entries, key)

    for decision in () if request.trial else decisions:
        group = served.group_names[decision.group]
        predictor.metrics.count_decision(name, served.version, group, decision.favorable)
    answers = [
        _prediction(e["id"], d, e["review"]) for e, d in zip(entries, decisions, strict=True)
    ]
    return Predictions(name, served.version, answers)


def _decide(
    served: Served, request: PredictRequest, occasion: Occasion
) -> tuple[list[Decision], list[Entry]]:
    applicants = served.entries.read(
        request.records, id_column=request.id_column, strict=request.strict
    )
    for number, applicant in enumerate(applicants, 1):
        try:
            indexable(applicant.applicant_id, "applicant id")
        except InputError as error:
            raise InputError(error.code, f"Record {number:,}: {error.detail}", "records") from None
    return served.entries.decide(applicants, occasion, explain=request.explain)


def _prediction(
    decision_id: str, decision: Decision | LoggedDecision, review: bool | None
) -> Prediction:
    return Prediction(
        decision_id=decision_id,
        decision=decision.decision,
        favorable=decision.favorable,
        score=decision.score,
        bias=decision.bias,
        probability=decision.probability,
        output=decision.output,
        base_value=decision.base_value,
        reasons=decision.reasons,
        warnings=decision.warnings,
        review=review is True,
    )
