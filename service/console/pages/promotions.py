"""The way to going live: what changes, backtests, approval and promotion."""

from typing import Any

from fastapi import Response

from fairness.core.errors import InputError
from service.console.controls import request_from
from service.console.earlier import earlier_request, fill_period, note_unheld
from service.console.formats import in_form_words
from service.console.forms import given, refusal
from service.console.routing import form_page, page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.datasets.catalog import get_dataset
from service.kit.errors import UnavailableError
from service.kit.paging import Paging
from service.kit.validation import validated
from service.models import catalog, history
from service.models.changes import figures_of, get_changes
from service.models.releasing import promote_version
from service.models.schemas import ApprovalRequest, Changes, LiveRequest
from service.validation import backtests
from service.validation.document import concerns, render_backtest
from service.validation.routes import VALIDATORS, get_model_document
from service.validation.schemas import BacktestRequest
from service.web.dependencies import VersionInPath
from service.web.roles import Role
from service.web.routing import ADMIN_ONLY, ANY_ROLE, allow

_VERSION = "/models/{name}/versions/{version}"


@page(f"{_VERSION}/history", ANY_ROLE)
def version_history(visit: Visit, name: str, version: VersionInPath) -> Response:
    return _show(visit, "models/history.html", name, version)


@form_page(f"{_VERSION}/approve", allow(Role.APPROVER))
def approve(visit: Visit, name: str, version: VersionInPath) -> Response:
    is_maker = history.is_maker(visit.store, name, version, visit.caller)
    if visit.submitted:
        with visit.form.catching():
            request = request_from(visit.form, ApprovalRequest)
            history.approve(visit.store, name, version, request, visit.caller)
            return redirect(f"/models/{name}/versions/{version}/history", done="approved")
    return _show(visit, "models/approve.html", name, version, is_maker=is_maker)


@form_page(f"{_VERSION}/promote", ADMIN_ONLY)
def promote(visit: Visit, name: str, version: VersionInPath) -> Response:
    if visit.confirmed:
        changes, form = _changes(visit, name, version), visit.form
        with form.catching():
            # The box names the version that was compared, so it does not hold for a later one.
            live = catalog.live_version(visit.store, name)
            safe = changes and changes.against == live and not changes.breaks_callers
            if live and not safe and not form.holds("breaks", live):
                detail = f"Confirm that the callers of version {live} are ready for this change."
                raise refusal("breaks_callers", detail, "breaks")
            request = request_from(form, LiveRequest, version=version)
            promote_version(visit.store, name, request, visit.caller)
            return redirect(f"/models/{name}/versions", done="promoted")
    return _show(visit, "models/promote.html", name, version)


def _changes(visit: Visit, name: str, version: int) -> Changes | None:
    """None if a file is damaged, which a promotion may be meant to mend."""
    try:
        return get_changes(visit.store, name, version)
    except UnavailableError:
        return None


def _show(visit: Visit, template: str, name: str, version: int, **values: Any) -> Response:
    store = visit.store
    card, current = catalog.get_card(store, name, version), catalog.get_card(store, name)
    values |= {"kept": None, "recent": None, "no_recent": None}
    if visit.may("/backtests/any"):
        values["kept"] = backtests.list_backtests(store, name, version, Paging(limit=10)).items
        if current.live and not card.live and visit.request.method == "GET":
            try:
                recent = backtests.backtest_recent(store, name, version)
                values["recent"] = render_backtest(recent, in_form_words)
            except InputError as error:
                values["no_recent"] = error.detail
    return visit.show(
        template,
        card=card,
        figures=figures_of(card),
        warnings=concerns(card),
        live=current if current.live else None,
        changes=_changes(visit, name, version),
        events=history.get_history(store, name, version).items,
        **values,
    )


@page(f"{_VERSION}/report.html", VALIDATORS)
def document(visit: Visit, name: str, version: VersionInPath) -> Response:
    return get_model_document(name, version, visit.store)


@form_page("/models/{name}/backtest", VALIDATORS)
def backtest_log(visit: Visit, name: str) -> Response:
    return _backtest_form(visit, name, None)


@form_page("/models/{name}/backtests/new", VALIDATORS)
def choose_applicants(visit: UploadVisit, name: str) -> Response:
    lead = "A row for each applicant, with their group and the columns that both versions read."
    return choose_file(visit, f"Backtest {catalog.get_card(visit.store, name).name}", lead)


@form_page("/models/{name}/backtests/new/{dataset_id}", VALIDATORS)
def backtest_file(visit: Visit, name: str, dataset_id: str) -> Response:
    return _backtest_form(visit, name, dataset_id)


def _backtest_form(visit: Visit, name: str, dataset_id: str | None) -> Response:
    card, form = catalog.get_card(visit.store, name), visit.form
    dataset = get_dataset(visit.store, dataset_id) if dataset_id else None
    if visit.submitted:
        with form.catching():
            form.required("version", "the version to test")
            values = form.period() | {"against": form.whole("against"), "dataset_id": dataset_id}
            version = validated(LiveRequest, {"version": values.pop("version")}).version
            request = validated(BacktestRequest, given(values))
            job = backtests.submit_backtest(visit.store, name, version, request, visit.actor)
            return redirect(f"/jobs/{job.id}")
    earlier = earlier_request(visit, "backtest")
    form.extend((key, str(earlier.get(key, ""))) for key in ("version", "against"))
    note_unheld(form, (earlier.keys() & {"since", "until"}) - fill_period(form, earlier))
    return visit.show("models/backtest_form.html", card=card, dataset=dataset)


@page("/backtests/{backtest_id}", VALIDATORS)
def backtest(visit: Visit, backtest_id: str) -> Response:
    found = backtests.get_backtest(visit.store, backtest_id)
    body = render_backtest(found, in_form_words)
    return visit.show("models/backtest.html", backtest=found, body=body)
