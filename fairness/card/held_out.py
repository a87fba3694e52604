"""Figures that can fail: the whole procedure is run on four fifths, and tried on the other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fairness.card.intervals import Forecast
from fairness.card.ranking import RankingSums
from fairness.card.results import HeldOutFigures
from fairness.card.tally import Tally, shares
from fairness.core.arrays import Bools, Floats
from fairness.data.sample import FOLDS, Sample
from fairness.learners.training import Trainer
from fairness.methods.options import Options
from fairness.rules.rule import Rule

# Folds are held out until they hold this many rows, or all.
HELD_OUT_ROWS = 10_000

Procedure = Callable[[Trainer], Rule]


@dataclass(frozen=True)
class Trial:
    """What one procedure did on the held-out rows."""

    tally: Tally
    promised: Floats  # per group, the approvals that the folds' calibration led one to expect
    sums: RankingSums

    def forecast(
        self, sample: Sample, served: Rule | None = None, *, tied: bool = False
    ) -> Forecast:
        """Each group's rate among new applicants, under the rule `served` or under the folds'.

        The served rule may cut elsewhere than the folds' rules, above all among tied scores. So
        the forecast is what it promises, plus what the folds delivered beyond their promises.
        Among `tied` scores the folds' errors do not cancel, so that excess may be mere noise.
        """
        rows, held = sample.count(), self.tally.rows
        rates, rival = np.nan_to_num(self.tally.rates, nan=0.5), None
        if served is not None:
            surprise = np.nan_to_num(shares(self.tally.approved - self.promised, held))
            promised = promised_rates(served, sample)
            rates, rival = np.clip(promised + surprise, 0, 1), promised if tied else None
        # With all rows held out in turn, the folds' errors cancel, and what remains is the error
        # of the cuts, as of a sample of all rows. With fewer, each fold's own error stays too:
        # that of its test rows against the four fifths that set its cuts.
        partial = (FOLDS / (FOLDS - 1)) ** 2 * (np.maximum(rows, 1) / np.maximum(held, 0.5) - 1)
        # They never cancel for rows near the cut, which change sides from fold to fold. Such rows
        # are about one standard error of the rate, which matters in a small group.
        near_cut = 1 / np.sqrt(1 + rows * rates * (1 - rates))
        sizes = rows / (1 + partial + near_cut) / sample.repeats()
        return Forecast(rates, sizes, sample.reference, rival)

    def figures(self, forecast: Forecast) -> HeldOutFigures:
        figures = self.tally.figures(forecast.reference)
        interval = None
        if figures.cvs is not None:
            low, high = forecast.largest_gap()
            interval = (min(low, figures.cvs), max(high, figures.cvs))
        return HeldOutFigures(**vars(figures), cvs_interval=interval)


def fitting(options: Options) -> Procedure:
    return lambda trainer: options.fit(trainer)


def folds_held_out(rows: int) -> int:
    return min(FOLDS, -(-HELD_OUT_ROWS * FOLDS // rows))


def hold_out(
    sample: Sample,
    procedures: Sequence[Procedure],
    *,
    on_fit: Callable[[], None] = lambda: None,
    among: Bools | None = None,
) -> list[Trial]:
    """Try every procedure on the same folds of a shuffled sample. They share fitted scorers.

    Only the rows `among`, by default all, are tried.
    """
    tallies: list[list[Tally]] = [[] for _ in procedures]
    sums: list[list[RankingSums]] = [[] for _ in procedures]
    promised = np.zeros((len(procedures), sample.group_count))
    among = np.ones(len(sample), dtype=bool) if among is None else among
    known = among if sample.labelled is None else among & sample.labelled
    folds = folds_held_out(int(known.sum() or among.sum() or 1))
    for train, test in islice(sample.folds(), folds):
        trainer, unseen = Trainer(sample.take(train), on_fit), sample.take(test)
        tried = unseen.take(np.flatnonzero(among[test]))
        for i, procedure in enumerate(procedures):
            rule = procedure(trainer)
            scores = rule.scores(unseen.matrix, unseen.groups)[among[test]]
            tallies[i].append(Tally.of(tried, rule.favorable(scores, tried.groups, tried.draws)))
            sums[i].append(RankingSums.of(rule, tried, scores))
            promised[i] += promised_rates(rule, trainer.sample) * tried.count()
    return [
        Trial(sum(own[1:], own[0]), promised[i], sum(sums[i][1:], sums[i][0]))
        for i, own in enumerate(tallies)
    ]


def promised_rates(rule: Rule, sample: Sample) -> Floats:
    """Each group's rate on the scores that the cuts were chosen on; without rows, everyone's."""
    scores = rule.calibration_scores
    if scores is None:
        scores = rule.scores(sample.matrix, sample.groups)
    chances = rule.cuts.chances(scores, rule.visible(sample.groups))
    rates = shares(np.bincount(sample.groups, chances, sample.group_count), sample.count())
    return np.nan_to_num(rates, nan=chances.mean())
