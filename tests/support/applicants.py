"""A made-up population of applicants, and short ways to fit it."""

import numpy as np
import polars as pl

from fairness.card import fit_with_card
from fairness.data.outcomes import Labels
from fairness.methods.options import resolve_options
from fairness.model.task import Task
from fairness.serving.frames import decide_frame
from fairness.workflows.fitting import fit_model

FEATURES = ("income", "debt", "job")
QUICK_TREES = {"learner": "boosting", "learner_options": {"trees": 15, "leaves": 6}}


def applicants(rows=2000, *, seed=0, shares=None):
    """Each later group earns less, and `job` leans on the group."""
    shares = shares or {"a": 0.6, "b": 0.4}
    random = np.random.default_rng(seed)
    counts = np.diff(np.round(np.cumsum([0, *shares.values()]) / sum(shares.values()) * rows))
    group = random.permutation(np.repeat(np.arange(len(shares)), counts.astype(int)))
    income = random.normal(0.5 - group / max(len(shares) - 1, 1), 1)
    debt = random.gamma(2, 0.5, rows)
    job = np.where(random.random(rows) < 0.6, group % 4, random.integers(4, size=rows))
    merit = 1.5 * income - debt + 0.3 * (job == 0) + 0.7
    return pl.DataFrame(
        {
            "id": [f"{seed}-{row}" for row in range(rows)],
            "group": np.array(list(shares))[group],
            "income": income,
            "debt": pl.Series(np.where(random.random(rows) < 0.05, np.nan, debt), nan_to_null=True),
            "job": np.array(["clerk", "nurse", "driver", "cook"])[job],
            "rating": merit,
            "band": np.clip(np.round(merit / 1.5), -2, 2),
            "repaid": np.where(merit + random.logistic(size=rows) > 0, "yes", "no"),
        }
    )


def flags(outcomes):
    """Two groups alike, with one feature. `outcomes` has the yes and no rows of each value."""
    rows = [
        {"group": group, "flag": flag, "repaid": label}
        for group in "ab"
        for flag, counts in enumerate(outcomes)
        for label, count in zip(("yes", "no"), counts, strict=True)
        for _ in range(count)
    ]
    return pl.DataFrame(rows)


def task_for(options, *, features=FEATURES, sensitive=("group",), favorable="yes", **others):
    features = (options["score_column"],) if "score_column" in options else features
    return Task("repaid", Labels([favorable]), sensitive, features, **others)


def fit(frame, options=None, **task):
    options = options or {}
    return fit_model(frame, task_for(options, **task), resolve_options(options))


def fit_card(frame, options=None, **task):
    options = options or {}
    return fit_with_card(frame, task_for(options, **task), resolve_options(options))


def given(column, **options):
    """The options that make an existing score fair."""
    return {"learner": "score", "score_column": column, **options}


def rates(model, frame, by="group"):
    """Each group's share of favorable decisions."""
    decided = frame.with_columns(decide_frame(model, frame)["favorable"])
    return dict(decided.group_by(by).agg(pl.col("favorable").mean()).sort(by).iter_rows())


def gap(model, frame):
    found = rates(model, frame).values()
    return max(found) - min(found)


def codes(result):
    return {warning.code for warning in result.warnings}
