"""Every cut that one group can take, from the strictest to the most lenient."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fairness.core.arrays import Bools, Floats, Ints, rising
from fairness.rules.goal import Costs, Goal


@dataclass(frozen=True)
class Curve:
    """`selected`, `hits`, `misses` and `rates` have an entry per cut. `rates` rises to 1."""

    scores: Floats  # (n,), highest first
    selected: Ints  # the rows above the cut
    hits: Floats  # the favorable labels among them; with a lottery, the number expected
    misses: Floats  # likewise the unfavorable labels. A row without a label is neither
    rates: Floats  # the rate that must be equal between groups
    size: int  # the rows that the rate is a share of
    labelled_scores: Floats

    @classmethod
    def of(cls, scores: Floats, labels: Bools, goal: Goal, labelled: Bools | None = None) -> Self:
        ordered, hits = _ranked(scores, labels)
        is_cut = np.ones(len(ordered) + 1, dtype=bool)
        np.not_equal(ordered[1:], ordered[:-1], out=is_cut[1:-1])
        selected = np.flatnonzero(is_cut)
        hits = hits if is_cut.all() else hits[selected]
        known, favorable = ordered, int(hits[-1])
        judged: Ints | Floats = selected
        if labelled is not None:
            known, judged = np.sort(scores[labelled]), _ranked(scores, labelled)[1][selected]
        if goal.ties == "lottery":
            every_count = np.arange(len(ordered) + 1)
            hits, judged = (np.interp(every_count, selected, own) for own in (hits, judged))
            selected = every_count
        misses = judged - hits
        if not goal.equal_opportunity:
            rates = selected / len(ordered)
            return cls(ordered, selected, hits, misses, rates, len(ordered), known)
        # Of the cuts with one true-positive rate, the strictest makes the fewest errors.
        useful = np.diff(hits, prepend=-1) > 0
        selected, hits, misses = selected[useful], hits[useful], misses[useful]
        return cls(ordered, selected, hits, misses, hits / favorable, favorable, known)

    @cached_property
    def _rising(self) -> Floats:
        return np.ascontiguousarray(self.scores[::-1])

    def nearest(self, rates: Floats) -> Ints:
        """The cut whose rate is nearest each of `rates`; of two, the stricter."""
        above = np.minimum(np.searchsorted(self.rates, rates), len(self.rates) - 1)
        below = np.maximum(above - 1, 0)
        return np.where((self.rates[above] + self.rates[below]) / 2 < rates, above, below)

    def reaching(self, scores: Floats) -> Ints:
        """The number of rows at or above each of `scores`."""
        return len(self.scores) - np.searchsorted(self._rising, scores)

    def savings(self, costs: Costs) -> Floats:
        """The cost that each cut saves against denying everyone."""
        scale = 2.0 ** np.frexp(max(costs.false_denial_cost, costs.false_approval_cost))[1]
        return np.asarray(
            costs.false_denial_cost / scale * self.hits
            - costs.false_approval_cost / scale * self.misses
        )

    def total_scores(self, *, above: float) -> Floats:
        """The sum of the scores that each cut selects, each counted from `above`."""
        return np.asarray(np.append(0, np.cumsum(self.scores - above))[self.selected])

    def thresholds(self, counts: Ints) -> Floats:
        """The score that selects each count of rows: midway between the two scores around it."""
        top, bottom = self.scores[0], self.scores[-1]
        margin = max(top - bottom, abs(top), abs(bottom), 1.0)
        last = len(self.scores) - 1
        above = np.where(counts > 0, self.scores[np.maximum(counts - 1, 0)], top + 2 * margin)
        below = np.where(counts <= last, self.scores[np.minimum(counts, last)], bottom - 2 * margin)
        middle = (above + below) / 2
        # Two neighbouring floats have nothing between them.
        return np.where(middle > below, middle, above)

    def cut(self, index: int) -> tuple[float, float, float]:
        """The bias, the bias of a lottery's winners, and their share of the tied block."""
        count = int(self.selected[index])
        first = last = count
        if 0 < count < len(self.scores) and self.scores[count - 1] == self.scores[count]:
            block = np.flatnonzero(self.scores == self.scores[count])
            first, last = int(block[0]), int(block[-1]) + 1
        strict, lenient = self.thresholds(np.array([first, last]))
        return -strict, -lenient, (count - first) / max(last - first, 1)


def _ranked(scores: Floats, marks: Bools) -> tuple[Floats, Floats]:
    """The scores, highest first, and how many of the first 0, 1, … n of them are marked.

    The bits of a float sort as its size does. Without the sign, they have room for the mark, and
    sorting them is several times faster than a sort that carries the marks along.
    """
    keys = np.asarray(scores, dtype=np.float64).view(np.uint64) << 1
    keys |= marks
    negative = scores < 0
    high, low = rising(keys.compress(~negative)), rising(keys.compress(negative))
    np.concatenate([high[::-1], low], out=keys)
    counts = np.zeros(len(keys) + 1, dtype=np.int64)
    np.bitwise_and(keys.view(np.int64), 1, out=counts[1:])
    keys >>= 1
    ordered = keys.view(np.float64)
    ordered[len(high) :] *= -1
    return ordered, np.cumsum(counts, out=counts).astype(float)


def cut_at_rate(scores: Floats, rate: float, *, ties: str) -> tuple[float, float, float]:
    """The `Curve.cut` that approves the share of `scores` nearest `rate`."""
    curve = Curve.of(scores, np.zeros(len(scores), dtype=bool), Goal(ties=ties))
    return curve.cut(int(curve.nearest(np.array([rate]))[0]))
