"""Deciding on a whole file of applicants."""

from fastapi import Response

from fairness.serving.unfamiliar import summarize
from service.batches.catalog import delete_batch, get_batch, list_batches
from service.batches.downloads import Format, download_batch
from service.batches.schemas import BatchRequest
from service.batches.scoring import submit_batch
from service.console.columns import Columns
from service.console.controls import request_from
from service.console.earlier import fill_again
from service.console.routing import PREDICTORS, form_page, page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.console.voiding import void_page
from service.datasets.catalog import open_dataset
from service.decisions.voiding import void_batch
from service.models.catalog import get_card
from service.web.routing import ADMIN_ONLY, ANY_ROLE


@page("/models/{name}/batches", ANY_ROLE)
def batches(visit: Visit, name: str) -> Response:
    card, found = get_card(visit.store, name), list_batches(visit.store, name, visit.paging)
    return visit.show("batches/list.html", card=card, batches=found)


@form_page("/models/{name}/batches/new", PREDICTORS)
def choose_batch(visit: UploadVisit, name: str) -> Response:
    lead = "A row for each applicant, with the columns that the model was fitted on."
    return choose_file(visit, f"Decide on a file with {get_card(visit.store, name).name}", lead)


@form_page("/models/{name}/batches/new/{dataset_id}", PREDICTORS)
def run_batch(visit: Visit, name: str, dataset_id: str) -> Response:
    card, form = get_card(visit.store, name), visit.form
    dataset, _ = open_dataset(visit.store, dataset_id)
    columns = Columns(dataset, form)
    if visit.submitted:
        with form.catching():
            if columns.id_is_unclear() and not form.flag("no_id"):
                form.required("id_column", "which column is the applicant's id")
            request = request_from(form, BatchRequest, dataset_id=dataset.id)
            job = submit_batch(visit.store, name, request, visit.actor)
            return redirect(f"/jobs/{job.id}")
    fill_again(visit, "batch", BatchRequest)
    return visit.show("batches/form.html", card=card, dataset=dataset, columns=columns)


@page("/batches/{batch_id}", ANY_ROLE)
def batch(visit: Visit, batch_id: str) -> Response:
    found = get_batch(visit.store, batch_id)
    return visit.show("batches/batch.html", batch=found, warnings=summarize(found.warnings))


@page("/batches/{batch_id}/decisions.{kind}", ANY_ROLE)
def batch_file(visit: Visit, batch_id: str, kind: Format) -> Response:
    return download_batch(visit.store, batch_id, kind)


@form_page("/batches/{batch_id}/delete", ADMIN_ONLY)
def remove_batch(visit: Visit, batch_id: str) -> Response:
    found = get_batch(visit.store, batch_id)
    if visit.confirmed:
        delete_batch(visit.store, batch_id, visit.actor)
        return redirect("/", done="deleted")
    return visit.ask(
        f"Delete the results for {found.dataset.name}?",
        "The download is removed for good. Its decisions stay in the log.",
        verb="Delete results",
        back=f"/batches/{found.id}",
    )


@form_page("/batches/{batch_id}/void", PREDICTORS)
def void_decisions(visit: Visit, batch_id: str) -> Response:
    found = get_batch(visit.store, batch_id)
    return void_page(visit, void_batch, found.id, f"the decisions on {found.dataset.name}")
