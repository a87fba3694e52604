"""Every error as an RFC 9457 problem. Only this module knows their HTTP statuses."""

from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from fairness.core.errors import InputError
from service.kit import errors
from service.kit.libraries import missing_library
from service.kit.logs import log
from service.kit.validation import explain_invalid
from service.storage.database import STORAGE_FAULTS

MEDIA_TYPE = "application/problem+json"

_STATUSES: dict[type[InputError], HTTPStatus] = {
    errors.UnauthenticatedError: HTTPStatus.UNAUTHORIZED,
    errors.ForbiddenError: HTTPStatus.FORBIDDEN,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.BusyError: HTTPStatus.TOO_MANY_REQUESTS,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
}

_HEADERS: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "10"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="What is at fault, and what to do.")
    field: str | None = Field(description="The request field to change, where there is one.")


def problem_from(error: Exception) -> Problem:
    """Describe any error. One that is not the caller's fault is logged too."""
    error = missing_library(error) or error
    if isinstance(error, RequestValidationError):
        error = explain_invalid(error.errors(), skip=1)
    if isinstance(error, InputError):
        status = _STATUSES.get(type(error), HTTPStatus.UNPROCESSABLE_ENTITY)
        return _problem(status, error.code, error.detail, error.field)
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        detail = f"{error.detail.rstrip('.')}. The API reference is at /docs."
        return _problem(status, status.name.lower(), detail)
    if isinstance(error, ClientDisconnect):
        return _problem(HTTPStatus.BAD_REQUEST, "bad_request", "The request was cut short.")
    if isinstance(error, STORAGE_FAULTS):
        log.error("storage unavailable", error=error)
        detail = "The database or the data directory is unavailable or full. Try again shortly."
        return _problem(HTTPStatus.SERVICE_UNAVAILABLE, "storage_unavailable", detail)
    log.error("unexpected error", error=error)
    detail = "Evenhand met a fault of its own. The service's log has it under this request's id."
    return _problem(HTTPStatus.INTERNAL_SERVER_ERROR, "internal_error", detail)


def _problem(status: HTTPStatus, code: str, detail: str, field: str | None = None) -> Problem:
    return Problem(title=status.phrase, status=status, code=code, detail=detail, field=field)


async def answer_with_problem(request: Request, error: Exception) -> Response:
    problem = problem_from(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(problem.status)
    if request.scope["path"].startswith("/v2"):
        # The Open Inference Protocol has its own shape of error.
        return JSONResponse({"error": problem.detail}, problem.status, headers)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)
