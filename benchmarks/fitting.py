"""The bias search beside Fairlearn's, and the default fit beside the first release's."""

import multiprocessing
import resource
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import GIB, RELEASE, Measurement, release_python, run_peer, timed
from benchmarks.populations import Population
from fairness.card import fit_with_card
from fairness.methods.options import resolve_options
from fairness.rules import Goal, choose_cuts

ROWS = 1_000_000


def run() -> list[Measurement]:
    return [*_bias_search(), *_default_fit()]


def _bias_search() -> list[Measurement]:
    random = np.random.default_rng(0)
    groups = (random.random(ROWS) < 1 / 3).astype(np.int32)
    scores = random.normal(-0.5 - groups, 2)
    labels = scores + random.logistic(size=ROWS) > 0
    seconds, cuts = timed(lambda: choose_cuts(scores, labels, groups, 2, Goal()), repeats=5)
    accuracy = np.mean((scores + cuts.biases[groups] >= 0) == labels)
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.npz")
        np.savez(rows, scores=scores, labels=labels, groups=groups)
        peer = run_peer("fairlearn", "fairlearn_search.py", rows)
    ratio = peer["seconds"] / seconds
    return [
        Measurement(
            f"Bias search over {ROWS:,} given scores",
            f"{seconds:.2f} s",
            f"ThresholdOptimizer: {peer['seconds']:.1f} s",
            f"{ratio:.0f} times faster",
            "200 times faster",
            ratio >= 200,
        ),
        Measurement(
            "Its accuracy on those rows",
            f"{accuracy:.6f}",
            f"ThresholdOptimizer: {peer['accuracy']:.6f} in one draw, "
            f"{peer['expected']:.6f} on average",
            target="no lower",
            met=bool(accuracy >= peer["accuracy"]),
        ),
    ]


def _default_fit() -> list[Measurement]:
    adult, _ = _in_new_process(None)
    small, _ = _in_new_process(ROWS // 10)
    large, gib = _in_new_process(ROWS)
    before = _in_release()
    return [
        Measurement("Default fit with its card, Adult (48,842 rows)", f"{adult:.1f} s"),
        Measurement(
            f"The same, {ROWS // 10:,} and {ROWS:,} rows of 14 mixed features",
            f"{small:.1f} s and {large:.1f} s",
            ratio=f"{large / small:.1f} times the time",
            target="at most 12 times",
            met=large <= 12 * small,
        ),
        Measurement(
            "The larger fit",
            f"{large:.1f} s",
            f"Release {RELEASE}: {before:.1f} s",
            f"{before / large:.1f} times faster",
            "3 times faster",
            before >= 3 * large,
        ),
        Measurement(
            "Peak memory of the larger fit", f"{gib:.2f} GiB", "", "", "under 2 GiB", gib < 2
        ),
    ]


def _in_release() -> float:
    """Its own `_fit` draws the same rows. It is spared the watch on its memory, which slows it."""
    program = (
        "from contextlib import nullcontext; from benchmarks import fitting, harness;"
        "fitting.peak_memory = lambda _: nullcontext(harness.Peak());"
        f"print(fitting._fit({ROWS})[0])"
    )
    python = release_python()
    source = python.parents[1] / "source"  # Python looks in the working folder first
    return float(subprocess.check_output([python, "-c", program], cwd=source))


def _in_new_process(rows: int | None) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_fit, rows).result()


def _fit(rows: int | None) -> tuple[float, float]:
    """Seconds and peak GiB. `rows` are drawn from Adult, and two more numbers make all differ."""
    population, options = Population.adult("sex"), resolve_options({})
    # A first small fit pays for the imports, which would flatter the ratio.
    fit_with_card(population.frame.head(200), population.task, options)
    if rows is not None:
        random = np.random.default_rng(0)
        frame = population.frame[random.integers(population.frame.height, size=rows)].with_columns(
            savings=random.lognormal(size=rows), tenure=pl.col("age") * random.random(rows)
        )
        population = replace(population, frame=frame)
    seconds, _ = timed(lambda: fit_with_card(population.frame, population.task, options))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / GIB
