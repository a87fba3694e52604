"""Like-for-like treatment: how often it errs in simulation, and its speed beside statsmodels.

`python -m benchmarks.treatment TRIALS ROWS` runs it at another scale.
"""

import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.harness import Measurement, peak_memory, timed
from fairness import audit_decisions
from tests.support.audits import codes, group
from tests.support.treatment import DECIDED, SHARES, estimated_log, lending_log

ASKED = {"sensitive": "race", "controls": ["score", "product"]}
FEE = {"amount": "fee", "higher_is_favorable": False}
PENALTY = 0.5


def run(trials: int = 1_000, rows: int = 1_000_000) -> list[Measurement]:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        found = list(pool.map(_trial, range(trials), chunksize=25))
    shares = {name: float(np.mean([each[name] for each in found])) for name in found[0]}
    return [*(_share(*each, trials) for each in shares.items()), *_at_scale(rows)]


def _trial(seed: int) -> dict[tuple[str, float, float], bool]:
    """What happened, under its name and the least and most share of trials that is allowed."""
    alike = lending_log(1_500, seed, shares=(0.55, 0.25, 0.12, 0.08))
    unlike = lending_log(1_500, seed, penalty=PENALTY)
    found = {}
    merit = unlike.filter(race="B")["merit"].to_numpy()
    for name, outcome, figure, truth in (
        ("decisions", DECIDED, "cvs", np.mean(expit(merit) - expit(merit - PENALTY))),
        ("amounts", FEE, "difference", PENALTY),
    ):
        false = "adjusted_gap" in codes(audit_decisions(alike, **ASKED, **outcome))
        found[f"False findings among four groups: {name}", 0, 0.05] = false
        table = audit_decisions(unlike, **ASKED, **outcome, reference={"race": "A"}).tables[0]
        low, high = getattr(group(table, "B").adjusted, f"{figure}_interval")
        found[f"The adjusted gap's interval covers: {name}", 0.93, 0.97] = low <= truth <= high
    for through in ("group", "area"):
        log, truth = estimated_log(4_000, seed, through=through)
        table = audit_decisions(log, group_probabilities=SHARES, **DECIDED).tables[0]
        linear = group(table, "p_black").linear
        holds = linear and linear.impact_ratio_range[0] <= truth <= linear.impact_ratio_range[1]
        found[f"The range holds the true ratio: a gap through the {through}", 0.95, 1] = bool(holds)
    return found


def _share(claim: tuple[str, float, float], share: float, trials: int) -> Measurement:
    name, least, most = claim
    target, met = f"{least:.0%} to {most:.0%}", least <= share <= most
    return Measurement(name, f"{share:.1%} of {trials:,}", target=target, met=met)


def _large_log(rows: int) -> tuple[pl.DataFrame, list[str]]:
    noise = np.random.default_rng(1).normal(size=(8, rows))
    more = {f"x{i}": column for i, column in enumerate(noise)}
    log = lending_log(rows, penalty=PENALTY, shares=(0.6, 0.2, 0.12, 0.08))
    return log.with_columns(**more), [*ASKED["controls"], *more]


def _ours(rows: int, options: dict[str, Any]) -> tuple[float, float, float]:
    log, controls = _large_log(rows)
    asked = ASKED | {"controls": controls, "reference": {"race": "A"}} | options
    audit_decisions(log.head(2_000), **asked)
    with peak_memory(os.getpid()) as peak:
        seconds, audit = timed(lambda: audit_decisions(log, **asked))
    found = group(audit.tables[0], "B").adjusted
    return seconds, peak.gib, found.difference or math.log(found.odds_ratio)


def _theirs(rows: int, options: dict[str, Any]) -> tuple[float, float]:
    import statsmodels.formula.api as smf

    log, controls = _large_log(rows)
    frame, terms = log.to_pandas(), " + ".join(["race", *controls])
    if "amount" in options:
        seconds, fit = timed(lambda: smf.ols(f"fee ~ {terms}", frame).fit(cov_type="HC3"))
    else:
        seconds, fit = timed(lambda: smf.logit(f"approved ~ {terms}", frame).fit(disp=False))
    return seconds, fit.params["race[T.B]"]


def _alone(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _at_scale(rows: int) -> list[Measurement]:
    found = []
    for name, options in (("Decisions", DECIDED), ("Amounts", FEE)):
        (ours, gib, own), (theirs, other) = (_alone(f, rows, options) for f in (_ours, _theirs))
        if not math.isclose(own, other, rel_tol=1e-6):
            raise AssertionError(f"Evenhand finds {own}, and statsmodels {other}")
        found.append(
            Measurement(
                f"{name}, {rows:,} rows, 10 controls",
                f"{ours:.1f} s, {gib:.2f} GiB",
                f"statsmodels' formula fit {theirs:.1f} s",
                f"{theirs / ours:.1f} times faster",
                "faster, under 2 GiB",
                ours < theirs and gib < 2,
            )
        )
    small, large = (_alone(_ours, n, DECIDED | {"id_column": "id"})[0] for n in (rows // 4, rows))
    growth = f"{large / small:.1f} times a quarter of the rows"
    target, met = "under 8; a square would be 16", large < 8 * small
    return [*found, Measurement("Decisions with pairs", f"{large:.1f} s", "", growth, target, met)]


if __name__ == "__main__":
    print(*run(*map(int, sys.argv[1:])), sep="\n")
