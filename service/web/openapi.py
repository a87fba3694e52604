"""The corrections that FastAPI's OpenAPI document needs to describe this API."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from service.web.problems import MEDIA_TYPE
from service.web.routing import SECURITY_SCHEME

_PROBLEM = {"schema": {"$ref": "#/components/schemas/Problem"}}


def describe_errors_and_keys(app: FastAPI) -> None:
    @cache
    def completed() -> dict[str, Any]:
        document = app.openapi()
        scheme = {"type": "http", "scheme": "bearer"}
        document["components"]["securitySchemes"] = {SECURITY_SCHEME: scheme}
        for operations in document["paths"].values():
            for operation in operations.values():
                for response in operation["responses"].values():
                    if _PROBLEM in response.get("content", {}).values():
                        response["content"] = {MEDIA_TYPE: _PROBLEM}
        return document

    def answer(_: Request) -> JSONResponse:
        return JSONResponse(completed())

    # FastAPI's own route would write the document on the event loop, while decisions wait.
    app.router.routes.insert(0, Route(str(app.openapi_url), answer, include_in_schema=False))
