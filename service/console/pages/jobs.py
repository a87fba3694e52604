"""Watching and cancelling jobs."""

from contextlib import suppress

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
from service.models.releasing import AWAITS_CONFIRMATION
from service.web.routing import ANY_ROLE


@page("/jobs", ANY_ROLE)
def jobs(visit: Visit) -> Response:
    return visit.show("jobs/list.html", jobs=catalog.list_jobs(visit.store, visit.paging))


@page("/jobs/{job_id}", ANY_ROLE)
def job(visit: Visit, job_id: str) -> Response:
    found = catalog.get_job(visit.store, job_id)
    kind = KINDS[found.kind]
    if found.result_url:
        with suppress(NotFoundError):  # a result can be deleted, and its job stays
            address = _result_page(visit, found, found.result_url)
            return redirect(address, **given({"done": visit.form.text("done")}))
    if found.error and kind.error_page and found.error.code == kind.error_page[0]:
        return redirect(kind.error_page[1].format(id=found.id))
    form = kind.log_form if kind.log_form and found.dataset_id is None else kind.form
    again = f"{form.format(model=found.model, dataset_id=found.dataset_id)}?like=jobs/{found.id}"
    left = kind.if_stopped if found.progress else "Nothing was stored."
    return visit.show("jobs/job.html", job=found, again=again, left=left)


def _result_page(visit: Visit, job: Job, result_url: str) -> str:
    address, last = result_url.removeprefix("/v1"), result_url.rpartition("/")[2]
    match KINDS[job.kind].makes:
        case "version":
            live = get_card(visit.store, job.model or "", int(last)).live
            waits = job.stage == AWAITS_CONFIRMATION and not live
            return f"{address}/promote" if waits and visit.may(f"{address}/promote") else address
        case "batch":
            return f"/batches/{get_batch(visit.store, job.id).id}"
        case "file":
            return f"/files/{get_dataset(visit.store, last).id}"
    return address


@action("/jobs/{job_id}/cancel", ANY_ROLE)
def cancel(visit: Visit, job_id: str) -> Response:
    try:
        return redirect(f"/jobs/{catalog.cancel_job(visit.store, job_id, visit.caller).id}")
    except ConflictError:
        return redirect(f"/jobs/{job_id}", done="too_late")
