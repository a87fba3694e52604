"""A lender whose score reads a proxy that says nothing of repayment."""

import numpy as np
import polars as pl
from scipy.special import expit


def redlined(rows=3000, *, seed=0, weight=1.0):
    """`area` follows the group and not the outcome. `old_score` gives it this `weight`."""
    random = np.random.default_rng(seed)
    minority = random.random(rows) < 0.35
    income, debt, savings = random.normal(size=(3, rows))
    area = random.normal(-1.8 * minority)
    merit = 1.4 * income - 1.1 * debt + 0.5 * savings
    return pl.DataFrame(
        {
            "race": np.where(minority, "B", "A"),
            "income": income,
            "debt": debt,
            "savings": savings,
            "area": area,
            "old_score": merit + weight * area,
            "repaid": np.where(random.random(rows) < expit(merit), "yes", "no"),
        }
    )
