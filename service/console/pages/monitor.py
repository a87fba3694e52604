"""A model's rates and gaps over time."""

from fastapi import Response

from service.console.forms import given
from service.console.routing import AUDITORS, page
from service.console.visits import Visit
from service.decisions.catalog import require_log
from service.kit.errors import NotFoundError
from service.kit.validation import validated
from service.models.catalog import get_card
from service.models.schemas import ModelCard
from service.monitoring.monitor import monitor_model
from service.monitoring.schemas import MonitorQuery
from service.storage.store import Store


@page("/models/{name}/monitor", AUDITORS)
def monitor(visit: Visit, name: str) -> Response:
    form, found, card = visit.form, None, card_unless_deleted(visit.store, name)
    with form.catching():
        values = form.period() | {field: form.text(field) for field in ("window", "source")}
        found = monitor_model(visit.store, name, validated(MonitorQuery, given(values)))
    return visit.show("models/monitor.html", name=name, card=card, monitor=found)


def card_unless_deleted(store: Store, name: str) -> ModelCard | None:
    try:
        return get_card(store, name)
    except NotFoundError:
        with store.database.reading() as session:
            require_log(session, name)
        return None
