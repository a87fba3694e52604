"""The first page, and the record of who changed what."""

from fastapi import Response

from service.access.activity import list_activity
from service.audits.catalog import list_audits
from service.console.routing import AUDITORS, page
from service.console.visits import Visit
from service.jobs.catalog import list_jobs
from service.kit.paging import Paging
from service.models.catalog import list_models
from service.web.routing import ANY_ROLE

_FEW = Paging(limit=5)


@page("/", ANY_ROLE)
def home(visit: Visit) -> Response:
    return visit.show(
        "home.html",
        models=list_models(visit.store, _FEW).items,
        audits=list_audits(visit.store, _FEW).items if visit.may("/audits") else [],
        jobs=[job for job in list_jobs(visit.store, _FEW).items if not job.ended],
    )


@page("/activity", AUDITORS)
def activity(visit: Visit) -> Response:
    return visit.show("activity.html", entries=list_activity(visit.store, visit.paging))
