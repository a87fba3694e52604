"""A model's scheduled audits."""

from contextlib import suppress

from fastapi import Response

from service.console.audit_form import log_controls
from service.console.controls import controls, fill, read
from service.console.forms import given
from service.console.pages.monitor import card_unless_deleted
from service.console.routing import AUDITORS, action, form_page, page, redirect
from service.console.visits import Visit
from service.kit.errors import NotFoundError
from service.kit.ids import now
from service.kit.validation import validated
from service.models.catalog import get_card
from service.schedules.catalog import delete_schedule, get_schedule, set_schedule
from service.schedules.schemas import Schedule, ScheduleRequest
from service.web.routing import ADMIN_ONLY


@page("/models/{name}/schedule", AUDITORS)
def schedule(visit: Visit, name: str) -> Response:
    card, found = card_unless_deleted(visit.store, name), _found(visit, name)
    return visit.show("models/schedule.html", name=name, card=card, schedule=found, now=now())


@form_page("/models/{name}/schedule/edit", ADMIN_ONLY)
def edit_schedule(visit: Visit, name: str) -> Response:
    form, card, found = visit.form, get_card(visit.store, name), _found(visit, name)
    limits, earlier = log_controls(), found.audit if found else {}
    # Options that only the API can give are kept.
    unshown = {key: value for key, value in earlier.items() if key not in {c.key for c in limits}}
    if visit.submitted:
        with form.catching():
            asked = {"period": form.text("period"), "since": form.period()["since"]}
            audit = unshown | read(limits, form)
            request = validated(ScheduleRequest, given(asked | {"audit": audit}))
            set_schedule(visit.store, name, request, visit.actor)
            return redirect(f"/models/{name}/schedule")
    if not form.flag("period"):
        form.extend([("period", found.period if found else "month"), *fill(limits, earlier)])
    periods = controls(ScheduleRequest)["period"].choices
    return visit.show(
        "models/schedule_form.html", card=card, periods=periods, limits=limits, unshown=unshown
    )


@action("/models/{name}/schedule/delete", ADMIN_ONLY)
def end_schedule(visit: Visit, name: str) -> Response:
    delete_schedule(visit.store, name, visit.actor)
    return redirect(f"/models/{name}/schedule", done="deleted")


def _found(visit: Visit, name: str) -> Schedule | None:
    with suppress(NotFoundError):
        return get_schedule(visit.store, name)
    return None
