"""The decision log. Searches are posted, which keeps applicants' ids out of addresses."""

from fastapi import Response

from fairness.core.errors import InputError
from service.applicants.erasing import erase
from service.applicants.schemas import ErasureRequest
from service.console.forms import given
from service.console.routing import AUDITORS, form_page, page, redirect
from service.console.visits import Visit
from service.decisions import catalog
from service.decisions.schemas import DecisionSearch
from service.kit.validation import validated
from service.web.routing import ADMIN_ONLY


@form_page("/decisions", AUDITORS, personal=True)
def search(visit: Visit) -> Response:
    form, logs, found = visit.form, catalog.list_logs(visit.store), None
    name = form.text("model") or next(iter(logs), None)
    with form.catching():
        if decision_id := form.trimmed("decision_id"):
            return redirect(f"/decisions/{catalog.get_decision(visit.store, decision_id).id}")
        if name:
            values = form.period() | {"applicant_id": form.trimmed("applicant_id")}
            query = validated(DecisionSearch, values | dict(visit.paging))
            found = catalog.search_decisions(visit.store, name, query)
    return visit.show("decisions/search.html", logs=logs, name=name, decisions=found)


@page("/decisions/{decision_id}", AUDITORS)
def decision(visit: Visit, decision_id: str) -> Response:
    logged, replay, obstacle = catalog.get_decision(visit.store, decision_id), None, None
    try:
        replay = catalog.replay_decision(visit.store, decision_id)
    except InputError as error:
        obstacle = error.detail
    return visit.show("decisions/decision.html", decision=logged, replay=replay, obstacle=obstacle)


@form_page("/erasures", ADMIN_ONLY, personal=True)
def erasure(visit: Visit) -> Response:
    form = visit.form
    if visit.submitted:
        with form.catching():
            if not (form.flag("model") and form.holds("scope", "sensitive")):
                form.required("applicant_id", "the applicant whose data is to be erased")
            form.required("scope", "what to erase")
            values = {field: form.trimmed(field) for field in ErasureRequest.model_fields}
            request = validated(ErasureRequest, given(values))
            if not visit.confirmed:
                return _confirm_erasure(visit, request)
            erased = erase(visit.store, request, visit.actor)
            return visit.tell(
                "decisions/erasure.html",
                erased=erased.model_dump(mode="json", include={"decisions"}),
            )
    return visit.show("decisions/erasure.html", logs=catalog.list_logs(visit.store), erased=None)


def _confirm_erasure(visit: Visit, request: ErasureRequest) -> Response:
    what = "every decision" if request.scope == "all" else "the group, bias and reasons"
    whose = f"applicant {request.applicant_id}" if request.applicant_id else "every applicant"
    where = f"the log of {request.model}" if request.model else "every model's log"
    consequence = f"This is final, and covers {where}. Monitors and later audits change with it."
    return visit.ask(f"Erase {what} of {whose}?", consequence, verb="Erase", back="/erasures")
