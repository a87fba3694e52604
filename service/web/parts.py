"""What a process holds between requests. A route asks for the parts that it needs, by type."""

from typing import Any, TypeVar

from fastapi import Depends, Request

T = TypeVar("T")

Parts = dict[type, Any]


def part(request: Request, kind: type[T]) -> T:
    found: T = request.app.state.parts[kind]
    return found


def provided(kind: type) -> Any:
    """The dependency on a part. It is `async`, which spares each request a thread."""

    async def provide(request: Request) -> Any:
        return part(request, kind)

    return Depends(provide)
