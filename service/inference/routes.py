import asyncio
from importlib.metadata import version as installed_version
from typing import Annotated

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError

from fairness.core.errors import InputError
from service.inference import tensors
from service.inference.schemas import (
    InferenceError,
    InferRequest,
    InferResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from service.models.catalog import version_numbers
from service.monitoring.health import CurrentReadiness
from service.predictions.deciding import Predictor, predict
from service.predictions.schemas import PredictRequest
from service.web.dependencies import (
    NameInPath,
    VersionInPath,
    caller_of,
)
from service.web.parts import part, provided
from service.web.roles import Role
from service.web.routing import ANY_ROLE, PUBLIC, GuardedRoute, allow

_NOT_PLAIN_JSON = {
    "inference-header-content-length": (
        "The binary tensor extension is not supported. Send the tensors as JSON: in KServe's or "
        "Triton's client, pass `binary_data=False` to `set_data_from_numpy`."
    ),
    "content-encoding": "Compressed requests are not supported. Send plain JSON.",
}


class _ProtocolRoute(GuardedRoute):
    async def refuse(self, request: Request, error: Exception) -> Response:
        """Where a header explains an unreadable body, give that cause and not the parser's."""
        code = error.code if isinstance(error, InputError) else None
        if code == "invalid_json" or isinstance(error, RequestValidationError):
            for header in _NOT_PLAIN_JSON.keys() & request.headers.keys():
                error = InputError("not_plain_json", _NOT_PLAIN_JSON[header])
        return await super().refuse(request, error)


CurrentPredictor = Annotated[Predictor, provided(Predictor)]

router = APIRouter(
    prefix="/v2",
    tags=["Open Inference Protocol"],
    route_class=_ProtocolRoute,
    strict_content_type=False,
    responses={
        "4XX": {"model": InferenceError, "description": "The request was refused."},
        503: {"model": InferenceError, "description": "Storage or a model file is unavailable."},
    },
)

_MODEL, _VERSION = "/models/{name}", "/models/{name}/versions/{version}"
_PREDICTOR = allow(Role.PREDICTOR)


@router.post(f"{_MODEL}/infer", response_model_exclude_none=True, openapi_extra=_PREDICTOR)
async def infer(name: NameInPath, body: InferRequest, request: Request) -> InferResponse:
    """Decide with the live version, and log each decision before answering."""
    return await _infer(request, name, None, body)


@router.post(f"{_VERSION}/infer", response_model_exclude_none=True, openapi_extra=_PREDICTOR)
async def infer_with_version(
    name: NameInPath, version: VersionInPath, body: InferRequest, request: Request
) -> InferResponse:
    return await _infer(request, name, version, body)


async def _infer(
    request: Request, name: str, version: int | None, body: InferRequest
) -> InferResponse:
    predictor, outputs = part(request, Predictor), tensors.wanted_outputs(body)
    rows, limits = len(body.inputs[0].data), predictor.store.settings
    wanted = PredictRequest(
        records=await predictor.lanes.run(rows, tensors.read_records, body, limits),
        version=version,
        id_column=body.parameters.id_column if body.parameters else None,
        strict=body.parameters.strict if body.parameters else False,
        trial=body.parameters.trial if body.parameters else False,
    )
    retry_key = request.headers.get("idempotency-key") or None
    answer = await predict(predictor, name, wanted, caller_of(request).name, retry_key)
    return tensors.respond(answer, outputs, body.id)


@router.get("", openapi_extra=ANY_ROLE)
def server_metadata() -> ServerMetadata:
    return ServerMetadata(name="evenhand", version=installed_version("evenhand"), extensions=[])


@router.get("/health/live", openapi_extra=PUBLIC)
async def server_live() -> ServerLive:
    return ServerLive()


@router.get("/health/ready", openapi_extra=PUBLIC)
def server_ready(readiness: CurrentReadiness) -> ServerReady:
    readiness.check()
    return ServerReady()


@router.get(_MODEL, openapi_extra=ANY_ROLE)
async def model_metadata(name: NameInPath, predictor: CurrentPredictor) -> ModelMetadata:
    """The tensors that the live version takes and gives."""
    return await _metadata(predictor, name, None)


@router.get(_VERSION, openapi_extra=ANY_ROLE)
async def version_metadata(
    name: NameInPath, version: VersionInPath, predictor: CurrentPredictor
) -> ModelMetadata:
    return await _metadata(predictor, name, version)


async def _metadata(predictor: Predictor, name: str, version: int | None) -> ModelMetadata:
    served = await predictor.models.get(name, version, trial=True)
    numbers = (
        [version] if version else await asyncio.to_thread(version_numbers, predictor.store, name)
    )
    return ModelMetadata(
        name=name,
        versions=list(map(str, numbers)),
        platform="evenhand",
        inputs=tensors.input_metadata(served.model),
        outputs=tensors.output_metadata(served.model),
    )


@router.get(f"{_MODEL}/ready", openapi_extra=ANY_ROLE)
async def model_ready(name: NameInPath, predictor: CurrentPredictor) -> ModelReady:
    """Load the live version, so that its first decision does not wait for that."""
    await predictor.models.get(name)
    return ModelReady(name=name)


@router.get(f"{_VERSION}/ready", openapi_extra=ANY_ROLE)
async def version_ready(
    name: NameInPath, version: VersionInPath, predictor: CurrentPredictor
) -> ModelReady:
    await predictor.models.get(name, version)
    return ModelReady(name=name)
