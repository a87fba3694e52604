"""Watching and cancelling jobs."""

from fastapi import Response

from service.batches.catalog import get_batch
from service.console.forms import given
from service.console.routing import action, page, redirect
from service.console.visits import Visit
from service.datasets.catalog import get_dataset
from service.jobs import catalog
from service.jobs.kinds import KINDS
from service.jobs.schemas import Job
from service.kit.errors import ConflictError, NotFoundError
from service.models.catalog import get_card
from service.storage.store import Store
from service.web.routing import ANY_ROLE


@page("/jobs", ANY_ROLE)
def jobs(visit: Visit) -> Response:
    return visit.show("jobs/list.html", jobs=catalog.list_jobs(visit.store, visit.paging))


@page("/jobs/{job_id}", ANY_ROLE)
def job(visit: Visit, job_id: str) -> Response:
    found = catalog.get_job(visit.store, job_id)
    if found.result_url and _has_result(visit.store, found):
        # A result's page has the address that the API gives it, less the prefix and the download.
        address = f"/batches/{found.id}" if found.kind == "batch" else found.result_url
        address = address.replace("/datasets/", "/files/") if found.kind == "estimate" else address
        return redirect(address.removeprefix("/v1"), **given({"done": visit.form.text("done")}))
    if found.error and found.error.code == "unmatched_rows":
        return redirect(f"/outcome-files/{found.id}")
    again = KINDS[found.kind].form.format(model=found.model, dataset_id=found.dataset_id)
    if found.dataset_id is None and found.kind == "audit":
        again = f"/models/{found.model}/{found.kind}"
    return visit.show("jobs/job.html", job=found, again=f"{again}?like=jobs/{found.id}")


def _has_result(store: Store, job: Job) -> bool:
    """Versions, batches and files can be deleted, and their jobs stay."""
    _, versioned, version = (job.result_url or "").rpartition("/versions/")
    try:
        if versioned:
            get_card(store, job.model or "", int(version))
        elif job.kind == "batch":
            get_batch(store, job.id)
        elif job.kind == "estimate":
            get_dataset(store, (job.result_url or "").rpartition("/")[2])
    except NotFoundError:
        return False
    return True


@action("/jobs/{job_id}/cancel", ANY_ROLE)
def cancel(visit: Visit, job_id: str) -> Response:
    try:
        return redirect(f"/jobs/{catalog.cancel_job(visit.store, job_id, visit.caller).id}")
    except ConflictError:
        return redirect(f"/jobs/{job_id}", done="too_late")
