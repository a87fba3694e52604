"""Uploaded files."""

from fastapi import Response

from service.console.columns import Columns
from service.console.controls import controls, request_from
from service.console.formats import counted
from service.console.routing import form_page, page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.console.vocabulary import Choice
from service.datasets.catalog import delete_dataset, get_dataset, list_datasets
from service.datasets.estimates import submit_estimate
from service.datasets.schemas import EstimateRequest
from service.kit.paging import Paging
from service.web.routing import ADMIN_ONLY, ANY_ROLE


@form_page("/files", ANY_ROLE)
def files(visit: UploadVisit) -> Response:
    return choose_file(visit, "Files", "Logs, past outcomes and applicants, kept on this server.")


@page("/files/{dataset_id}", ANY_ROLE)
def file(visit: Visit, dataset_id: str) -> Response:
    return visit.show("files/file.html", dataset=get_dataset(visit.store, dataset_id))


@form_page("/files/{dataset_id}/delete", ADMIN_ONLY)
def delete_file(visit: Visit, dataset_id: str) -> Response:
    dataset = get_dataset(visit.store, dataset_id)
    if visit.confirmed:
        with visit.form.catching():
            delete_dataset(visit.store, dataset_id, visit.actor)
            return redirect("/files", done="deleted")
    return visit.ask(
        f"Delete {dataset.name}?",
        "Its rows are removed for good. Models and audits made from it stay.",
        verb="Delete file",
        back=f"/files/{dataset.id}",
    )


@form_page("/estimates/new", ANY_ROLE)
def choose_people(visit: UploadVisit) -> Response:
    return choose_file(visit, "Estimate groups", "A row for each applicant, with surname and area.")


@form_page("/estimates/new/{dataset_id}", ANY_ROLE)
def estimate_groups(visit: Visit, dataset_id: str) -> Response:
    dataset = get_dataset(visit.store, dataset_id)
    if visit.submitted:
        with visit.form.catching():
            request = request_from(visit.form, EstimateRequest)
            job = submit_estimate(visit.store, dataset.id, request, visit.actor)
            return redirect(f"/jobs/{job.id}")
    files = list_datasets(visit.store, Paging(limit=200)).items
    return visit.show(
        "files/estimate.html",
        dataset=dataset,
        columns=Columns(dataset, visit.form),
        controls=controls(EstimateRequest),
        tables=[Choice(f.id, f.name, counted(f.rows, "row")) for f in files if f.id != dataset.id],
    )
