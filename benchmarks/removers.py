"""The prejudice removers beside AIF360's and beside Powell's method, on four fifths of Adult."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import optimize

from benchmarks.harness import Measurement, reference_data, run_peer, timed
from benchmarks.reproduce.census import Census
from fairness import PrejudiceRemoverClassifier, cvs
from fairness.data.outcomes import Labels
from fairness.learners.design import Design
from fairness.methods.options import resolve_options
from fairness.methods.prejudice_remover import DEFAULT_ETA
from fairness.methods.prejudice_remover.descent import fit_actual, fit_plain
from fairness.methods.prejudice_remover.objective import Objective, shifted
from fairness.model.task import Task, prepare


def run() -> list[Measurement]:
    adult = Census.read(reference_data(), "Adult")
    train, test = adult.folds()[0]
    return [*_beside_aif360(adult, train, test), *_beside_powell(adult, train)]


def _speed(work: str, seconds: float, peer: str, peer_seconds: float, times: int) -> Measurement:
    ratio = peer_seconds / seconds
    figures = f"{seconds:.2f} s", f"{peer}: {peer_seconds:.1f} s", f"{ratio:.0f} times faster"
    return Measurement(work, *figures, f"{times} times faster", ratio >= times)


def _beside_aif360(adult: Census, train: np.ndarray, test: np.ndarray) -> list[Measurement]:
    eta, men = DEFAULT_ETA["model_based"], (adult.X["sex"] == adult.reference).to_numpy()
    remover = PrejudiceRemoverClassifier(independence="model_based", eta=eta, sensitive="sex")
    seconds, _ = timed(lambda: remover.fit(adult.X[train], adult.y[train]), repeats=5)
    with tempfile.TemporaryDirectory() as folder:
        rows, one_hot = Path(folder, "rows.npz"), adult.X.drop("sex").to_dummies().to_numpy()
        np.savez(rows, X=one_hot, s=men, y=adult.y, train=train, test=test)
        peer = run_peer("aif360", "aif360_remover.py", rows, eta)

    decisions = remover.predict(adult.X[test]), np.array(peer["decisions"])
    accuracies = [(decided == adult.y[test]).mean() for decided in decisions]
    ours, theirs = (
        f"{accuracy:.4f} / {cvs(decided, men[test], reference=True):.3f} / {decided.mean():.3f}"
        for accuracy, decided in zip(accuracies, decisions, strict=True)
    )
    return [
        _speed(f"PR-MI, η = {eta:g}, {len(train):,} rows", seconds, "AIF360", peer["seconds"], 150),
        Measurement(
            "PR-MI, accuracy / CVS / share approved, on the other fifth",
            ours,
            f"AIF360: {theirs}",
            target="accuracy no lower",
            met=bool(accuracies[0] >= accuracies[1]),
        ),
    ]


def _beside_powell(adult: Census, train: np.ndarray) -> list[Measurement]:
    """Both minimize one objective, evaluated by the same code, from each group's plain fit."""
    eta, features = DEFAULT_ETA["actual"], tuple(adult.X.drop("sex").columns)
    task = Task("y", Labels([True]), ("sex",), features)
    frame = adult.X.with_columns(y=adult.y)[train]
    sample = prepare(frame, task, resolve_options({})).sample.shuffled(0)
    objective = Objective.of(Design.of(sample.matrix), sample, eta=eta, l2=1.0)

    seconds, fit = timed(lambda: fit_actual(objective), repeats=5)
    peer_seconds, theirs = timed(lambda: _powell(objective))
    ours = objective.actual(shifted(*fit))
    return [
        _speed(f"PR-AI, η = {eta:,.0f}, the same rows", seconds, "Powell", peer_seconds, 5),
        Measurement(
            "PR-AI, objective reached",
            f"{ours:,.0f}",
            f"Powell: {theirs:,.0f}",
            target="no higher",
            met=ours <= theirs,
        ),
    ]


def _powell(objective: Objective) -> float:
    weights = fit_plain(objective)
    # Powell is spared the weights of values that a group's rows never have.
    used = np.array([rows.toarray().any(axis=0) for rows in objective.rows])

    def value(free: np.ndarray) -> float:
        weights[used] = free
        return objective.actual(weights)

    return float(optimize.minimize(value, weights[used], method="Powell").fun)
