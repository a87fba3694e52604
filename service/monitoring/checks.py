"""Each version's decisions, held against what its own fit led one to expect."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairness.arrays import Floats
from fairness.model import Model
from fairness.monitoring import Evidence, Expectation
from service.errors import NotFoundError, UnavailableError
from service.models.schemas import ModelCard
from service.models.versions import load_version
from service.monitoring.schemas import Alert
from service.monitoring.tally import Tally
from service.storage.store import Store


@dataclass(frozen=True)
class Check:
    """One version's result. Arrays have a row for each window, and then one for the period."""

    card: ModelCard
    alerts: list[Alert]
    scored: Floats  # the rows whose scores could be compared with the fit's
    surplus: Floats  # of those, how many more than expected lie in or below each bin


def check_versions(store: Store, name: str, tally: Tally) -> dict[int, Check]:
    """Check the versions that still exist, oldest first."""
    versions = tally.cells["version"].unique().sort().to_list()
    checks = {}
    for version in versions:
        try:
            card, model = load_version(store, name, version)
        except (NotFoundError, UnavailableError):
            continue
        own = Tally(tally.cells.filter(pl.col("version") == version), tally.spans)
        checks[version] = _check(own, card, model, len(versions), store.settings.max_groups)
    return checks


def _check(tally: Tally, card: ModelCard, model: Model, versions: int, max_groups: int) -> Check:
    expected = Expectation.of(model, card)
    logged, codes = tally.groups(model.sensitive, max_groups)
    unseen = [g for g, key in enumerate(logged.identities) if key not in model.groups.identities]
    order = [*model.groups.identities, *(logged.identities[g] for g in unseen)]
    # The added -1 is where an unknown group's -1 points.
    codes = np.array([*map(order.index, logged.identities), -1])[codes]

    cuts, width = expected.bin_shares.shape
    cut = np.where(codes < cuts, codes, -1) if model.uses_sensitive_at_decision else 0
    places = cut * width + tally.cells["score_bin"].to_numpy()
    bins = tally.total("rows", places, cuts * width).reshape(-1, cuts, width)

    # Seats are not filled by the rule's own cuts, and each selection has its own audit.
    ruled = np.where(tally.cells["source"].to_numpy() == "selection", -1, codes)
    favorable, rows = (tally.total(column, ruled, len(order)) for column in ("favorable", "rows"))
    # With a single window the period would only repeat it.
    looks = slice(None if tally.cells["window"].n_unique() > 1 else -1)
    found = [
        *expected.gaps(
            favorable[looks], rows[looks], unseen=[*map(logged.named, unseen)], versions=versions
        ),
        *expected.drifts(bins[looks], versions=versions),
    ]
    return Check(
        card=card,
        alerts=[_alert(evidence, tally, card.version) for evidence in found],
        scored=bins.sum(axis=(1, 2)),
        surplus=expected.surplus(bins).sum(axis=1),
    )


def _alert(evidence: Evidence, tally: Tally, version: int) -> Alert:
    start, end = [*tally.spans, tally.period][evidence.window]
    return Alert(
        code=evidence.code,
        scope="window" if evidence.window < len(tally.spans) else "period",
        start=start,
        end=end,
        version=version,
        group=evidence.group,
        message=evidence.message,
    )
