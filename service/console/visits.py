"""What a page's function receives: who asks, what their form holds, and a way to answer."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, File, Request, Response, UploadFile

from service.console import cookies
from service.console.forms import Form
from service.console.routing import may, show
from service.kit.errors import TooLargeError
from service.kit.paging import Paging
from service.storage.store import Store
from service.web.dependencies import caller_of
from service.web.parts import part
from service.web.problems import problem_from
from service.web.roles import Caller

_MOST_FIELDS = 50_000


@dataclass(frozen=True)
class _Visit:
    request: Request
    form: Form
    file: UploadFile | None = None

    @property
    def store(self) -> Store:
        return part(self.request, Store)

    @property
    def caller(self) -> Caller:
        return caller_of(self.request)

    @property
    def actor(self) -> str:
        return self.caller.name

    @property
    def submitted(self) -> bool:
        """Whether to act. A form may also be sent just to get the fields that its choices need."""
        return self.request.method == "POST" and not self.form.flag("refresh")

    @property
    def confirmed(self) -> bool:
        return self.submitted and self.form.flag("confirmed")

    @property
    def paging(self) -> Paging:
        return Paging(limit=25, cursor=self.form.text("cursor"))

    def may(self, path: str) -> bool:
        return may(self.caller, path)

    def show(self, template: str, **values: Any) -> Response:
        status = problem_from(self.form.error).status if self.form.error else 200
        return show(self.request, template, {"form": self.form} | values, status)

    def ask(self, question: str, consequence: str, *, verb: str, back: str) -> Response:
        """A page that sends this visit's fields again, `confirmed`."""
        return self.show(
            "confirm.html", question=question, consequence=consequence, verb=verb, back=back
        )


def _checked(request: Request, sent: list[tuple[str, str]]) -> Form:
    if request.method != "POST":
        return Form(request.query_params.multi_items())
    cookies.check_token(dict(sent).get("token", ""), request.state.token)
    return Form([(name, value) for name, value in sent if name != "token"])


async def _visit(request: Request) -> _Visit:
    # Read here, not as a form parameter, so that the limit is that of JSON and not of an upload.
    body = (await request.body()).decode(errors="replace")
    try:
        sent = parse_qsl(body, max_num_fields=_MOST_FIELDS)
    except ValueError:
        detail = f"A form may hold at most {_MOST_FIELDS:,} fields."
        raise TooLargeError("too_many_fields", detail) from None
    return _Visit(request, _checked(request, sent))


async def _upload(request: Request, file: Annotated[UploadFile | None, File()] = None) -> _Visit:
    parts = (await request.form()).multi_items()
    sent = [(name, value) for name, value in parts if isinstance(value, str)]
    return _Visit(request, _checked(request, sent), file)


Visit = Annotated[_Visit, Depends(_visit)]
UploadVisit = Annotated[_Visit, Depends(_upload)]
