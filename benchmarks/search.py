"""The search for an alternative: beside Optuna's and Fairlearn's, by chance alone, and at scale."""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.harness import Measurement, peak_memory, run_peer, timed
from benchmarks.populations import Population
from fairness import SearchResult, search_alternatives
from fairness.workflows.search.parts import Parts
from fairness.workflows.search.run import Incumbent, search
from fairness.workflows.search.settings import SearchSettings

RATE, LIMIT = 0.25, 0.01
# Fairlearn's grid gets as many fits as a search may make by default.
PEER_FITS = {"optuna": 200, "fairlearn": 60}


def run() -> list[Measurement]:
    return [*on_adult(splits=5), by_chance(searches=200), planted(searches=10), *growth(50_000)]


def on_adult(splits: int) -> list[Measurement]:
    runs = [_one_split(seed) for seed in range(splits)]
    mean = {
        who: {figure: np.mean([each[who][figure] for each in runs]) for figure in runs[0][who]}
        for who in runs[0]
    }
    old, blind, whole, optuna, grid = (
        mean[who] for who in ("incumbent", "selection", "training", "optuna", "fairlearn")
    )

    def told(own: dict[str, Any]) -> str:
        return f"{own['ratio']:.3f} at a loss of {own['loss']:z.4f}, in {own['seconds']:.1f} s"

    return [
        Measurement(
            f"Adult by sex, 25% approved: impact ratio within an AUC loss of {LIMIT}",
            f"{whole['ratio']:.3f}; {whole['unfavorable']:.1%} of the approved are unfavorable; "
            f"confirmed in {whole['confirmed'] * splits:.0f} of {splits} splits",
            f"The incumbent: {old['ratio']:.3f}; {old['unfavorable']:.1%}",
            target="at least 0.48",
            met=bool(whole["ratio"] >= 0.48),
        ),
        Measurement(
            "The same with `attribute_use: selection`",
            told(blind),
            f"Optuna, {PEER_FITS['optuna']} trials: {told(optuna)}",
            f"{blind['seconds'] / optuna['seconds']:.2f} of its time",
            "no worse, in a third of its time",
            bool(blind["ratio"] >= optuna["ratio"] and 3 * blind["seconds"] <= optuna["seconds"]),
        ),
        Measurement(
            "The whole search",
            told(whole),
            f"Optuna as above; GridSearch, {PEER_FITS['fairlearn']} points: {told(grid)}",
            target="a better ratio than both, sooner than either",
            met=all(
                whole["ratio"] > peer["ratio"] and whole["seconds"] < peer["seconds"]
                for peer in (optuna, grid)
            ),
        ),
    ]


def _one_split(seed: int) -> dict[str, dict[str, float]]:
    """Only a peer's choice counts if it loses too much AUC on the confirmation rows."""
    adult = Population.adult("sex")
    adult = replace(adult, frame=adult.frame.drop("race"))
    task, dev = adult.task, adult.parts(2, seed=seed) == 0
    table, categorical, scores = _lightgbm(adult, dev)
    frame, marks = adult.frame.with_columns(dev=dev), {"column": "dev", "value": True}
    settings = SearchSettings.of({"selection_rate": RATE, "trained_on": marks, "seed": seed})
    found = {}
    for use in ("selection", "training"):
        own = settings.model_copy(update={"attribute_use": use})
        seconds, result = timed(lambda own=own: search(frame, task, Incumbent(scores), own))
        old, new = result.incumbent, result.chosen
        kept = new if new and old.auc - new.auc <= LIMIT else old
        for who, figures in ((use, kept), ("incumbent", old)):
            found[who] = {
                "ratio": figures.impact_ratio,
                "loss": old.auc - figures.auc,
                "unfavorable": figures.unfavorable_among_approved,
            }
        found[use] |= {"seconds": seconds, "confirmed": result.recommended is not None}

    parts = Parts.of(frame, task, settings)
    places = {p: parts.prepared.rows[getattr(parts, p)] for p in ("train", "select", "confirm")}
    given = {"X": table, "y": adult.labels, "men": (frame["sex"] == "Male").to_numpy()}
    given |= {"categorical": categorical, "incumbent": scores, "rate": RATE, "limit": LIMIT}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(rows := Path(folder, "rows.npz"), **given, **places)
        for peer, fits in PEER_FITS.items():
            found[peer] = run_peer(peer, "alternatives.py", peer, rows, fits)
    return found


def _lightgbm(adult: Population, dev: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features as numbers, which of them are codes, and LightGBM's scores by its defaults."""
    features = adult.frame.select(adult.task.features)
    categorical = np.array([kind == pl.String for kind in features.dtypes])
    table = features.with_columns(pl.col(pl.String).rank("dense").fill_null(0)).to_numpy()
    coded = np.flatnonzero(categorical).tolist()
    rows = lightgbm.Dataset(table[dev], adult.labels[dev], categorical_feature=coded)
    booster = lightgbm.train({"objective": "binary", "verbosity": -1}, rows)
    return table.astype(float), categorical, booster.predict(table)


def _made_up(seed: int, rows: int, groups: int, *, proxy: float, **options: Any) -> SearchResult:
    """The incumbent also reads `x4`, which follows the group by `proxy`, and not the outcome."""
    random = np.random.default_rng(seed)
    group, table = random.integers(groups, size=rows), random.normal(size=(rows, 5))
    table[:, 4] += proxy * (group > 0)
    merit = table[:, :4] @ [1.4, -1.1, 0.6, 0.3]
    return search_alternatives(
        table,
        random.random(rows) < expit(merit),
        sensitive_features=group,
        incumbent_scores=merit + 0.5 * table[:, 4],
        higher_is_favorable=True,
        selection_rate=0.4,
        **options,
    )


def by_chance(searches: int) -> Measurement:
    """Candidates are more accurate than this incumbent, so only the gain's interval bars them."""
    uses = ("selection", "training")
    results = (
        _made_up(n, 1200, 2 + n // 2 % 3, proxy=0, attribute_use=uses[n % 2], max_fits=12)
        for n in range(searches)
    )
    count = sum(each.recommended is not None for each in results)
    return Measurement(
        f"Two to four groups assigned at random: {searches} searches of 12 fits",
        f"{count} recommend something",
        target="at most 5%",
        met=count <= 0.05 * searches,
    )


def planted(searches: int) -> Measurement:
    results = (_made_up(seed, 8000, 2, proxy=2) for seed in range(searches))
    count = sum(
        r.recommended is not None and "x4" in r.candidates[r.recommended.number - 1].dropped
        for r in results
    )
    return Measurement(
        "One planted proxy that adds no accuracy, under `selection`",
        f"dropped by the recommendation in {count} of {searches} searches",
        target="found and dropped",
        met=count == searches,
    )


def growth(rows: int) -> list[Measurement]:
    (small, few, _), (large, many, gib) = map(_in_new_process, (rows, 10 * rows))
    return [
        Measurement(
            f"The whole search on {rows:,} and {10 * rows:,} rows",
            f"{small:.0f} s for {few} fits, and {large:.0f} s for {many}",
            ratio=f"{large / small:.1f} times the time",
            target="at most 12 times",
            met=large <= 12 * small,
        ),
        Measurement("Peak memory of the larger", f"{gib:.2f} GiB", "", "", "under 2 GiB", gib < 2),
    ]


def _in_new_process(rows: int) -> tuple[float, int, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_search_drawn, rows).result()


def _search_drawn(rows: int) -> tuple[float, int, float]:
    """Seconds, fits and peak GiB. `rows` are drawn from Adult, and one more number parts copies."""
    adult, random = Population.adult("sex"), np.random.default_rng(0)
    drawn = adult.frame.drop("race")[random.integers(adult.frame.height, size=rows)]
    adult = replace(adult, frame=drawn.with_columns(savings=random.lognormal(size=rows)))
    incumbent = Incumbent(_lightgbm(adult, adult.parts(2) == 0)[2])
    settings = SearchSettings(selection_rate=RATE, attribute_use="training")
    with peak_memory(os.getpid()) as peak:
        seconds, result = timed(lambda: search(adult.frame, adult.task, incumbent, settings))
    return seconds, len(result.candidates), peak.gib
