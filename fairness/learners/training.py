"""Fits scorers to one sample, each once, however many rules are made from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from fairness.core.arrays import Floats, Ints, rising
from fairness.core.convergence import report_unconverged, watch_solvers
from fairness.core.threads import one_core_each
from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.scorers.base import Scorer

T = TypeVar("T")

# From this many equal served scores on, a block is calibrated at its served score.
MIN_TIED_ROWS = 5


@dataclass(frozen=True)
class Fitted:
    """A scorer to serve, and the score of each training row to choose its cuts on."""

    scorer: Scorer
    scores: Floats
    served: Floats  # the scorer's own scores of those rows


@dataclass
class Trainer:
    """A shuffled sample, and the scorers fitted to it so far. `on_fit` is called after each fit.

    Most learners see only the rows that have an outcome. Every row gets a score.
    """

    sample: Sample
    on_fit: Callable[[], None] = lambda: None
    _done: list[tuple[object, Any, set[str]]] = field(default_factory=list)

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, or what it gave earlier under an equal key."""
        for known, result, unconverged in self._done:
            if known == key:
                report_unconverged(*unconverged)
                return cast(T, result)
        with watch_solvers() as unconverged:
            result = compute()
        self._done.append((key, result, unconverged))
        return result

    def fit(self, learner: Learner, *, seed: int, blind: bool = False) -> Fitted:
        """One scorer fitted to all rows, with its own scores. A `blind` one sees one group."""

        def compute() -> Fitted:
            sample = self.sample.as_one_group() if blind else self.sample
            scorer = learner.fit(_readable(learner, sample), seed=seed)
            self.on_fit()
            scores = scorer.scores(sample.matrix, sample.groups)
            return Fitted(scorer, scores, served=scores)

        return self.once(("fit", learner, seed, blind), compute)

    def cross_fit(self, learner: Learner, *, seed: int, blind: bool = False) -> Fitted:
        """The mean of the folds' scorers, with scores like those that new applicants will get."""
        if not learner.learns:
            return self.fit(learner, seed=seed, blind=blind)

        def compute() -> Fitted:
            sample = self.sample.as_one_group() if blind else self.sample
            return self.cross_fit_on(sample, learner, seed=seed)

        return self.once(("cross_fit", learner, seed, blind), compute)

    def cross_fit_on(self, sample: Sample, learner: Learner, *, seed: int) -> Fitted:
        """`cross_fit`, on this trainer's folds, for the same rows with other labels or groups."""
        scorers, unseen, total = [], np.empty(len(sample)), np.zeros(len(sample))
        fit, folds = learner.for_folds(seed=seed), self.sample.folds()

        def fit_fold(fold: tuple[Ints, Ints]) -> tuple[Ints, Ints, Scorer, Floats]:
            train, test = fold
            scorer = fit(_readable(learner, sample.take(train)))
            return train, test, scorer, scorer.scores(sample.matrix.take(test), sample.groups[test])

        for train, test, scorer, scores in _map(
            fit_fold, folds, learner.folds_at_once(len(sample))
        ):
            self.on_fit()
            scorers.append(scorer)
            unseen[test] = scores
            if sample.labelled is None and scorer.training_scores is not None:
                total[train] += scorer.training_scores
                total[test] += scores
        scorer = type(scorers[0]).mean(scorers)
        known = sample.labelled is None and all(
            each.training_scores is not None for each in scorers
        )
        served = total / len(scorers) if known else scorer.scores(sample.matrix, sample.groups)
        return Fitted(scorer, _keep_ties(served, unseen, sample.group_rows), served)


def _readable(learner: Learner, sample: Sample) -> Sample:
    return sample.with_outcomes() if learner.needs_outcomes else sample


def _map(work: Callable[[Any], T], items: Iterable[Any], at_once: int) -> Iterator[T]:
    if at_once == 1:
        yield from map(work, items)
        return
    with one_core_each(at_once) as pool:
        yield from pool.map(work, items)


def _keep_ties(served: Floats, unseen: Floats, group_rows: Sequence[Ints]) -> Floats:
    """Out-of-fold scores, except in blocks of equal served scores.

    The folds give such a block five scores, and a cut between them cannot be served. New
    applicants like those in the block will get its served score, so that is the one to use.
    Rows that a learner memorized tie too, but their served score lies beyond all their unseen ones.
    """
    scores = unseen.copy()
    for rows in group_rows:
        ordered = rising(served[rows])
        if not (ordered[MIN_TIED_ROWS - 1 :] == ordered[: 1 - MIN_TIED_ROWS]).any():
            continue
        _, block, sizes = np.unique(served[rows], return_inverse=True, return_counts=True)
        offsets = unseen[rows] - served[rows]
        below, above = (np.bincount(block, side * offsets < 1e-9) > 0 for side in (1, -1))
        tied = rows[((sizes >= MIN_TIED_ROWS) & below & above)[block]]
        scores[tied] = served[tied]
    return scores
