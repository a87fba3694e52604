"""Intervals cover at their stated level, and logs with no disparity seldom get a finding."""

import numpy as np
import polars as pl
import pytest

from fairness import audit_decisions
from fairness.audit.analyses.strata import stratify
from fairness.audit.intervals import cvs_interval, rate_interval, ratio_interval
from fairness.audit.rates import rate_tables
from tests.support.audits import TALLIED, codes


def coverage(ends, truth):
    low, high = ends
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("confidence", [0.9, 0.95, 0.99])
@pytest.mark.parametrize(("rows", "reference_rows"), [(15, 40), (40, 400), (20_000, 100_000)])
def test_intervals_cover_at_their_level(rows, reference_rows, confidence):
    rng = np.random.default_rng(0)
    rate, reference_rate = rng.uniform(0.05, 0.95, 10_000), rng.uniform(0.25, 0.95, 10_000)
    counts = rng.binomial(rows, rate), rows, rng.binomial(reference_rows, reference_rate)
    found = [
        coverage(rate_interval(*counts[:2], confidence), rate),
        coverage(cvs_interval(*counts, reference_rows, confidence), reference_rate - rate),
        coverage(ratio_interval(*counts, reference_rows, confidence), rate / reference_rate),
    ]
    assert found == pytest.approx([confidence] * 3, abs=0.01)


def test_the_like_for_like_interval_covers_at_its_level():
    rng = np.random.default_rng(0)
    rows, reference_rows = rng.integers(3, 40, (2, 12))
    rates = rng.uniform(0.2, 0.7, 12)
    ends = [
        stratify(
            [{}] * 12,
            np.stack([rng.binomial(rows, rates), rows, reference, reference_rows]),
            confidence=0.95,
            tests=False,
        ).cvs_interval
        for reference in rng.binomial(reference_rows, rates + 0.1, (2000, 12))
    ]
    assert coverage(np.transpose(ends), 0.1) == pytest.approx(0.95, abs=0.015)


def test_the_interval_of_the_largest_gap_allows_for_picking_it():
    rng = np.random.default_rng(0)
    groups, rows = [{"g": str(g)} for g in range(14)], np.full((1, 14), 200)
    options = {"confidence": 0.95, "min_impact_ratio": 0.8, "reference_named": False}
    ends = [
        rate_tables(
            groups, x, rows, reference=int(x.argmax()), compared=np.ones(14, bool), **options
        )[0].cvs_interval
        for x in rng.binomial(200, 0.5, (500, 1, 14))
    ]
    assert coverage(np.transpose(ends), 0) >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize(("groups", "audits"), [(2, 600), (14, 400)])
def test_logs_with_no_disparity_seldom_get_a_finding_of_significance(groups, audits):
    rng = np.random.default_rng(0)
    false_findings = 0
    for rows in rng.integers(30, 170 // groups * 10, (audits, groups)):
        favorable = rng.binomial(rows, 0.4)
        log = pl.DataFrame(
            {
                "g": [*range(groups)] * 2,
                "outcome": ["yes"] * groups + ["no"] * groups,
                "n": np.concatenate([favorable, rows - favorable]),
            }
        )
        result = audit_decisions(log, sensitive="g", **TALLIED)
        false_findings += "significant_difference" in codes(result)
    assert 0 < false_findings <= 0.05 * audits


def test_a_long_trend_with_no_disparity_has_no_bad_period():
    rng = np.random.default_rng(0)
    rows = 300_000
    days = np.datetime64("2026-01-01") + rng.integers(200, size=rows)
    log = pl.DataFrame({"g": rng.integers(30, size=rows), "t": days, "d": rng.random(rows) < 0.4})
    result = audit_decisions(
        log, sensitive="g", decision="d", favorable=True, time="t", period="day"
    )
    rates = [rate for period in result.tables[0].trend for rate in period.groups]
    assert any(rate.impact_ratio_interval[1] < 0.8 for rate in rates if rate.below_min_ratio)
    assert "period_below_min_ratio" not in codes(result)
