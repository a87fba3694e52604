"""What a page's function receives: who asks, what their form holds, and a way to answer."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, File, Request, Response, UploadFile

from fairness.core.errors import InputError
from service.console import cookies, kept
from service.console.forms import Fields, Form
from service.console.routing import is_personal, may, posted_fields, show
from service.kit.paging import Paging
from service.storage.store import Store
from service.web.dependencies import caller_of
from service.web.parts import part
from service.web.problems import problem_from
from service.web.roles import Caller


@dataclass(frozen=True)
class _Visit:
    request: Request
    form: Form
    file: UploadFile | None = None
    # What the POST that led here left to show.
    state: dict[str, Any] = field(default_factory=dict)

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
        """After a POST, redirect to a GET that shows the same, so Back sends nothing again."""
        request, form, error = self.request, self.form, self.form.error
        status = self.state.get("status") or (problem_from(error).status if error else 200)
        if request.method == "POST":
            state = {"told": self.state.get("told")}
            if error:
                refused = [error.code, error.detail, error.field, error.location]
                state |= {"error": refused, "column": error.column, "status": status}
            path, personal = request.url.path, is_personal(request)
            if response := kept.carry(request, path, form.fields, personal=personal, **state):
                return response
        template, values = self.state.get("told") or (template, values)
        longest = 0 if is_personal(request) else kept.LONGEST_ADDRESS
        return show(request, template, {"form": form, "longest_address": longest} | values, status)

    def tell(self, template: str, **values: Any) -> Response:
        """Show what only this POST knows, in place of the form. The values must suit JSON."""
        self.state["told"] = (template, values)
        return self.show(template)

    def ask(self, question: str, consequence: str, *, verb: str, back: str) -> Response:
        """A page that sends this visit's fields again, `confirmed`."""
        return self.tell(
            "confirm.html", question=question, consequence=consequence, verb=verb, back=back
        )


def _opened(request: Request, sent: Fields, file: UploadFile | None = None) -> _Visit:
    if request.method == "POST":
        cookies.check_token(request, dict(sent).get("token", ""))
        return _Visit(request, Form(pair for pair in sent if pair[0] != "token"), file)
    form = Form(pair for pair in request.query_params.multi_items() if pair[0] != "kept")
    name = request.query_params.get("kept")
    state = kept.recall(request, name) if name else {}
    if state is None and not form.fields:
        form.notices.append("What was entered here is no longer kept. Enter it again.")
    state = state or {}
    form.extend(state.get("fields", ()))
    if "error" in state:
        form.error = InputError(*state["error"], column=state.get("column"))
    return _Visit(request, form, state=state)


async def _visit(request: Request) -> _Visit:
    return _opened(request, await posted_fields(request))


async def _upload(request: Request, file: Annotated[UploadFile | None, File()] = None) -> _Visit:
    parts = (await request.form()).multi_items()
    return _opened(request, [(name, text) for name, text in parts if isinstance(text, str)], file)


Visit = Annotated[_Visit, Depends(_visit)]
UploadVisit = Annotated[_Visit, Depends(_upload)]
