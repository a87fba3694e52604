"""Each version's decisions, held against what its own fit led one to expect."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairness.core.arrays import Floats, Ints
from fairness.data.groups import Group
from fairness.model import Model
from fairness.workflows import arrivals
from fairness.workflows.monitoring import Evidence, Expectation
from service.decisions.counts import EMPTY
from service.kit.errors import NotFoundError, UnavailableError
from service.models.catalog import load_version
from service.models.schemas import ModelCard
from service.monitoring.schemas import Alert
from service.monitoring.tally import Tally
from service.storage.store import Store


@dataclass(frozen=True)
class Check:
    """One version's result. Arrays have a row for each window, and then one for the period."""

    card: ModelCard
    alerts: list[Alert]
    new_groups: list[Group]
    scored: Ints  # the rows whose scores could be compared with the fit's
    drift: Floats


def check_versions(store: Store, name: str, tally: Tally) -> dict[int, Check]:
    """Check the versions that still exist, oldest first."""
    versions = tally.cells["version"].unique().sort().to_list()
    checks = {}
    for version in versions:
        try:
            card, model = load_version(store, name, version)
        except (NotFoundError, UnavailableError):
            continue
        own = tally.where(version=version)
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
    seats = tally.cells["source"].to_numpy() == "selection"
    by_group = tally.decided(np.where(seats, -1, codes), len(order))
    # Drift is in the scores, which no review changes.
    by_cut = tally.before_reviews().decided(np.where(seats, -1, cut), cuts)
    new_groups = [*map(logged.named, unseen)]
    # With a single window the period would only repeat it.
    looks = slice(None if tally.cells["window"].n_unique() > 1 else -1)
    favorable, rows = by_group[looks, :, 1], by_group[looks].sum(axis=2)
    found = [
        *expected.gaps(
            favorable, rows, in_a_row=len(tally.spans), unseen=new_groups, versions=versions
        ),
        *expected.drifts(bins[looks], by_cut[looks], versions=versions),
        *_input_faults(tally, model, expected.rows.sum(), looks),
        *_missing_groups(tally, looks),
        *arrivals.absent_groups(expected.groups, rows, expected.rows),
    ]
    return Check(
        card=card,
        alerts=[_alert(evidence, tally, card.version) for evidence in found],
        new_groups=new_groups,
        scored=bins.sum(axis=(1, 2)),
        drift=expected.drift(bins, by_cut),
    )


def _input_faults(tally: Tally, model: Model, fitted: float, looks: slice) -> Iterator[Evidence]:
    rows = tally.total("rows", np.zeros(tally.cells.height, dtype=np.int64), 1)[looks, 0]
    features = list(model.inputs)
    empty = tally.faults_by_feature(EMPTY, features)[looks]
    yield from arrivals.missing_inputs(features, empty, rows, model.empty_shares, fitted)
    for code in tally.faults.filter(pl.col("code") != EMPTY)["code"].unique().sort():
        named = tally.faults.filter(code=code)["feature"].unique().sort().to_list()
        warned = tally.faults_by_feature(code, named)[looks]
        yield from arrivals.input_warnings(code, named, warned, rows)


def _missing_groups(tally: Tally, looks: slice) -> Iterator[Evidence]:
    """Each source apart, since batches may always carry groups that single requests never do."""
    found: dict[int, Evidence] = {}
    for source in tally.cells["source"].unique().sort():
        own = tally.where(source=source)
        counts = own.decided((own.cells["sensitive"] != "").cast(pl.Int64).to_numpy(), 2)[looks]
        earlier = tally.known_before[source][looks]
        for evidence in arrivals.missing_groups(counts[:, 1], counts.sum(axis=1), earlier):
            found.setdefault(evidence.window, evidence)
    yield from found.values()


def _alert(evidence: Evidence, tally: Tally, version: int) -> Alert:
    start, end = [*tally.spans, tally.period][evidence.window]
    if evidence.through:
        end = tally.spans[evidence.through][1]
    return Alert(
        code=evidence.code,
        scope="period" if evidence.through or evidence.window == len(tally.spans) else "window",
        start=start,
        end=end,
        version=version,
        group=evidence.group,
        features=list(evidence.features),
        message=evidence.message,
    )
