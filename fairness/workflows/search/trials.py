"""Fits candidates side by side, each once, and measures them on the selection rows."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field

from joblib import cpu_count

from fairness.core.convergence import watch_solvers
from fairness.core.threads import one_blas_thread, one_core_each
from fairness.data.sample import Sample
from fairness.scorers.base import Scorer
from fairness.workflows.search.measures import Bench, Measured
from fairness.workflows.search.recipes import Recipe
from fairness.workflows.search.settings import SearchSettings

# Each running fit holds a copy of the training rows.
MAX_THREADS = 4


@dataclass(frozen=True)
class Tried:
    number: int
    recipe: Recipe
    scorer: Scorer
    measured: Measured
    converged: bool

    @property
    def auc(self) -> float:
        return self.measured.standing.auc

    @property
    def ratio(self) -> float:
        return self.measured.standing.impact_ratio


@contextmanager
def fitting_threads() -> Iterator[Executor]:
    """One core per fit: faster than all cores on each, and the same result on any machine."""
    import lightgbm  # noqa: F401  (a limit reaches only the libraries that are loaded)

    pool = one_core_each(min(cpu_count(), MAX_THREADS))
    with one_blas_thread():
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


@dataclass
class Trials:
    """It is never given the confirmation rows."""

    train: Sample
    bench: Bench
    settings: SearchSettings
    pool: Executor
    on_fit: Callable[[], None]
    tried: dict[Recipe, Tried] = field(default_factory=dict)

    def run(self, recipes: Iterable[Recipe], *, until: int) -> list[Tried]:
        """Try the new recipes while the search has fewer fits than `until`. Return all known."""
        wanted, width = list(dict.fromkeys(recipes)), len(self.train.matrix.features)
        new = [each for each in wanted if each not in self.tried and len(each.dropped) < width]
        numbers = range(len(self.tried) + 1, until + 1)
        for tried in self.pool.map(self._try, numbers, new):
            self.tried[tried.recipe] = tried
            self.on_fit()
        return [self.tried[each] for each in wanted if each in self.tried]

    def _try(self, number: int, recipe: Recipe) -> Tried:
        with watch_solvers() as unconverged:
            scorer = recipe.fit(self.train, self.settings)
        measured = self.bench.measure(recipe.scores(scorer, self.bench.sample))
        return Tried(number, recipe, scorer, measured, not unconverged)
