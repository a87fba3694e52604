"""One table's regression terms: a constant, then the controls, then the groups."""

import numpy as np
import polars as pl

from fairness.audit.analyses.amounts import standardized
from fairness.audit.analyses.controls.columns import MOST_TERMS, Control
from fairness.audit.disparity import Grouping
from fairness.audit.lines import Lines
from fairness.audit.regression import gram, independent, inflation
from fairness.core.arrays import Floats, Ints
from fairness.core.errors import InputError, quote
from fairness.data.categories import categorize

_MOST_CELLS = 200_000_000
_UNIDENTIFIED = 1 - 1e-6


class Design:
    """`x` has a row for each line. A line that takes no part in the fit has the weight 0."""

    def __init__(self, lines: Lines, table: Grouping, controls: list[Control]) -> None:
        assert table.reference is not None
        self.lines, self.table, self.controls = lines, table, controls
        self.reference, self.members = table.reference, lines.members(table)
        self.of_amounts = table.cells.options.of_amounts
        self.y, self.unit = lines.numbers("favorable"), 1.0
        if self.of_amounts:
            self.y, _, self.unit = standardized(lines.numbers("amount"))
        # Of each group: its rows, and the sum of their outcomes.
        self.rows: Floats = lines.rows @ self.members.shares
        self.totals: Floats = (lines.rows * self.y) @ self.members.shares
        self.values = {control: self._values(control) for control in controls}
        self.weights = self._weights()
        self._lay_out()

    def one_sided(self, group: int) -> bool:
        """Whether all of a group got one decision, so that its odds are 0 or infinite."""
        return not self.of_amounts and np.unique(self.y[self.members.of(group)[0]]).size == 1

    def _values(self, control: Control) -> Floats | Ints:
        if control.kind == "number":
            return self.lines.numbers(control.key)
        return categorize(self.lines.frame[control.key]).codes

    def _weights(self) -> Floats:
        if self.table.cells.frame.shared:
            return self.lines.rows
        weights = np.where(self.members.remainder() > 0, 0, self.lines.rows)
        for group in range(len(self.rows)):
            if group != self.reference and self.one_sided(group):
                weights[self.members.of(group)[0]] = 0
        return weights

    def _lay_out(self) -> None:
        widths = {c: 1 if c.kind == "number" else int(v.max()) for c, v in self.values.items()}
        others = [g for g in range(len(self.rows)) if g != self.reference]
        first = 1 + sum(widths.values())
        x = self._room(widths, first + len(others) + bool(self.table.cells.frame.shared))
        x[:, 0], start, spans = 1, 1, {}
        for control, values in self.values.items():
            spans[control] = range(start, start + widths[control])
            if control.kind == "number":
                x[:, start] = (values - values.mean()) / (values.std() or 1) * (np.ptp(values) > 0)
            else:
                coded = np.flatnonzero(values)
                x[coded, start - 1 + values[coded].astype(np.intp)] = 1
            start += widths[control]
        for place, group in enumerate(others, first):
            lines, shares = self.members.of(group)
            x[lines, place] = shares
        if self.table.cells.frame.shared:
            x[:, -1] = self.members.remainder()

        products = gram(x, self.weights)
        groups = range(first, x.shape[1])
        alone = inflation(products, [0, *groups])[1:]

        def revealed(terms: range) -> dict[int, float]:
            shares = 1 - alone / inflation(products, [0, *groups, *terms])[1 : 1 + len(groups)]
            return dict(zip(others, shares.tolist(), strict=False))

        # The share of what sets each group apart from the reference that controls predict.
        self.revealed = revealed(range(1, first))
        self.revealed_by = {control: revealed(span) for control, span in spans.items()}
        kept = independent(products)
        for place, term in enumerate(kept):
            x[:, place] = x[:, term]
        self.x, self.control_terms = x[:, : len(kept)], sum(term < first for term in kept)
        # The term of each group that can be told from the reference and from the controls.
        self.terms = {
            group: kept.index(term)
            for term, group in enumerate(others, first)
            if term in kept and self.rows[self.reference] and self.revealed[group] < _UNIDENTIFIED
        }

    def _room(self, widths: dict[Control, int], terms: int) -> Floats:
        most = min(MOST_TERMS, _MOST_CELLS // len(self.y))
        if terms > most:
            widest = max(widths, key=widths.__getitem__)
            detail = (
                f"The controls and groups make {terms:,} terms, and {len(self.y):,} rows allow "
                f"{most:,}. The control with the most is {quote(widest.column)} "
                f"({widths[widest]:,}). Use fewer controls, categories or rows."
            )
            raise InputError("too_many_terms", detail, "controls")
        return np.zeros((len(self.y), terms), order="F")

    def cells_of(self, lines: Ints) -> list[dict[str, str | float]]:
        """The controls of some lines, as the log has them."""
        frame = self.lines.frame[lines]
        kinds = {"number": pl.Float64, "category": pl.String}
        found = frame.select(pl.col(c.key).cast(kinds[c.kind]) for c in self.controls)
        return [dict(zip((c.column for c in self.controls), r, strict=True)) for r in found.rows()]
