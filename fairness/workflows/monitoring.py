"""Whether a served rule still does what its fit led one to expect, from counts alone.

A rule's true gap is never exactly zero, and its score deciles came from a finite sample. So a
test against the fit's own figures would always fire, given enough traffic. An alert here needs a
figure to pass its expected value by the sampling errors of the fit and of the window.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from scipy.special import betaincinv

from fairness.card import Card
from fairness.core.arrays import Floats, Ints
from fairness.data.groups import MIN_REFERENCE_ROWS, Group, describe
from fairness.model import Model

# The chance of a false alert in one report. It is shared equally by the two kinds of alert and
# the two sources of error, and then by every version, window and group.
FALSE_ALERT_RATE = 0.02
RISK = FALSE_ALERT_RATE / 4

# Every population moves a little. Smaller changes are not reported, however certain they are.
LEAST_GAP_CHANGE = 0.02
LEAST_DRIFT = 0.05
# Where one decision is rare, a few points are all of it. So these shares of it are reported too.
LEAST_RELATIVE_GAP = 0.2
LEAST_RELATIVE_DRIFT = 0.5
# Fewer decisions can hardly show a gap, and would only raise the bar for the other groups.
MIN_GAP_ROWS = 10

AlertCode = Literal["rate_gap", "score_drift", "missing_inputs", "input_warnings", "missing_groups"]


@dataclass(frozen=True)
class Evidence:
    """A change that chance does not explain. `window` is a row of the counts that were given."""

    code: AlertCode
    window: int
    group: Group | None
    message: str
    features: Sequence[str] = ()
    through: int | None = None  # a later window, if it took both to show the change


@dataclass(frozen=True)
class Expectation:
    """What a fit says of the decisions to come."""

    groups: Sequence[Group]
    rows: Floats  # per group, the rows that it was fitted on
    rates: Floats  # (estimates, groups); a gap that any estimate shows is an expected one
    bin_shares: Floats  # (cuts, bins); a rule that is blind to the group has one cut
    bin_doubt: Floats | float = 0.0  # per cut, the drift that the training rows themselves show
    tolerance: float = 0.0
    min_impact_ratio: float = 1.0

    @classmethod
    def of(cls, model: Model, card: Card) -> Self:
        estimates = [(group.selection_rate, group.held_out_rate) for group in card.groups]
        training, held_out = np.array(estimates, dtype=float).T
        # A recalibration may have had no row of a group, of which next to nothing is then known.
        training = np.nan_to_num(training, nan=card.training.selection_rate or 0.0)
        held_out = np.where(np.isnan(held_out), training, held_out)
        goal = model.terms.goal
        # Equal opportunity bounds true-positive rates, and says nothing of favorable rates.
        bounds_rates = not goal.equal_opportunity
        return cls(
            groups=[group.group for group in card.groups],
            rows=np.array([max(group.rows, 1) for group in card.groups], dtype=float),
            rates=np.array([training, held_out]),
            bin_shares=model.bin_shares,
            bin_doubt=_drift_of_training_rows(model, card),
            tolerance=goal.tolerance if bounds_rates else 0.0,
            min_impact_ratio=(bounds_rates and goal.min_impact_ratio) or 1.0,
        )

    def gaps(
        self,
        favorable: Ints,
        rows: Ints,
        *,
        in_a_row: int = 0,
        unseen: Sequence[Group] = (),
        versions: int = 1,
    ) -> Iterator[Evidence]:
        """Find the groups whose rate is further below another's than it should be.

        Counts have the shape (windows, groups). The first `in_a_row` windows follow one another,
        and are also tested two at a time. The fit's groups come first, and then `unseen` ones,
        which are expected to fare as the average applicant does. `versions` is how many rules the
        same report checks.
        """
        groups = [*self.groups, *unseen]
        spans, (favorable, rows) = _with_neighbors(np.stack([favorable, rows]), in_a_row)
        tested = rows >= MIN_GAP_ROWS
        sizes = tested.sum(axis=1)
        comparisons = int((sizes * (sizes - 1)).sum())
        if not comparisons:
            return
        risk, expected = RISK / versions / comparisons, self._expected_gaps(len(unseen))
        slack = self._fit_errors(len(unseen), RISK / versions / (len(groups) * (len(groups) - 1)))
        slack_at_risk = self._fit_errors(len(unseen), risk)
        shown: set[tuple[int, int]] = set()
        for span in np.flatnonzero(sizes > 1).tolist():
            here, (first, last) = np.flatnonzero(tested[span]), spans[span]
            rates, pairs = favorable[span, here] / rows[span, here], np.ix_(here, here)
            # Each matrix has a row for the group that fares better, and a column for the other.
            chance = np.hypot.outer(*share_errors(rates, rows[span, here], risk))
            rarer = np.minimum.outer(rates, 1 - rates)
            least = np.minimum(LEAST_GAP_CHANGE, LEAST_RELATIVE_GAP * rarer)
            # While the fit's error is within its slack, chance passes either bound with `risk`.
            errors = np.minimum(slack[pairs] + chance, np.hypot(slack_at_risk[pairs], chance))
            allowed = np.maximum(expected[pairs], ((1 - self.min_impact_ratio) * rates)[:, None])
            beyond = np.subtract.outer(rates, rates) - allowed - np.maximum(errors, least + chance)
            for low in np.flatnonzero(beyond.max(axis=0) > 0).tolist():
                if shown & (own := {(first, here[low]), (last, here[low])}):
                    continue
                shown |= own
                high = int(beyond[:, low].argmax())
                message = (
                    f"The favorable rate is {rates[low]:.1%} for {describe(groups[here[low]])} and "
                    f"{rates[high]:.1%} for {describe(groups[here[high]])}. The fit led one to "
                    f"expect a gap of up to {100 * allowed[high, low]:.1f} points, and chance does "
                    "not explain the rest. Check the inputs, then recalibrate or fit again."
                )
                through = last if last > first else None
                yield Evidence("rate_gap", first, groups[here[low]], message, through=through)

    def _rates_with(self, unseen: int) -> Floats:
        average = np.average(self.rates, axis=1, weights=self.rows)
        return np.column_stack([self.rates, *[average] * unseen])

    def _expected_gaps(self, unseen: int) -> Floats:
        rates = self._rates_with(unseen)
        return np.asarray(
            np.maximum((rates[:, :, None] - rates[:, None, :]).max(axis=0), self.tolerance)
        )

    def _fit_errors(self, unseen: int, risk: float) -> Floats:
        """For each pair of groups, how far the fit may have missed the gap."""
        rows = np.append(self.rows, [self.rows.sum()] * unseen)
        down, up = share_errors(self._rates_with(unseen).mean(axis=0), rows, risk)
        return np.hypot.outer(up, down)

    def drift(self, bins: Ints, decided: Ints) -> Floats:
        """In each window, how far the share below a bin's edge or the cut is from the expected one.

        `bins` counts scores, with the shape (windows, cuts, bins). `decided` counts the cuts'
        own unfavorable and favorable decisions, with the shape (windows, cuts, 2).
        """
        shifts = [
            np.abs(surplus.sum(axis=1)).max(axis=1) / np.maximum(counts.sum(axis=(1, 2)), 1)
            for surplus, counts in (
                (self._below_edges(bins), bins),
                (self._below_cut(decided), decided),
            )
        ]
        return np.asarray(np.maximum(*shifts))

    def drifts(self, bins: Ints, decided: Ints, *, versions: int = 1) -> Iterator[Evidence]:
        """Find the groups whose scores have moved. The counts are as for `drift`."""
        at_edges = self._moved(self._below_edges(bins), bins, self.bin_doubt, versions)
        # The cut shows what bins may hide: the first release's put tied scores with lower ones.
        at_cut = self._moved(self._below_cut(decided), decided, 0.0, versions)
        at_cut |= self._rare_decision_moved(decided, versions)
        cuts = len(self.bin_shares)
        for window, cut in sorted(at_edges.keys() | at_cut.keys()):
            approvals = at_cut.get((window, cut), 0.0)
            drift = max(at_edges.get((window, cut), 0.0), approvals, key=abs)
            group = self.groups[cut] if 1 < cuts != cut else None
            whose = f" for {describe(group)}" if group else " of the small groups" * (cut == cuts)
            effect = (
                f" Approvals have {'fallen' if approvals > 0 else 'risen'} by "
                f"{100 * abs(approvals):.{int(abs(approvals) < LEAST_DRIFT)}f} points."
            )
            message = (
                f"Scores{whose} are {'lower' if drift > 0 else 'higher'} than in the fit, with a "
                f"drift of {abs(drift):.2f}.{effect if approvals else ''} Check that the inputs "
                "are measured as they were in training."
            )
            yield Evidence("score_drift", window, group, message)

    def _below_edges(self, bins: Ints) -> Floats:
        """How many more scores than expected lie in or below each bin."""
        return np.asarray((bins - bins.sum(axis=2, keepdims=True) * self.bin_shares).cumsum(axis=2))

    def _below_cut(self, decided: Ints) -> Floats:
        """How many more decisions are unfavorable than the nearest estimate expects."""
        rates = self._cut_rates
        rows, favorable = decided.sum(axis=2), decided[..., 1]
        nearest = np.clip(favorable, rows * rates.min(axis=0), rows * rates.max(axis=0))
        return np.asarray((nearest - favorable)[..., None])

    @property
    def _cut_rates(self) -> Floats:
        if len(self.bin_shares) > 1:
            return self.rates
        return np.asarray(np.average(self.rates, axis=1, weights=self.rows, keepdims=True))

    @property
    def _cut_rows(self) -> Floats:
        return self.rows if len(self.bin_shares) > 1 else self.rows.sum(keepdims=True)

    def _rare_decision_moved(self, decided: Ints, versions: int) -> dict[tuple[int, int], float]:
        """As `_moved`, whose margins hold for any share, and so are wider than a small one."""
        sizes = np.maximum(decided.sum(axis=2), 1)
        tested = sizes >= MIN_REFERENCE_ROWS
        rates = decided[..., 1] / sizes
        down, up = share_errors(rates, sizes, RISK / versions / (2 * max(tested.sum(), 1)))
        estimates, fitted = self._cut_rates, self._cut_rows
        least = LEAST_RELATIVE_DRIFT * np.minimum(estimates, 1 - estimates).max(axis=0)
        below, above = np.maximum(
            share_errors(estimates, fitted, RISK / versions / (2 * len(fitted))), least
        )
        fell = rates + up < (estimates - below).min(axis=0)
        rose = rates - down > (estimates + above).max(axis=0)
        shares = self._below_cut(decided)[..., 0] / sizes
        return {(w, cut): shares[w, cut] for w, cut in np.argwhere(tested & (fell | rose)).tolist()}

    def _moved(
        self, surplus: Floats, counts: Ints, doubt: Floats | float, versions: int
    ) -> dict[tuple[int, int], float]:
        """The drifts that chance does not explain, by window and cut.

        The groups that are too small to test alone in a window are tested together, as a last cut.
        """
        fitted = self._cut_rows
        slack = np.maximum(_largest_drift(fitted, RISK / versions / len(fitted)), LEAST_DRIFT)
        own = counts.sum(axis=2, keepdims=True)

        def with_small(sums: Floats | Ints) -> Floats:
            small = (sums * (own < MIN_REFERENCE_ROWS)).sum(axis=1, keepdims=True)
            return np.concatenate([sums, small], axis=1, dtype=float)

        rows = with_small(own)
        tested, sizes = rows >= MIN_REFERENCE_ROWS, np.maximum(rows, 1)
        chance = _largest_drift(sizes, RISK / versions / max(tested.sum(), 1))
        allowed = with_small(own * (doubt + slack)[:, None]) / sizes + chance
        shares = with_small(surplus) / sizes
        beyond = (tested & (np.abs(shares) > allowed)).any(axis=2)
        return {(w, cut): max(shares[w, cut], key=abs) for w, cut in np.argwhere(beyond).tolist()}


def _with_neighbors(counts: Ints, in_a_row: int) -> tuple[list[tuple[int, int]], Ints]:
    """Each window, and then each with the next that has decisions: their ends, and their counts."""
    used = np.flatnonzero(counts[:, :in_a_row].any(axis=(0, 2)))
    if len(used) < 3:  # two are the whole period
        used = used[:0]
    spans = [(window, window) for window in range(counts.shape[1])] + [*pairwise(used.tolist())]
    return spans, np.concatenate([counts, counts[:, used[:-1]] + counts[:, used[1:]]], axis=1)


def _drift_of_training_rows(model: Model, card: Card) -> Floats:
    """Bins are set on out-of-fold scores, which a very weak model's served scores do not resemble.

    The card's quantiles place the served share below each edge to within one of their steps.
    """
    blind = len(model.bin_edges) == 1
    step = 1 / (max(len(group.score_quantiles) for group in card.groups) - 1)
    offsets = np.zeros((len(card.groups), model.bin_edges.shape[1]))
    for code, group in enumerate(card.groups):
        cut = 0 if blind else code
        if group.score_quantiles:
            below = np.searchsorted(group.score_quantiles, model.bin_edges[cut], side="right")
            offsets[code] = (below - 0.5) * step - model.bin_shares[cut].cumsum()[:-1]
    if blind:
        offsets = np.average(offsets, 0, [group.rows for group in card.groups], keepdims=True)
    drift = np.abs(offsets).max(axis=1)
    return np.where(drift > step, drift + step / 2, 0.0)


def share_errors(rates: Floats, rows: Floats | Ints, risk: float) -> tuple[Floats, Floats]:
    """How far below and above each rate the true one may lie, by Clopper and Pearson.

    Wilson's interval is too narrow this far out in the tail.
    """

    def downward(shares: Floats) -> Floats:
        lowest = betaincinv(shares * rows, (1 - shares) * rows + 1, risk)
        return np.where(shares > 0, shares - lowest, 0.0)

    return downward(rates), downward(1 - rates)


def _largest_drift(rows: Floats | Ints, risk: float) -> Floats:
    """The drift that a sample passes by chance with this risk (Dvoretzky, Kiefer, Wolfowitz)."""
    return np.asarray(np.sqrt(np.log(2 / risk) / (2 * rows)))
