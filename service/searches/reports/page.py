"""The HTML report, and its body for the console."""

from collections.abc import Callable

from markupsafe import Markup

from fairness.audit import wording
from fairness.workflows.search.results import Candidate, Standing
from service.audits.reports import record as audit_record
from service.audits.reports.page import framed
from service.kit.charts import Axis
from service.kit.templating import templates_of
from service.searches.reports import grids, record
from service.searches.schemas import Search

_TEMPLATES = templates_of("service.searches.reports", "service.audits.reports")
_TEMPLATES.globals |= {"say": wording, "record": audit_record, "filed": record, "grids": grids}
# The chart shows losses of AUC up to this many times the limit, and at least this much.
_LIMITS_SHOWN, _LEAST_SHOWN = 6, 0.05


def render_page(search: Search) -> str:
    return framed(render_body(search), record.TITLE, search.incumbent_name, search)


def render_body(search: Search, worded: Callable[[str], str] = str) -> Markup:
    """Everything below the title, with headings from `<h2>` down."""
    body = _TEMPLATES.get_template("search.html")
    return Markup(body.render(search=search, plot=Frontier(search), worded=worded))


class Frontier:
    """The candidates by impact ratio and AUC, but for any so weak as to flatten the rest."""

    def __init__(self, search: Search) -> None:
        incumbent, limit = search.incumbent_on_selection, search.max_auc_loss
        top = min(incumbent.auc, max(each.auc for each in search.candidates))
        least = top - max(_LIMITS_SHOWN * limit, _LEAST_SHOWN)
        self.shown = [each for each in search.candidates if each.auc >= least]
        self.line = [each for each in grids.frontier(search) if each.auc >= least]
        self.floor, self._chosen = incumbent.auc - limit, search.chosen and search.chosen.number
        everyone: list[Standing] = [incumbent, *self.shown]
        self.ratios = Axis.over((each.impact_ratio for each in everyone), least=0.05)
        self.aucs = Axis.over([self.floor, *(each.auc for each in everyone)])

    def place(self, each: Standing) -> tuple[float, float]:
        return self.ratios.at(each.impact_ratio), self.aucs.down(each.auc)

    def shape(self, each: Candidate) -> str:
        if each.number == self._chosen:
            return "diamond"
        return "dot" if each.on_frontier else "speck"

    def labelled(self) -> list[Candidate]:
        """The chosen one, and those of the frontier whose numbers have room."""
        found: list[Candidate] = []
        for each in sorted(self.line, key=lambda each: each.number != self._chosen):
            x, y = self.place(each)
            if all(abs(x - a) > 4 or abs(y - b) > 6 for a, b in map(self.place, found)):
                found.append(each)
        return found
