"""The hot path: FastAPI documents a direct route, but does not dispatch it.

FastAPI's router, dependency solver and exit stacks cost as much as a decision and its logging.
"""

from typing import get_type_hints

from fastapi import APIRouter, FastAPI
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from service.kit.validation import validated
from service.web.routing import GuardedRoute, Handler


class DirectRoute(GuardedRoute):
    """For an `async` POST endpoint of `request`, a JSON `body` and text in its path."""

    def admitted_handler(self) -> Handler:
        schema = get_type_hints(self.endpoint)["body"]

        async def handle(request: Request) -> Response:
            body = validated(schema, await request.json())
            response: Response = await self.endpoint(
                request=request, body=body, **request.path_params
            )
            return response

        return handle


class DirectDispatch:
    """Stands before FastAPI: answers a router's direct routes, and passes on the rest."""

    def __init__(self, app: FastAPI, router: APIRouter) -> None:
        self._app = app
        routes = [route for route in router.routes if isinstance(route, DirectRoute)]
        dependent = any(route.dependant.dependencies for route in routes)
        if dependent or app.user_middleware or app.router.dependencies:
            raise TypeError("A direct route would skip this. Put checks in GuardedRoute.")
        self._handlers = [(route, route.get_route_handler()) for route in routes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route, handle in self._handlers:
            found = scope.get("method") == "POST" and route.path_regex.match(scope["path"])
            if found:
                scope.update(app=self._app, route=route, path_params=found.groupdict())
                response = await handle(Request(scope, receive))
                return await response(scope, receive, send)
        return await self._app(scope, receive, send)
