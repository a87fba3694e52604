"""Watching and cancelling jobs."""

from fastapi import Response

from service.console.routing import action, page, redirect
from service.console.visits import Visit
from service.jobs import catalog
from service.jobs.kinds import KINDS
from service.web.routing import ANY_ROLE


@page("/jobs", ANY_ROLE)
def jobs(visit: Visit) -> Response:
    return visit.show("jobs/list.html", jobs=catalog.list_jobs(visit.store, visit.paging))


@page("/jobs/{job_id}", ANY_ROLE)
def job(visit: Visit, job_id: str) -> Response:
    found = catalog.get_job(visit.store, job_id)
    if found.result_url:
        # A result's page has the address that the API gives it, less the prefix and the download.
        address = found.result_url.removeprefix("/v1")
        return redirect(f"/batches/{found.id}" if found.kind == "batch" else address)
    again = KINDS[found.kind].form.format(model=found.model, dataset_id=found.dataset_id)
    if found.dataset_id is None:
        again = f"/models/{found.model}/{found.kind}"
    return visit.show("jobs/job.html", job=found, again=again)


@action("/jobs/{job_id}/cancel", ANY_ROLE)
def cancel(visit: Visit, job_id: str) -> Response:
    return redirect(f"/jobs/{catalog.cancel_job(visit.store, job_id, visit.caller).id}")
