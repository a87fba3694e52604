"""The model document, and a backtest as pages show it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version as installed_version

from markupsafe import Markup

from fairness.audit import wording
from fairness.card import Notice
from fairness.core.attribute_use import MEANINGS
from fairness.core.errors import InputError
from fairness.core.metrics import FOUR_FIFTHS
from fairness.learners import LEARNERS
from fairness.methods import METHODS
from service.audits.reports import record
from service.audits.reports.page import framed
from service.kit.ids import now
from service.kit.paging import Paging
from service.kit.templating import templates_of
from service.models.catalog import load_version, subject_of
from service.models.changes import settings_of
from service.models.history import get_history
from service.models.schemas import ModelCard
from service.monitoring.monitor import monitor_model
from service.monitoring.schemas import Monitor, MonitorQuery
from service.schedules.catalog import periods_of_version
from service.searches.catalog import searches_about
from service.storage.store import Store
from service.validation import grids
from service.validation.backtests import list_backtests
from service.validation.schemas import BacktestResult

_TEMPLATES = templates_of("service.validation", "service.audits.reports")
_TEMPLATES.globals["worded"] = str  # a document names fields as the API does
_TEMPLATES.globals |= {"say": wording, "record": record, "grids": grids}
_TEMPLATES.globals |= {"METHODS": METHODS, "LEARNERS": LEARNERS, "USES": MEANINGS}
_TEMPLATES.filters["moment"] = "{:%Y-%m-%d %H:%M} UTC".format


@dataclass(frozen=True)
class _Printing:
    id: str
    created_at: datetime
    software_version: str


def concerns(card: ModelCard) -> list[Notice]:
    """A card is silent on a gap that its method never aimed to close. A validator must be told."""
    warnings, ratio = [*card.later_warnings, *card.warnings], card.figures.impact_ratio
    told = any(each.code == "low_impact_ratio" for each in warnings)
    if told or ratio is None or ratio >= FOUR_FIFTHS:
        return warnings
    shown = wording.ratio(ratio, FOUR_FIFTHS)
    message = f"Its lowest impact ratio is {shown}, which is under four fifths."
    return [Notice("low_impact_ratio", message), *warnings]


def render_backtest(result: BacktestResult, worded: Callable[[str], str]) -> Markup:
    return Markup(_TEMPLATES.get_template("backtest.html").render(backtest=result, worded=worded))


def render_document(store: Store, name: str, version: int) -> str:
    """It is made anew each time, since approvals, backtests and monitoring go on."""
    card, model = load_version(store, name, version)
    subject = subject_of(name, version)
    monitor: Monitor | str
    try:
        monitor = monitor_model(store, name, MonitorQuery(window="week", version=version))
    except InputError as error:
        monitor = error.detail
    body = _TEMPLATES.get_template("document.html").render(
        card=card,
        model=model,
        warnings=concerns(card),
        settings=settings_of(card),
        history=get_history(store, name, version).items,
        backtests=list_backtests(store, name, version, Paging(limit=1000)).items,
        searches=searches_about(store, subject, card.search.id if card.search else None),
        monitor=monitor,
        periods=periods_of_version(store, name, version),
    )
    printing = _Printing(f"of {subject}", now(), installed_version("evenhand"))
    return framed(Markup(body), "Model document", subject, printing)
