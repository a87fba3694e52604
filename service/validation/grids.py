"""The tables of backtests and of the model document, the same for a page and a terminal."""

from collections.abc import Iterable, Iterator

import numpy as np

from fairness.audit import wording as say
from fairness.audit.results import RateTable
from fairness.audit.sections import Column, Row
from fairness.card.results import Ranking
from fairness.core.metrics import FOUR_FIFTHS
from fairness.data.encoding import FIRST_CODE, Feature
from fairness.model import Model
from fairness.scorers.additive import Additive, Line, Term
from service.audits.reports.grids import Grid, overview
from service.models.schemas import ModelCard
from service.validation.schemas import BacktestResult

_GROUP, _ROWS = Column("Group", "name", "text"), Column("Rows", "rows", "count")
_INPUT = Column("Input", "name", "text")
_CALIBRATION = (
    Column("Mean probability", "predicted", "percent"),
    Column("Favorable outcomes", "observed", "percent"),
)
# An input with more terms than this is summed up by their range.
_MOST_TERMS = 12


def _grid(title: str, columns: Iterable[Column], rows: Iterable[Row]) -> Grid:
    return Grid(title, list(columns), list(rows), limit=FOUR_FIFTHS, alpha=0.05)


def swaps(result: BacktestResult) -> Grid:
    columns = [
        _GROUP,
        Column("Compared", "rows", "count"),
        Column(f"Favorable, version {result.against}", "against_rate", "percent"),
        Column(f"Favorable, version {result.version}", "rate", "percent"),
        Column("Gain", "gained", "count"),
        Column("Lose", "lost", "count"),
        Column("Undecided", "undecided", "count"),
    ]
    absent = () if result.against else ("against_rate", "gained", "lost")
    return _grid(
        "Who gains and who loses" if result.against else "Rates",
        (each for each in columns if each.key not in absent),
        (dict(s) | {"name": say.label(s.group) if s.group else "Not known"} for s in result.groups),
    )


def audits(result: BacktestResult) -> Grid:
    """The lines of both audits' summaries."""
    both = (result.against, result.against_audit), (result.version, result.audit)
    summaries = [(version, overview(audit)) for version, audit in both if audit]
    shown = ("by", "lowest", "pair", "cvs")
    columns = [each for _, grid in summaries[:1] for each in grid.columns if each.key in shown]
    return _grid(
        "Audits",
        [Column("Version", "version", "text"), *columns],
        (row | {"version": f"Version {n}"} for n, grid in summaries for row in grid.rows),
    )


def inputs(model: Model, card: ModelCard) -> Grid:
    proxies = {each.feature: each.strength for each in card.proxies}
    empty = [None] * len(model.features) if model.empty_shares is None else model.empty_shares
    columns = [
        _INPUT,
        Column("Takes", "takes", "text"),
        Column("Empty", "empty", "percent"),
        Column("Importance", "importance", "decimal"),
        Column("Proxy strength", "proxy", "decimal"),
    ]
    rows: Iterable[Row] = (
        {"name": each.name, "takes": _takes(each), "empty": share, "proxy": proxies.get(each.name)}
        | {"importance": (card.importance or {}).get(each.name)}
        for each, share in zip(model.features, empty, strict=True)
    )
    return _grid("Inputs", columns, sorted(rows, key=lambda row: -(row["importance"] or 0)))


def _takes(feature: Feature) -> str:
    if feature.is_number:
        text = "A number" + (f", written with {feature.unit}" if feature.unit else "")
    else:
        more = len(feature.labels) - _MOST_TERMS
        text = ", ".join(feature.labels[:_MOST_TERMS]) + (f" and {more:,} more" if more > 0 else "")
    if feature.direction:
        text += f"; {'higher' if feature.direction > 0 else 'lower'} may only help"
    return text + (f"; no value: {', '.join(feature.missing)}" if feature.missing else "")


def coefficients(model: Model) -> Grid | None:
    """None unless the score is a sum of terms."""
    if not isinstance(scorer := model.scorer, Additive):
        return None
    terms = [("Intercept", "", scorer.intercepts)]
    for feature, term in zip(model.features, scorer.terms, strict=True):
        terms += [(feature.name, *each) for each in _terms(feature, term)]
    rows = [
        {"name": name, "term": term, "value": value}
        | {"group": "All" if same else say.label(model.groups.named(code))}
        for name, term, values in terms
        for same in [bool((values == values[0]).all())]
        for code, value in enumerate(values.tolist()[: 1 if same else None])
    ]
    group = [Column("Group", "group", "text")] if any(r["group"] != "All" for r in rows) else []
    columns = [_INPUT, Column("Term", "term", "text"), *group, Column("Adds", "value", "score")]
    return _grid("Coefficients", columns, rows)


def _terms(feature: Feature, term: Term) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(term, Line):
        yield f"Per unit above {term.center:z,.6g}", term.slopes
        yield "Empty", term.missing.round(12) + 0.0  # a mean of centered terms is 0 but for noise
    elif term.edges is None and len(feature.labels) <= _MOST_TERMS:
        yield from zip(feature.labels, term.table.T[FIRST_CODE:], strict=True)
        yield from zip(("Empty", "Any other value"), term.table.T[:FIRST_CODE], strict=True)
    else:
        yield f"Least of {term.table.shape[1]:,} terms", term.table.min(axis=1)
        yield f"Most of {term.table.shape[1]:,} terms", term.table.max(axis=1)


def figures(card: ModelCard) -> Grid:
    sets = {
        "Held out" if card.is_held_out else "Measured": card.figures,
        "With no constraint": card.baseline,
        "With the old cuts": card.previous,
        "On all its rows": None if card.imported else card.training,
    }
    columns = [
        Column("Figures", "name", "text"),
        _ROWS,
        Column("Favorable rate", "selection_rate", "percent"),
        Column("Largest gap (CVS)", "cvs", "decimal", interval=True),
        Column("Impact ratio", "impact_ratio", "ratio"),
        Column("Opportunity gap", "opportunity_gap", "decimal"),
        *(Column(key.capitalize(), key, "percent") for key in ("accuracy", "precision", "recall")),
    ]
    rows = ({"name": name, "cvs_interval": None} | vars(own) for name, own in sets.items() if own)
    return _grid("Figures", columns, rows)


def groups(card: ModelCard) -> Grid:
    columns = [
        _GROUP,
        Column("Rows in all", "rows", "count"),
        Column("Cut", "threshold", "decimal"),
        Column("Favorable rate", "selection_rate" if card.imported else "held_out_rate", "percent"),
        Column("Gap, 95% interval", "gap", "written"),
    ]
    rows = (
        vars(each)
        | {"name": say.label(each.group)}
        | {"gap": each.cvs_interval and " to ".join(map(say.decimal, each.cvs_interval))}
        | ({"gap": "Reference"} if each.group == card.reference else {})
        for each in card.groups
    )
    return _grid("Groups", columns, rows)


def _rankings(card: ModelCard) -> list[tuple[str, Ranking]]:
    named = [(say.label(each.group), each.ranking) for each in card.groups]
    return [(name, own) for name, own in [*named, ("Everyone", card.ranking)] if own]


def ranking(card: ModelCard) -> Grid:
    columns = [
        _GROUP,
        Column("Rows with an outcome", "rows", "count"),
        Column("AUC", "auc", "decimal"),
    ]
    rows = (vars(own) | {"name": name} for name, own in _rankings(card))
    return _grid("AUC and calibration", [*columns, *_CALIBRATION], rows)


def bands(card: ModelCard) -> Grid:
    rows = (
        vars(band) | {"name": name, "band": f"{band.low:.0%} to {band.high:.0%}"}
        for name, own in _rankings(card)[:-1]
        for band in own.bands
    )
    columns = [_GROUP, Column("Probability", "band", "text"), _ROWS, *_CALIBRATION]
    return _grid("Calibration by band", columns, rows)


def rates(table: RateTable) -> Grid:
    columns = [
        _GROUP,
        _ROWS,
        Column("Favorable rate", "rate", "percent", interval=True),
        Column("Ratio to the reference", "impact_ratio", "ratio", interval=True),
    ]
    return _grid("Rates", columns, (vars(g) | {"name": say.label(g.group)} for g in table.groups))
