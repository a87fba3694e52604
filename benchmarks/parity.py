"""Accuracy and parity on unseen rows, beside Fairlearn with the same learner and folds."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri

from benchmarks.harness import Measurement, reference_data, run_peer, timed
from benchmarks.populations import Population, men_less_women
from fairness import GapPenaltyClassifier, GroupBlindClassifier
from fairness.learners.boosting import Boosting
from fairness.serving.frames import decide_frame
from fairness.workflows.recalibration import options_of, recalibrate

FOLDS = 5


def run() -> list[Measurement]:
    adult = Population.adult("sex")
    law = Population(pl.read_csv(reference_data() / "law_school.csv"), "pass_bar", 1, ("race",))
    return [
        _thresholds(adult),
        *_group_blind(adult),
        _many_groups("Adult by race and sex", Population.adult("race", "sex")),
        _many_groups("Law school by race, `selection_rate` 0.3", law, selection_rate=0.3),
        _recalibration(adult),
    ]


def _fairlearn(adult: Population, mitigator: str, *, folds: int) -> tuple[list[float], np.ndarray]:
    """The seconds of each fit, and the decisions on the first `folds` folds."""
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.parquet")
        frame = adult.frame.drop(adult.target)
        frame.with_columns(favorable=adult.labels, fold=adult.parts(FOLDS)).write_parquet(rows)
        parameters = json.dumps(Boosting().parameters(seed=0))
        peer = run_peer("fairlearn", "fairlearn_parity.py", rows, mitigator, folds, parameters)
    return peer["seconds"], np.array(peer["decisions"]) == 1


def _five_fold(adult: Population, method: str) -> np.ndarray:
    fold_of, decisions = adult.parts(FOLDS), np.empty(adult.frame.height, dtype=bool)
    for fold in range(FOLDS):
        model = adult.fit(fold_of != fold, method=method, learner="boosting")
        decisions[fold_of == fold] = adult.decide(model, fold_of == fold)
    return decisions


def _judge(
    adult: Population, decisions: np.ndarray, folds: int = FOLDS
) -> tuple[float, float, str]:
    """Accuracy and CVS on the first `folds` folds, and both written out."""
    rows = adult.parts(FOLDS) < folds
    accuracy = float(np.mean(decisions[rows] == adult.labels[rows]))
    cvs = men_less_women(adult, rows, decisions[rows])
    return accuracy, cvs, f"{accuracy:.4f} / {cvs:.4f}"


def _thresholds(adult: Population) -> Measurement:
    accuracy, cvs, ours = _judge(adult, _five_fold(adult, "thresholds"))
    peer_accuracy, _, theirs = _judge(
        adult, _fairlearn(adult, "ThresholdOptimizer", folds=FOLDS)[1]
    )
    return Measurement(
        "Boosting on Adult, five-fold, accuracy / CVS",
        ours,
        f"ThresholdOptimizer: {theirs}",
        target="at least 0.851, and at most 0.001 under the peer / under 0.01 in size",
        met=accuracy >= max(0.851, peer_accuracy - 0.001) and abs(cvs) < 0.01,
    )


def _group_blind(adult: Population) -> list[Measurement]:
    decisions = _five_fold(adult, "group_blind")
    accuracy, cvs, ours = _judge(adult, decisions)
    train = adult.parts(FOLDS) != 0
    X, y = adult.frame.drop(adult.target).filter(train), adult.labels[train]
    blind, _ = timed(lambda: GroupBlindClassifier("boosting", sensitive="sex").fit(X, y))
    penalized, _ = timed(lambda: GapPenaltyClassifier("boosting", sensitive="sex").fit(X, y))
    (peer_seconds,), peer_decisions = _fairlearn(adult, "ExponentiatedGradient", folds=1)
    return [
        Measurement(
            "`group_blind` with boosting, the same folds",
            ours,
            target="at least 0.847 / under 0.01 in size",
            met=accuracy >= 0.847 and abs(cvs) < 0.01,
        ),
        Measurement(
            "The same, on the first fold alone",
            _judge(adult, decisions, folds=1)[2],
            f"ExponentiatedGradient: {_judge(adult, peer_decisions, folds=1)[2]}",
        ),
        *(
            Measurement(
                f"The library's fit of `{method}` on that fold",
                f"{seconds:.1f} s",
                f"ExponentiatedGradient: {peer_seconds:.1f} s",
                f"{peer_seconds / seconds:.1f} times faster",
                f"{times} times faster",
                peer_seconds >= times * seconds,
            )
            for method, seconds, times in (
                ("group_blind", blind, 10),
                ("gap_penalty", penalized, 20),
            )
        ),
    ]


def _many_groups(name: str, population: Population, **options: float) -> Measurement:
    unseen = population.parts(3) == 0
    model = population.fit(~unseen, **options)
    decided = decide_frame(model, population.frame.filter(unseen))
    common = decided["favorable"].mean()
    groups = decided.group_by("group").agg(pl.mean("favorable"), pl.len())
    # A group's cut was set on twice as many rows as it is tried on, and errs too.
    errors = np.sqrt(common * (1 - common) * 1.5 / groups["len"].to_numpy())
    worst = np.max(np.abs(groups["favorable"].to_numpy() - common) / errors)
    limit = ndtri(1 - 0.025 / groups.height)
    return Measurement(
        f"{name}: the furthest of {groups.height} groups from the common rate, on an unseen third",
        f"{worst:.1f} standard errors",
        target=f"within {limit:.1f} (95% for all groups at once)",
        met=bool(worst <= limit),
    )


def _recalibration(adult: Population) -> Measurement:
    part_of = adult.parts(3)
    model = adult.fit(part_of == 0)
    halved = pl.col("age", "education_num", "hours_per_week") / pl.when(sex="Female").then(
        2
    ).otherwise(1)
    later = replace(adult, frame=adult.frame.with_columns(halved))
    renewed, _ = recalibrate(
        model, later.frame.filter(part_of == 1).drop("income"), options_of(model)
    )
    last = part_of == 2
    before, after = (men_less_women(later, last, later.decide(m, last)) for m in (model, renewed))
    rate, sizes = renewed.selection_rate, later.frame.filter(last)["sex"].value_counts()["count"]
    limit = ndtri(0.975) * np.sqrt(2 * rate * (1 - rate) * (1 / sizes).sum())
    return Measurement(
        "CVS on later rows of Adult after women's scores fall, before and after recalibration",
        f"{before:.4f} and {after:.4f}",
        target=f"back within sampling error, {limit:.4f}",
        met=bool(abs(after) <= limit < abs(before)),
    )
