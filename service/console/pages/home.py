"""The first page, and the record of who changed what."""

from fastapi import Response

from service.access.activity import list_activity
from service.audits.catalog import list_audits
from service.console.routing import AUDITORS, page
from service.console.subjects import page_of
from service.console.visits import Visit
from service.jobs.catalog import list_jobs
from service.kit.paging import Paging
from service.models.catalog import awaiting_approval, list_models
from service.monitoring.alerts import UNCHECKED, alert_counts
from service.schedules.catalog import latest_troubles
from service.web.routing import ANY_ROLE

_FEW = Paging(limit=5)


@page("/", ANY_ROLE)
def home(visit: Visit) -> Response:
    watches = visit.may("/models/any/monitor")
    approves = visit.may("/models/any/versions/1/approve")
    counts = alert_counts(visit.store) if watches else {}
    unchecked = [name for name, own in counts.items() if own.pop(UNCHECKED, 0)]
    return visit.show(
        "home.html",
        alerted={name: own for name, own in counts.items() if own},
        unchecked=unchecked,
        troubles=latest_troubles(visit.store) if watches else {},
        waiting=awaiting_approval(visit.store) if approves else [],
        models=list_models(visit.store, _FEW).items,
        audits=list_audits(visit.store, _FEW).items if visit.may("/audits") else [],
        jobs=[job for job in list_jobs(visit.store, _FEW).items if not job.ended],
    )


@page("/activity", AUDITORS)
def activity(visit: Visit) -> Response:
    entries = list_activity(visit.store, visit.paging)
    with visit.store.database.reading() as session:
        pages = {entry.id: page_of(session, entry) for entry in entries.items}
    return visit.show("activity.html", entries=entries, pages=pages)
