"""The tables that the benchmarks of fitting and parity share."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from benchmarks.harness import reference_data
from fairness.core.values import Value
from fairness.data.outcomes import Labels
from fairness.methods.options import resolve_options
from fairness.model import Model
from fairness.model.task import Task
from fairness.serving.frames import decide_frame
from fairness.workflows.fitting import fit_model


@dataclass(frozen=True)
class Population:
    """A table in which every other column is a feature."""

    frame: pl.DataFrame
    target: str
    favorable: Value
    sensitive: tuple[str, ...]

    @classmethod
    def adult(cls, *sensitive: str) -> Self:
        return cls(pl.read_csv(reference_data() / "adult.csv"), "income", ">50K", sensitive)

    @property
    def task(self) -> Task:
        others = [name for name in self.frame.columns if name not in (self.target, *self.sensitive)]
        return Task(self.target, Labels([self.favorable]), self.sensitive, tuple(others))

    @property
    def labels(self) -> np.ndarray:
        return (self.frame[self.target] == self.favorable).to_numpy()

    def parts(self, count: int, *, seed: int = 0) -> np.ndarray:
        """Each row's part, in a random split into `count` equal ones."""
        return np.random.default_rng(seed).permutation(self.frame.height) % count

    def fit(self, rows: np.ndarray, **options: Any) -> Model:
        return fit_model(self.frame.filter(rows), self.task, resolve_options(options))

    def decide(self, model: Model, rows: np.ndarray) -> np.ndarray:
        return decide_frame(model, self.frame.filter(rows))["favorable"].to_numpy()


def men_less_women(adult: Population, rows: np.ndarray, decisions: np.ndarray) -> float:
    """The CVS of the `decisions` for the given rows of Adult."""
    men = (adult.frame["sex"] == "Male").to_numpy()[rows]
    return float(decisions[men].mean() - decisions[~men].mean())
