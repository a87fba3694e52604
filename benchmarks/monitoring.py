"""How often the monitor raises an alert on a stable stream, and how often it catches a shift.

Each trial fits a model on a fresh sample, so the fit's own error counts. Its windows are then
drawn from what that model does to a large sample of the population.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Measurement
from fairness.card import fit_with_card
from fairness.data.outcomes import Labels
from fairness.methods.options import resolve_options
from fairness.model import Model
from fairness.model.task import Task
from fairness.serving.frames import decide_frame
from fairness.workflows.monitoring import FALSE_ALERT_RATE, Expectation
from service.demo.population import loan_applications

FEATURES = ("income", "debt_ratio", "years_employed", "late_payments", "housing")
POPULATION_ROWS = 100_000
FITS = 20

# Windows, and decisions in each: a quiet month by the hour, a day's worth, and a flood.
TRAFFIC = ((720, 5), (60, 1_000), (1_000, 1_000_000))


@dataclass(frozen=True)
class Scenario:
    options: dict[str, Any] = field(default_factory=dict)
    rows: int = 5_000
    sensitive: tuple[str, ...] = ("sex",)
    features: tuple[str, ...] = FEATURES
    fits: int = FITS


SCENARIOS = {
    "default": Scenario(),
    "500 training rows": Scenario(rows=500),
    "ten groups": Scenario(sensitive=("sex", "purpose")),
    "tolerance 0.1": Scenario({"tolerance": 0.1}),
    "min_impact_ratio 0.8": Scenario({"min_impact_ratio": 0.8}),
    "equal opportunity": Scenario({"constraint": "equal_opportunity"}),
    "baseline": Scenario({"method": "baseline"}),
    "tied scores": Scenario(features=("housing", "purpose")),
    "a model that learned nothing": Scenario({"learner_options": {"l2": 1e9}}),
    "boosting": Scenario({"learner": "boosting"}, fits=4),
}


def typed(applicants: pl.DataFrame) -> pl.DataFrame:
    return applicants.with_columns(pl.selectors.numeric().cast(pl.Float64))


@cache
def population(*, womens_income: float = 1.0) -> pl.DataFrame:
    factor = pl.when(sex="Female").then(womens_income).otherwise(1.0)
    everyone = typed(loan_applications(POPULATION_ROWS, seed=10**6))
    return everyone.with_columns(pl.col("income") * factor)


def fits(scenario: Scenario, count: int) -> Iterator[tuple[Model, Expectation]]:
    task = Task(
        target="approved",
        labels=Labels(["yes"], [], []),
        sensitive=scenario.sensitive,
        features=scenario.features,
    )
    for seed in range(count):
        sample = typed(loan_applications(scenario.rows, seed=seed))
        model, card = fit_with_card(sample, task, resolve_options(scenario.options))
        yield model, Expectation.of(model, card)


def shares(model: Model, applicants: pl.DataFrame) -> np.ndarray:
    """The share of applicants by group, score bin and decision."""
    decided = decide_frame(model, applicants).select("group", "score_bin", "favorable")
    counts = np.zeros((len(model.groups), model.bin_shares.shape[1], 2))
    np.add.at(counts, tuple(decided.cast(pl.Int64).to_numpy().T), 1)
    return counts / counts.sum()


def alerts(expected: Expectation, windows: np.ndarray) -> set[str]:
    """The codes that a report raises on counts by window, group, score bin and decision."""
    counts = np.concatenate([windows, windows.sum(axis=0, keepdims=True)])
    gaps = expected.gaps(counts[..., 1].sum(axis=2), counts.sum(axis=(2, 3)))
    if len(expected.bin_shares) == 1:
        counts = counts.sum(axis=1, keepdims=True)
    drifts = expected.drifts(counts.sum(axis=3), counts.sum(axis=2))
    return {evidence.code for evidence in (*gaps, *drifts)}


def sampler(seed: int) -> Callable[[np.ndarray, int, int], np.ndarray]:
    random = np.random.default_rng(seed)
    return lambda chances, windows, rows: random.multinomial(
        rows, chances.ravel(), size=windows
    ).reshape(windows, *chances.shape)


def false_alerts(scenario: Scenario, count: int) -> list[set[str]]:
    """The alerts of each report on a stable stream, at every level of traffic."""
    draw, reports = sampler(0), []
    for model, expected in fits(scenario, count):
        stable = shares(model, population())
        reports += [alerts(expected, draw(stable, *traffic)) for traffic in TRAFFIC]
    return reports


def true_alerts(count: int, *, womens_income: float, rows: int) -> tuple[float, list[set[str]]]:
    """The gap that a shift opens, and the alerts when it strikes the last of 60 windows."""
    draw, gaps, reports = sampler(1), [], []
    for model, expected in fits(SCENARIOS["default"], count):
        stable = shares(model, population())
        shifted = shares(model, population(womens_income=womens_income))
        women, men = shifted[..., 1].sum(axis=1) / shifted.sum(axis=(1, 2))
        gaps.append(men - women)
        stream = np.concatenate([draw(stable, 59, rows), draw(shifted, 1, rows)])
        reports.append(alerts(expected, stream))
    return float(np.mean(gaps)), reports


def run() -> list[Measurement]:
    results = []
    for name, scenario in SCENARIOS.items():
        reports = false_alerts(scenario, scenario.fits)
        raised = sum(map(bool, reports))
        results.append(
            Measurement(
                f"Reports with an alert on a stable stream: {name}",
                f"{raised} of {len(reports)}",
                target=f"at most {FALSE_ALERT_RATE:.0%}",
                met=raised <= FALSE_ALERT_RATE * len(reports),
            )
        )
    for income, rows in ((0.6, 1_000), (0.75, 1_000), (0.75, 10_000)):
        gap, reports = true_alerts(FITS, womens_income=income, rows=rows)
        work = f"A gap of {100 * gap:.0f} points in one window of {rows:,} decisions is caught"
        results.append(Measurement(work, f"{sum(map(bool, reports))} of {len(reports)}"))
    return results
