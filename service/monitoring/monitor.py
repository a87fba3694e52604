"""A model's rates, gaps and score drift per window, with alerts."""

import contextlib

import numpy as np

from fairness.audit.rates import rate_tables
from fairness.audit.results import RateTable
from fairness.core.errors import InputError
from fairness.core.metrics import FOUR_FIFTHS
from fairness.data.groups import default_reference
from service.models.schemas import ModelCard
from service.monitoring.checks import Check, check_versions
from service.monitoring.schemas import Monitor, MonitorQuery, Overrides, Window
from service.monitoring.tally import Tally, read_tally, whole_hours
from service.storage.store import Store

_CONFIDENCE = 0.95


def monitor_model(store: Store, name: str, query: MonitorQuery) -> Monitor:
    with store.database.snapshot() as session:
        tally = read_tally(session, name, query)
    checks = check_versions(store, name, tally) if tally else {}
    windows = _windows(tally, checks, store.settings.max_groups) if tally else []
    overall = windows.pop() if windows else None
    alerts = [alert for check in checks.values() for alert in check.alerts]
    since, until = whole_hours(query)
    new_groups = {str(group): group for check in checks.values() for group in check.new_groups}
    return Monitor(
        model=name,
        window=query.window,
        since=since or (overall.start if overall else None),
        until=until or (overall.end if overall else None),
        sensitive=tally.columns() if tally else [],
        overall=overall,
        windows=windows,
        alerts=sorted(alerts, key=lambda alert: (alert.end, alert.scope == "period"), reverse=True),
        new_groups=list(new_groups.values()),
        unchecked_versions=[v for v in overall.versions if v not in checks] if overall else [],
    )


def _windows(tally: Tally, checks: dict[int, Check], max_groups: int) -> list[Window]:
    """Every window, and then the whole period."""
    tables = _rate_tables(tally, checks[max(checks)].card if checks else None, max_groups)
    versions, codes = np.unique(tally.cells["version"].to_numpy(), return_inverse=True)
    rows, favorable = (tally.total(name, codes, len(versions)) for name in ("rows", "favorable"))
    overrides = _overrides(tally, max_groups)
    return [
        Window(
            **vars(table),
            start=start,
            end=end,
            rows=int(rows[w].sum()),
            unknown=int(rows[w].sum() - sum(group.rows for group in table.groups)),
            favorable=int(favorable[w].sum()),
            versions=versions[rows[w] > 0].tolist(),
            score_drift=_drift(list(checks.values()), w),
            overrides=overrides[w],
        )
        for w, (table, (start, end)) in enumerate(
            zip(tables, [*tally.spans, tally.period], strict=True)
        )
    ]


def _overrides(tally: Tally, max_groups: int) -> list[list[Overrides]]:
    groups, codes = tally.groups(tally.columns(), max_groups)
    named = [None, *map(groups.named, range(len(groups)))]
    columns = ("reviewed", "to_favorable", "to_unfavorable")
    counts = np.stack([tally.total(name, codes + 1, len(named)) for name in columns], axis=2)
    return [
        [
            Overrides(group=group, reviewed=reviewed, to_favorable=up, to_unfavorable=down)
            for group, (reviewed, up, down) in zip(named, window.tolist(), strict=True)
            if reviewed or (group and window.any())
        ]
        for window in counts
    ]


def _rate_tables(tally: Tally, card: ModelCard | None, max_groups: int) -> list[RateTable]:
    """All windows share one reference: the latest card's, or else the period's highest rate."""
    groups, codes = tally.groups(tally.columns(), max_groups)
    favorable, rows = (tally.total(name, codes, len(groups)) for name in ("favorable", "rows"))
    named = None
    if card is not None:
        with contextlib.suppress(InputError):
            named = groups.find(card.reference)
    highest = default_reference(favorable[-1], rows[-1], groups.labels) if len(groups) else None
    return rate_tables(
        [groups.named(code) for code in range(len(groups))],
        favorable,
        rows,
        reference=highest if named is None else named,
        reference_named=named is not None,
        compared=np.ones(len(groups), dtype=bool),
        confidence=_CONFIDENCE,
        min_impact_ratio=FOUR_FIFTHS,
    )


def _drift(checks: list[Check], window: int) -> float | None:
    """The versions' drifts, weighted by their decisions. Each has bins of its own."""
    scored = [check.scored[window] for check in checks]
    drifts = [check.drift[window] for check in checks]
    return float(np.average(drifts, weights=scored)) if any(scored) else None
