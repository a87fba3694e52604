"""When a regression cannot answer, or its answer should not be trusted."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from fairness.audit import wording as say
from fairness.audit.analyses.controls.adjusting import Adjustment
from fairness.audit.analyses.controls.columns import Control
from fairness.audit.regression import LogisticFit, logistic, own_slopes
from fairness.audit.results import Finding, Severity
from fairness.core.arrays import Floats, Ints
from fairness.core.errors import quote

_ROWS_PER_TERM = 10
_FEWEST_OF_A_DECISION = 5
_REVEALING = 0.6
_MOST_LOST = 0.1
_MOST_APART = 0.25
_MOST_SETTLED = 0.25
# Strict, so that it adds next to nothing to an audit's false findings.
_UNEVEN = 0.001
# Each end of the reference's range, so that one outlier does not stretch it over the group.
_TAIL = 0.005


class Doubts:
    """The findings on one table's regression, and the groups whose figures each one weakens."""

    def __init__(self, adjustment: Adjustment) -> None:
        self.adjustment, self.design = adjustment, adjustment.design
        self.table = self.design.table
        self.groups = [g for g, _ in self.table.pairs()]
        self.present = [
            g for g in self.groups if self.design.rows[[g, self.design.reference]].all()
        ]
        self.findings: list[Finding] = []
        self._codes: defaultdict[int, list[str]] = defaultdict(list)
        self._lost_rows()
        if self.present:
            self._revealing_controls()
            self._overlap()
            self._few_events()
            self._separation()
            self._uneven_gaps()

    def of(self, group: int) -> list[str]:
        return list(dict.fromkeys(self._codes[group]))

    def _add(self, code: str, groups: list[int], text: str, severity: Severity = "medium") -> None:
        message = f"By {say.columns(self.table.groups.columns)}, {text}"
        self.findings.append(
            Finding(code, severity, message, [*map(self.table.groups.named, groups)])
        )
        for group in groups:
            self._codes[group].append(code)

    def _named(self, notes: Mapping[int, str]) -> str:
        labels = (say.short(say.label(self.table.groups.named(group))) for group in notes)
        return say.several(f"{a} ({b})" for a, b in zip(labels, notes.values(), strict=True))

    def _lost_rows(self) -> None:
        """Controls are often empty just for the declined, whose loss then shrinks the gap."""
        design, table = self.design, self.table
        shares = [(table.rows - design.rows) / table.rows]
        if not design.of_amounts:
            declined = table.rows - table.favorable
            lost = declined - (design.rows - design.totals)
            shares.append(lost / np.maximum(declined, 1))
        share, notes = np.max(shares, axis=0), {}
        for g in (g for g in np.argsort(-share).tolist() if share[g] > 1e-9):
            notes[g] = f"{table.rows[g] - design.rows[g]:,.0f} of {table.rows[g]:,.0f}"
            if not design.of_amounts:
                notes[g] += f", with {lost[g]:z,.0f} of the {declined[g]:,.0f} unfavorable"
        if notes:
            hit = [g for g in self.groups if share[[g, design.reference]].max() > _MOST_LOST]
            text = f"the regression leaves out rows with an empty control: {self._named(notes)}."
            self._add("missing_controls", hit, text, "medium" if hit else "note")

    def _revealing_controls(self) -> None:
        notes = {}
        for g in self.present:
            if (share := self.design.revealed[g]) >= _REVEALING:
                by = {control: each[g] for control, each in self.design.revealed_by.items()}
                most = max(by, key=by.__getitem__)
                alone = by[most] >= _REVEALING
                subject = quote(most.column) if alone else "the controls together"
                notes[g] = f"{subject}, R² {by[most] if alone else share:.2f}"
        if notes:
            text = (
                f"a control all but reveals the group: {self._named(notes)}. It can absorb a real "
                "difference in treatment, so check that it is legitimate, and audit without it."
            )
            self._add("control_reveals_group", [*notes], text, "high")

    def _overlap(self) -> None:
        apart: dict[int, tuple[float, Control]] = {}
        for control, values in self.design.values.items():
            lines, weights = self._members(self.design.reference)
            if control.kind == "number":
                low, high = _usual_range(values[lines], weights)
                outside = (values < low) | (values > high)
            else:
                outside = ~np.isin(values, np.unique(values[lines]))
            shares = (self.design.lines.rows * outside) @ self.design.members.shares
            for g in self.present:
                if (share := shares[g] / self.design.rows[g]) > apart.get(g, (_MOST_APART,))[0]:
                    apart[g] = share, control
        if notes := {g: f"{say.percent(s)} in {quote(c.column)}" for g, (s, c) in apart.items()}:
            text = (
                f"many rows lie beyond the reference's range of a control: {self._named(notes)}. "
                "They have no like applicants, so the regression extrapolates."
            )
            self._add("no_overlap", [*notes], text)

    def _members(self, group: int) -> tuple[Ints, Floats]:
        lines, shares = self.design.members.of(group)
        return lines, self.design.lines.rows[lines] * shares

    def _few_events(self) -> None:
        design, fit = self.design, self.adjustment.fit
        # Rows whose decision is certain tell nothing of the other terms.
        telling = isinstance(fit, LogisticFit) and not fit.separated
        weights = design.weights * ~fit.certain if telling else design.weights  # type: ignore[union-attr]
        counts = {"rows": weights.sum()}
        if not design.of_amounts:
            favorable = weights @ design.y
            counts = {"unfavorable rows": weights.sum() - favorable, "favorable rows": favorable}
        noun, terms = min(counts, key=counts.__getitem__), max(design.x.shape[1] - 1, 1)
        if counts[noun] < _ROWS_PER_TERM * terms:
            text = (
                f"the regression has {counts[noun]:,.0f} {noun} for {terms:,} terms, where it "
                f"needs {_ROWS_PER_TERM} for each. Use fewer controls, or a longer period."
            )
            self._add("few_events", self.present, text)
            return
        fewest = design.rows
        if not design.of_amounts:
            fewest = np.minimum(design.totals, design.rows - design.totals)
        least = {g: fewest[[g, design.reference]].min() for g in self.present}
        if notes := {g: f"{n:,.0f}" for g, n in least.items() if n < _FEWEST_OF_A_DECISION}:
            of = "" if design.of_amounts else " of one of the two decisions"
            text = (
                f"these groups, or the reference, have too few rows{of} for an adjusted figure to "
                f"be trusted: {self._named(notes)}."
            )
            self._add("few_events", [*notes], text)

    def _separation(self) -> None:
        design, fit = self.design, self.adjustment.fit
        if not isinstance(fit, LogisticFit):
            return
        if fit.separated and self._needs_the_group():
            text = (
                "the controls and the group together predict the decisions without fail, and the "
                "controls alone do not. That points to a different rule for some group. No odds "
                "ratio exists; review the files."
            )
            self._add("group_decides", self.present, text, "high")
            return
        if fit.separated:
            text = (
                "the controls predict the decisions without fail (separation), so the regression "
                "cannot measure the group's part. Leave out any control that records the decision. "
                "If a fixed rule decides, audit its overrides with `recommended`."
            )
            self._add("separation", self.present, text)
            return
        notes = {
            g: f"{design.totals[g]:,.0f} of {design.rows[g]:,.0f} favorable"
            for g in self.present
            if not self.adjustment.answers(g) and (g in design.terms or design.one_sided(g))
        }
        if notes:
            text = (
                f"there is no adjusted figure for {self._named(notes)}: among like applicants, the "
                "group or the reference always got the same decision (separation). That does not "
                "explain a gap."
            )
            self._add("separation", [*notes], text)
        if fit.certain.any():
            self._settled_rows(design.weights * fit.certain)

    def _settled_rows(self, settled: Floats) -> None:
        """A reason for refusal, taken as a control, accounts for any gap, however it arose."""
        design = self.design
        text = (
            f"the controls settle the decision of {say.rows(round(settled.sum()))} without fail "
            "(separation), as when all of a category are declined. Those count as treated alike."
        )
        rows = np.array([settled * (1 - design.y), settled * design.y]) @ design.members.shares
        most = (rows > _MOST_SETTLED * np.array([design.rows - design.totals, design.totals])).any(
            0
        )
        hit = [
            g
            for g in self.present
            if self.adjustment.answers(g) and most[[g, design.reference]].any()
        ]
        if hit:
            text += (
                " They are much of one decision, so no gap counts as explained. Leave out any "
                "control that was recorded with the decision or after it, such as its reason."
            )
        self._add("separation", hit, text, "medium" if hit else "note")

    def _uneven_gaps(self) -> None:
        """Worse treatment in one product and better in another average out to no gap."""
        design, fit = self.design, self.adjustment.fit
        if fit is None or design.table.cells.frame.shared:
            return
        alpha = say.significance_level(self.adjustment.confidence)
        level = [
            g
            for g in self.present
            if self.adjustment.answers(g)
            and design.rows[g] >= _ROWS_PER_TERM * design.control_terms
            and (fit.term(design.terms[g]).p_value or 1) >= alpha / len(self.groups) ** 2
        ]
        parts = [design.members.of(g)[0] for g in level]
        tests = own_slopes(fit, design.x, design.y, design.weights, design.control_terms, parts)
        if notes := {
            g: f"{design.rows[g]:,.0f} rows"
            for g, p in zip(level, tests, strict=True)
            if p < _UNEVEN / len(level)
        }:
            text = (
                f"the controls count differently for {self._named(notes)} than for the others, so "
                "the adjusted gap averages unlike gaps, which may cancel out. Audit each product "
                "or band of the controls on its own."
            )
            self._add("uneven_gap", [*notes], text)

    def _needs_the_group(self) -> bool:
        """Whether the controls alone leave more decisions unexplained than chance would."""
        from scipy.special import chdtrc, log_expit

        design, fit = self.design, self.adjustment.fit
        assert fit
        x = design.x[:, : design.control_terms]
        blind = x @ logistic(x, design.y, design.weights).coefficients
        seeing, signs = design.x @ fit.coefficients, 2 * design.y - 1
        gain = 2 * design.weights @ (log_expit(signs * seeing) - log_expit(signs * blind))
        alpha = say.significance_level(self.adjustment.confidence)
        return bool(chdtrc(design.x.shape[1] - x.shape[1], max(gain, 0)) < alpha)


def _usual_range(values: Floats | Ints, weights: Floats) -> Floats:
    # Weights need a full sort, which takes ten times as long.
    equal = weights.min() == weights.max()
    ends = [_TAIL, 1 - _TAIL]
    return np.quantile(values, ends, method="inverted_cdf", weights=None if equal else weights)
