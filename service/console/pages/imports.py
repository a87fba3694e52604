"""Making a version of a model that was trained elsewhere."""

from fastapi import Response

from fairness.core.errors import InputError
from service.console.earlier import earlier_request
from service.console.import_form import ImportForm
from service.console.routing import form_page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit
from service.imports.importing import submit_import
from service.models.policy import allows
from service.web.routing import ADMIN_ONLY


@form_page("/imports/new", ADMIN_ONLY)
def choose_applicants(visit: UploadVisit) -> Response:
    lead = (
        "Start from applicants to measure it on: a row for each, with the model's inputs and "
        "their group. The model's own file comes next."
    )
    return choose_file(visit, "Import a model", lead)


@form_page("/imports/new/{dataset_id}", ADMIN_ONLY)
def import_model(visit: UploadVisit, dataset_id: str) -> Response:
    store, file = visit.store, visit.file
    fields = ImportForm(store, dataset_id, visit.form)
    if visit.submitted:
        with visit.form.catching():
            if file is None or not file.filename:
                raise InputError("invalid_request", "Choose the model's file.", "file")
            job = submit_import(
                store, file.file, file.filename, fields.request(), visit.caller, ask_first=True
            )
            return redirect(f"/jobs/{job.id}")
    fields.fill(earlier_request(visit, "import"))
    allows_groups = allows(store.settings, "thresholds")
    return visit.show("imports/form.html", fields=fields, allows_groups=allows_groups)
