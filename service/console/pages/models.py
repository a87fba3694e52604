"""Models and their versions."""

from fastapi import Response

from service.console.routing import form_page, page, redirect
from service.console.visits import Visit
from service.models import catalog
from service.monitoring.alerts import Recent, recent_alerts
from service.web.dependencies import VersionInPath
from service.web.routing import ADMIN_ONLY, ANY_ROLE

_LOG_STAYS = "Its logged decisions stay and can be audited, but can no longer be replayed."


@page("/models", ANY_ROLE)
def models(visit: Visit) -> Response:
    return visit.show("models/list.html", models=catalog.list_models(visit.store, visit.paging))


@page("/models/{name}", ANY_ROLE)
def model(visit: Visit, name: str) -> Response:
    return _show_card(visit, name, None)


@page("/models/{name}/versions", ANY_ROLE)
def model_versions(visit: Visit, name: str) -> Response:
    cards = catalog.list_versions(visit.store, name, visit.paging)
    return visit.show("models/versions.html", card=catalog.get_card(visit.store, name), cards=cards)


@page("/models/{name}/versions/{version}", ANY_ROLE)
def model_version(visit: Visit, name: str, version: VersionInPath) -> Response:
    return _show_card(visit, name, version)


def _show_card(visit: Visit, name: str, version: int | None) -> Response:
    card = catalog.get_card(visit.store, name, version)
    watches = visit.may(f"/models/{name}/monitor")
    recent = recent_alerts(visit.store, name, card.version) if watches else Recent()
    return visit.show("models/card.html", card=card, recent=recent)


@form_page("/models/{name}/versions/{version}/delete", ADMIN_ONLY)
def delete_version(visit: Visit, name: str, version: VersionInPath) -> Response:
    catalog.get_card(visit.store, name, version)
    back = f"/models/{name}/versions"
    if visit.confirmed:
        with visit.form.catching():
            catalog.delete_version(visit.store, name, version, visit.actor)
            return redirect(back, done="deleted")
    question, consequence = f"Delete version {version} of {name}?", f"This is final. {_LOG_STAYS}"
    return visit.ask(question, consequence, verb="Delete version", back=back)


@form_page("/models/{name}/delete", ADMIN_ONLY)
def delete_model(visit: Visit, name: str) -> Response:
    catalog.get_card(visit.store, name)
    if visit.confirmed:
        with visit.form.catching():
            catalog.delete_model(visit.store, name, visit.actor)
            return redirect("/models", done="deleted")
    return visit.ask(
        f"Delete {name} and all its versions?",
        f"This is final, and systems that call the model will get an error. {_LOG_STAYS}",
        verb="Delete model",
        back=f"/models/{name}/versions",
    )
