from fastapi import Request, Response
from pydantic import TypeAdapter

from service.predictions.deciding import Predictor, predict
from service.predictions.schemas import Predictions, PredictRequest
from service.web.bodies import header
from service.web.dependencies import NameInPath, caller_of
from service.web.direct import DirectRoute
from service.web.parts import part
from service.web.roles import Role
from service.web.routing import allow, api_router

router = api_router("Decisions", DirectRoute)

_ANSWER = TypeAdapter(Predictions)
_RETRY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "A retry with the same key gets the first answer, for seven days.",
}


@router.post(
    "/v1/models/{name}/predict",
    response_model=Predictions,
    openapi_extra=allow(Role.PREDICTOR) | {"parameters": [_RETRY_HEADER]},
)
async def post_predict(name: NameInPath, body: PredictRequest, request: Request) -> Response:
    """Decide on each record, and log it before answering. Favorable is `score + bias >= 0`."""
    retry_key = header(request, b"idempotency-key") or None
    answer = await predict(part(request, Predictor), name, body, caller_of(request).name, retry_key)
    return Response(_ANSWER.dump_json(answer), media_type="application/json")
