"""What routes ask FastAPI for. The providers are `async`, which spares each a thread."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request

from service.kit.paging import Paging
from service.storage.store import Store
from service.web.parts import provided
from service.web.roles import Caller


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _actor(request: Request) -> str:
    return caller_of(request).name


async def _caller(request: Request) -> Caller:
    return caller_of(request)


CurrentCaller = Annotated[Caller, Depends(_caller)]
CurrentStore = Annotated[Store, provided(Store)]
Actor = Annotated[str, Depends(_actor)]
PagingQuery = Annotated[Paging, Query()]
NameInPath = Annotated[str, Path(description="The model's name.", examples=["loans"])]
VersionInPath = Annotated[int, Path(ge=1, lt=2**31, examples=[1])]
