"""Comparing methods, and fitting the one that is chosen."""

from fastapi import Response

from fairness.core.errors import InputError
from fairness.methods.base import Aimed
from service.comparisons.comparing import get_comparison, list_comparisons, submit_comparison
from service.console.controls import controls
from service.console.earlier import earlier_request
from service.console.fit_form import FitForm, named_fit
from service.console.routing import form_page, page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.models.fitting import submit_fit
from service.web.routing import ADMIN_ONLY, ANY_ROLE


@page("/comparisons", ANY_ROLE)
def comparisons(visit: Visit) -> Response:
    found = list_comparisons(visit.store, visit.paging)
    return visit.show("comparisons/list.html", comparisons=found)


@form_page("/comparisons/new", ADMIN_ONLY)
def choose_data(visit: UploadVisit) -> Response:
    lead = "See what each way of narrowing the gap costs in accuracy, on your own past applicants."
    return choose_file(visit, "Compare methods", lead)


@form_page("/comparisons/new/{dataset_id}", ADMIN_ONLY)
def compare(visit: Visit, dataset_id: str) -> Response:
    fields = FitForm(visit.store, dataset_id, visit.form)
    if visit.submitted:
        with visit.form.catching():
            job = submit_comparison(visit.store, fields.comparison_request(), visit.actor)
            return redirect(f"/jobs/{job.id}")
    fields.fill_comparison(earlier_request(visit, "comparison"))
    has = controls(Aimed)
    return visit.show("comparisons/form.html", fit=fields, dataset=fields.dataset, has=has)


@page("/comparisons/{comparison_id}", ANY_ROLE)
def comparison(visit: Visit, comparison_id: str) -> Response:
    found = get_comparison(visit.store, comparison_id)
    return visit.show("comparisons/comparison.html", comparison=found)


@form_page("/comparisons/{comparison_id}/fit", ADMIN_ONLY)
def fit_candidate(visit: Visit, comparison_id: str) -> Response:
    candidates, form = get_comparison(visit.store, comparison_id).results, visit.form
    if visit.submitted:
        with form.catching():
            number = form.whole("candidate") or 0
            if not 1 <= number <= len(candidates):
                raise InputError("invalid_request", "Choose the row to fit.", "candidate")
            request = named_fit(form, candidates[number - 1].request)
            return redirect(
                f"/jobs/{submit_fit(visit.store, request, visit.caller, ask_first=True).id}"
            )
    return comparison(visit, comparison_id)
