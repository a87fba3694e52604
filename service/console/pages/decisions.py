"""The decision log. Searches are posted, which keeps applicants' ids out of addresses."""

from fastapi import Response

from fairness.core.errors import InputError
from service.console.routing import AUDITORS, form_page, page, redirect
from service.console.visits import Visit
from service.decisions import catalog
from service.decisions.schemas import DecisionSearch
from service.kit.validation import validated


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
