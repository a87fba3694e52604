"""Making a version: by a fit, or by recalibrating an earlier one."""

from fastapi import Response

from fairness.core.errors import InputError
from fairness.workflows.recalibration import check_recalibration, options_of
from service.console.controls import request_from
from service.console.earlier import earlier_request, fill_again
from service.console.fit_form import FitForm
from service.console.routing import form_page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.datasets.catalog import open_dataset
from service.models.catalog import get_card, load_version
from service.models.fitting import submit_fit
from service.models.recalibration import submit_recalibration
from service.models.schemas import RecalibrationRequest
from service.web.routing import ADMIN_ONLY


@form_page("/fits/new", ADMIN_ONLY)
def choose_history(visit: UploadVisit) -> Response:
    lead = "Start from past applicants: a row for each, with their outcome and their group."
    return choose_file(visit, "Fit a model", lead)


@form_page("/fits/new/{dataset_id}", ADMIN_ONLY)
def fit(visit: Visit, dataset_id: str) -> Response:
    fields = FitForm(visit.store, dataset_id, visit.form)
    if visit.submitted:
        with visit.form.catching():
            job = submit_fit(visit.store, fields.fit_request(), visit.caller, ask_first=True)
            return redirect(f"/jobs/{job.id}")
    fields.fill_fit(earlier_request(visit, "fit"))
    return visit.show("fits/form.html", fit=fields, dataset=fields.dataset)


@form_page("/models/{name}/recalibrations/new", ADMIN_ONLY)
def choose_recent(visit: UploadVisit, name: str) -> Response:
    card, model = load_version(visit.store, name, None)
    try:
        check_recalibration(model, options_of(model))
    except InputError:
        return visit.show("fits/no_recalibration.html", card=card)
    lead = "Upload recent applicants with their groups. The scores stay, and the cuts are reset."
    return choose_file(visit, f"Recalibrate {name}", lead)


@form_page("/models/{name}/recalibrations/new/{dataset_id}", ADMIN_ONLY)
def recalibrate(visit: Visit, name: str, dataset_id: str) -> Response:
    card, form = get_card(visit.store, name), visit.form
    dataset, _ = open_dataset(visit.store, dataset_id)
    if visit.submitted:
        with form.catching():
            request = request_from(form, RecalibrationRequest, dataset_id=dataset.id)
            job = submit_recalibration(visit.store, name, request, visit.caller, ask_first=True)
            return redirect(f"/jobs/{job.id}")
    fill_again(visit, "recalibration", RecalibrationRequest)
    return visit.show("fits/recalibration.html", card=card, dataset=dataset)
