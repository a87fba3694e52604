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
from fairness.workflows.monitoring import Expectation
from service.demo.population import loan_applications

FEATURES = ("income", "debt_ratio", "years_employed", "late_payments", "housing")
POPULATION_ROWS = 100_000
FITS, TRIALS = 20, 200
MOST_FALSE, LEAST_CAUGHT = 0.01, 0.8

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
    "500 training rows": Scenario(rows=500, fits=TRIALS),  # enough to tell 1% from 2%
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
    favorable, rows = counts[..., 1].sum(axis=2), counts.sum(axis=(2, 3))
    gaps = expected.gaps(favorable, rows, in_a_row=len(windows))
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


def true_alerts(
    count: int, *, womens_income: float, rows: int, windows: int = 1, seed: int = 1
) -> tuple[float, list[set[str]]]:
    """The gap that a shift opens, and the alerts when it strikes the last `windows` of 60."""
    draw, gaps, reports = sampler(seed), [], []
    for model, expected in fits(SCENARIOS["default"], count):
        stable = shares(model, population())
        shifted = shares(model, population(womens_income=womens_income))
        women, men = shifted[..., 1].sum(axis=1) / shifted.sum(axis=(1, 2))
        gaps.append(men - women)
        stream = np.concatenate([draw(stable, 60 - windows, rows), draw(shifted, windows, rows)])
        reports.append(alerts(expected, stream))
    return float(np.mean(gaps)), reports


def run() -> list[Measurement]:
    stable = {name: false_alerts(scenario, scenario.fits) for name, scenario in SCENARIOS.items()}
    stable["all of these"] = [report for reports in stable.values() for report in reports]
    results = []
    for name, reports in stable.items():
        raised = sum(map(bool, reports))
        work = f"Reports with an alert on a stable stream: {name}"
        met = raised <= MOST_FALSE * len(reports)
        figure = f"{raised} of {len(reports)}"
        results.append(Measurement(work, figure, target=f"at most {MOST_FALSE:.0%}", met=met))
    for income, rows in ((0.6, 1_000), (0.75, 1_000), (0.75, 10_000)):
        gap, reports = true_alerts(FITS, womens_income=income, rows=rows)
        work = f"A gap of {100 * gap:.0f} points in one window of {rows:,} decisions is caught"
        results.append(Measurement(work, f"{sum(map(bool, reports))} of {len(reports)}"))
    gap, reports = true_alerts(TRIALS, womens_income=0.75, rows=1_000, windows=2)
    caught, as_gap = sum(map(bool, reports)), sum("rate_gap" in report for report in reports)
    return [
        *results,
        Measurement(
            f"A gap of {100 * gap:.0f} points in two windows of 1,000 decisions is caught",
            f"{caught} of {TRIALS}; {as_gap} as `rate_gap`",
            target=f"{LEAST_CAUGHT:.0%}",
            met=caught >= LEAST_CAUGHT * TRIALS,
        ),
    ]
