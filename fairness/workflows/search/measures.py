"""A score's figures on one part of the rows, and paired intervals for a change of score."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from fairness.card.intervals import CONFIDENCE
from fairness.card.tally import share
from fairness.core.arrays import Bools, Floats, Ints
from fairness.data.sample import Sample
from fairness.workflows.search.results import Interval, Standing
from fairness.workflows.search.tables import Tables

Z = float(ndtri((1 + CONFIDENCE) / 2))
RESAMPLES = 2000
# No resample moves a cut by this many standard errors.
_REACH = 7


def approvals(scores: Floats, rate: float) -> Floats:
    """Each row's chance of approval, when exactly `rate` pass and ties share the last places."""
    _, levels = np.unique(-scores, return_inverse=True)
    return _approvals(levels, np.ones(len(scores)), rate)


def _approvals(levels: Ints, weights: Floats | Ints, rate: float) -> Floats:
    sizes = np.bincount(levels, weights)
    places_left = rate * sizes.sum() - (sizes.cumsum() - sizes)
    return np.asarray(np.clip(places_left / np.maximum(sizes, 1), 0, 1)[levels])


def placements(scores: Floats, labels: Bools) -> tuple[Floats, Floats]:
    """Per favorable and per unfavorable row, the share of the others that it is rightly ranked
    against. The mean of either is the AUC."""
    _, levels = np.unique(scores, return_inverse=True)
    good, bad = (np.bincount(levels, own) / own.sum() for own in (labels, ~labels))
    return (bad.cumsum() - bad / 2)[levels[labels]], (1 - good.cumsum() + good / 2)[levels[~labels]]


@dataclass(frozen=True)
class Bench:
    """The rows that scores are measured on, at one share approved."""

    sample: Sample
    tables: Tables
    rate: float

    def measure(self, scores: Floats) -> "Measured":
        return Measured.of(self, scores)

    def ratios(self, approved: Floats) -> Floats:
        count = self.tables.count
        return self.tables.ratios(count(self.sample, approved), count(self.sample))

    @property
    def known(self) -> Bools:
        labelled = self.sample.labelled
        return np.ones(len(self.sample), dtype=bool) if labelled is None else labelled

    @property
    def repeats(self) -> float:
        """A copy of a row is no further evidence."""
        return float(np.average(self.sample.repeats(), weights=self.sample.count()))


@dataclass(frozen=True)
class Measured:
    bench: Bench
    scores: Floats
    ratios: Floats  # per pair of groups
    standing: Standing

    @classmethod
    def of(cls, bench: Bench, scores: Floats) -> Self:
        approved, known, labels = approvals(scores, bench.rate), bench.known, bench.sample.labels
        ratios = bench.ratios(approved)
        standing = Standing(
            auc=float(placements(scores[known], labels[known])[0].mean()),
            impact_ratio=float(ratios.min()),
            unfavorable_among_approved=share(
                approved[known & ~labels].sum(), approved[known].sum()
            ),
            approvals_without_outcome=float(approved[~known].sum() / approved.sum()),
        )
        return cls(bench, scores, ratios, standing)


def auc_error(old: Measured, new: Measured) -> float:
    """The standard error of the change in AUC (DeLong, DeLong and Clarke-Pearson, 1988)."""
    bench = old.bench
    both = (placements(each.scores[bench.known], bench.sample.known_labels) for each in (old, new))
    variance = sum(np.var(b - a, ddof=1) / len(a) for a, b in zip(*both, strict=True))
    return float(np.sqrt(variance * bench.repeats))


def auc_change(old: Measured, new: Measured) -> Interval:
    change, margin = new.standing.auc - old.standing.auc, Z * auc_error(old, new)
    return change - margin, change + margin


def rough_ratio_error(old: Measured, new: Measured) -> float:
    """A quick standard error of the change in the lowest ratio, good enough to steer by."""
    bench, tables, pair = old.bench, old.bench.tables, old.ratios.argmin()
    before, after = (approvals(each.scores, bench.rate) for each in (old, new))
    rows, approved, moved = (
        tables.count(bench.sample, w) for w in (None, before, abs(after - before))
    )
    low, high = tables.numerators[pair], tables.denominators[pair]
    error = np.sqrt(moved[low]) / rows[low] + old.ratios[pair] * np.sqrt(moved[high]) / rows[high]
    return float(error * rows[high] / max(approved[high], 1))


def ratio_changes(
    old: Measured,
    new: Measured,
    earlier: tuple[Floats, Floats],
    among: list[Ints],
    *,
    rough: bool = False,
) -> list[Interval]:
    """For each set of pairs `among`, an interval for the change in its lowest ratio.

    Applicants are resampled with both their scores, and both cuts are set anew each time.
    A bootstrap of a minimum is biased where several groups are nearly the lowest, so each end is
    a bound instead. The gain is at least the least, over the pairs, of the new ratio less the old
    ratio of any one pair. That pair is the lowest in `earlier`, the old and the new score's
    ratios on other rows. All pairs must clear the bound, so it needs no correction for their
    number. The upper end mirrors it.
    """
    before, after = _resampled_ratios(old, new, RESAMPLES // 4 if rough else RESAMPLES)
    steps, tail = _steps(old), (1 - CONFIDENCE) / 2
    intervals = []
    for pairs in among:
        was, now = (pairs[ratios[pairs].argmin()] for ratios in earlier)
        lows = np.quantile(after[:, pairs] - before[:, [was]], tail, axis=0)
        highs = np.quantile(after[:, [now]] - before[:, pairs], 1 - tail, axis=0)
        change = new.ratios[pairs].min() - old.ratios[pairs].min()
        low, high = (lows - steps[pairs]).min(), (highs + steps[pairs]).max()
        intervals.append((float(max(min(low, change), -1)), float(min(max(high, change), 1))))
    return intervals


def _steps(old: Measured) -> Floats:
    """What one swap of applicants moves each pair's ratio by.

    Each end is widened by it. Else a bootstrap trusts fewer swaps than the exact sign test does.
    """
    bench, tables = old.bench, old.bench.tables
    rows = np.maximum(tables.count(bench.sample), 1)
    rates = tables.count(bench.sample, approvals(old.scores, bench.rate)) / rows
    low, high = tables.numerators, tables.denominators
    moved = 1 / rows[low] + old.ratios / rows[high]
    return np.asarray(moved / np.maximum(rates[high], bench.rate))


def _resampled_ratios(old: Measured, new: Measured, count: int) -> list[Floats]:
    """Each has shape (resamples, pairs). Rows that no resample tells apart are drawn together."""
    bench, members = old.bench, old.bench.tables.members
    rows = round(len(bench.sample) / bench.repeats)
    keys = [bench.sample.groups, *(_levels(each.scores, bench.rate, rows) for each in (old, new))]
    if (own_shares := bench.sample.shares) is not None:
        # Rows whose shares agree to a tenth are drawn as one kind, which has their mean shares.
        keys[0] = np.unique(own_shares.round(1), axis=0, return_inverse=True)[1]
    (cells, *levels), kinds, sizes = np.unique(
        keys, axis=1, return_inverse=True, return_counts=True
    )
    if own_shares is not None:
        cells = np.arange(len(sizes))
        members = np.transpose([np.bincount(kinds, share) / sizes for share in own_shares.T])
    random, shares = np.random.default_rng(0), sizes / sizes.sum()
    ratios = [np.empty((count, len(old.ratios)), dtype=np.float32) for _ in levels]
    for i in range(count):
        drawn = random.multinomial(rows, shares)
        totals = np.bincount(cells, drawn, len(members)) @ members
        for own, found in zip(levels, ratios, strict=True):
            approved = np.bincount(cells, drawn * _approvals(own, drawn, bench.rate), len(members))
            found[i] = bench.tables.ratios(approved @ members, totals)
    return list(ratios)  # type: ignore[arg-type]


def _levels(scores: Floats, rate: float, rows: int) -> Ints:
    """Ranks from the best. All scores far above the cut share one, as do those far below."""
    reach = _REACH * np.sqrt(rate * (1 - rate) / rows) + _REACH / rows
    ends = np.clip([1 - rate - reach, 1 - rate + reach], 0, 1)
    low, high = np.quantile(scores, ends, method="nearest")
    near = np.where(scores > high, np.inf, np.where(scores < low, -np.inf, scores))
    return np.unique(-near, return_inverse=True)[1]


def detectable_gain(old: Measured, earlier: Floats) -> float:
    """A gain that would be confirmed four times in five, even of a score unlike the old one."""
    unlike = old.scores.copy()
    for rows in old.bench.sample.group_rows:
        unlike[rows] = np.roll(unlike[rows], 1)
    pairs = np.arange(len(earlier))
    [(low, _)] = ratio_changes(
        old, old.bench.measure(unlike), (earlier, earlier), [pairs], rough=True
    )
    return min(-low * (Z + float(ndtri(0.8))) / Z, 1.0)
