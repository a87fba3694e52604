"""How often the card's `cvs_interval` holds the true gap of the rule that it describes.

Each group's features are normal and the default rule is linear, so its true rates are known.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import polars as pl
from scipy.special import ndtr
from threadpoolctl import threadpool_limits

from benchmarks.harness import Measurement
from fairness.card import fit_with_card
from fairness.data.outcomes import Labels
from fairness.methods.options import resolve_options
from fairness.model import Model
from fairness.model.task import Task
from fairness.serving.deciding import decide_records

DRAWS = 1000
# The rows of the smaller group, and of the larger one.
SIZES = ((50, 1000), (500, 2000), (5000, 20_000))
MEANS = {"larger": np.array([0.4, 0.2]), "smaller": np.array([-0.4, 0.0])}
WEIGHTS = np.array([1.5, 0.8])
TASK = Task("y", Labels([True]), ("group",), ("x0", "x1"), reference={"group": "larger"})


def run() -> list[Measurement]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=context, initializer=partial(threadpool_limits, 1)) as pool:
        return [_coverage(pool, sizes) for sizes in SIZES]


def _coverage(pool: ProcessPoolExecutor, sizes: tuple[int, int]) -> Measurement:
    covered = float(np.mean(list(pool.map(partial(_covers, sizes), range(DRAWS), chunksize=25))))
    return Measurement(
        f"Coverage of `cvs_interval`, {DRAWS:,} default fits to groups of {sizes[0]:,} and "
        f"{sizes[1]:,} rows",
        f"{covered:.1%}",
        target="93% to 98%",
        met=0.93 <= covered <= 0.98,
    )


def _covers(sizes: tuple[int, int], draw: int) -> bool:
    random = np.random.default_rng([*sizes, draw])
    x = random.normal(np.repeat([MEANS["smaller"], MEANS["larger"]], sizes, axis=0))
    frame = pl.DataFrame(x, schema=TASK.features, orient="row").with_columns(
        group=np.repeat(["smaller", "larger"], sizes), y=x @ WEIGHTS > random.logistic(size=len(x))
    )
    model, card = fit_with_card(frame, TASK, resolve_options({}))
    low, high = card.held_out.cvs_interval
    return bool(low <= _true_rate(model, "larger") - _true_rate(model, "smaller") <= high)


def _true_rate(model: Model, group: str) -> float:
    """The margin is normal too. Its mean and slopes are read off three decisions."""
    points = MEANS[group] + np.array([[0, 0], [1, 0], [0, 1]])
    records = [{"group": group, "x0": first, "x1": second} for first, second in points.tolist()]
    mean, *stepped = (each.score + each.bias for each in decide_records(model, records))
    return float(ndtr(mean / np.hypot(*np.subtract(stepped, mean))))
