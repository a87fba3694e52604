"""A model's rates and gaps over time."""

from fastapi import Response

from service.console.forms import given
from service.console.routing import AUDITORS, page
from service.console.visits import Visit
from service.kit.validation import validated
from service.models.catalog import get_card
from service.monitoring.monitor import monitor_model
from service.monitoring.schemas import MonitorQuery


@page("/models/{name}/monitor", AUDITORS)
def monitor(visit: Visit, name: str) -> Response:
    card, form, found = get_card(visit.store, name), visit.form, None
    with form.catching():
        values = form.period() | {field: form.text(field) for field in ("window", "source")}
        found = monitor_model(visit.store, name, validated(MonitorQuery, given(values)))
    return visit.show("models/monitor.html", card=card, monitor=found)
