"""The tables of an audit: rates and gaps for each sensitive column, and their intersection."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from fairness.audit.cells import Cells
from fairness.audit.rates import Counts, exact, rate_tables
from fairness.audit.results import (
    AmountGroup,
    AmountRows,
    AuditResult,
    AuditTable,
    GroupResult,
    RateTable,
)
from fairness.audit.wording import significance_level
from fairness.core.arrays import Ints
from fairness.core.errors import InputError, quote
from fairness.core.significance import comparisons, exact_p_value, holm, pooled_z
from fairness.core.values import Value, identity
from fairness.data.categories import MISSING
from fairness.data.groups import default_reference, describe, form_groups

# Fields of a result, by name.
Figures = dict[str, Any]


class Grouping:
    """A table in the making. Analyses add to each group's `figures`, and to the table's `more`."""

    def __init__(self, cells: Cells, columns: list[str], named: Mapping[str, Value]) -> None:
        self.cells, options = cells, cells.options
        values = {column: cells.sensitive[column] for column in columns}
        self.groups, self.codes = form_groups(values, max_groups=options.max_groups)
        self.rows = cells.count(self.codes, len(self.groups), self.codes != MISSING)
        self.favorable = cells.count(self.codes, len(self.groups), cells.favorable)
        fewest = exact(options.min_share) * cells.counts.analyzed
        self.compared = np.array([Fraction(size) >= fewest for size in self.rows.tolist()], bool)
        self.reference_named = all(column in named for column in columns)
        reference = self._reference(columns, named)
        lost = cells.counts.refusals_lost(zip(self.favorable, self.rows, strict=True))
        self.reference = None if lost and not options.of_amounts else reference
        self.figures: list[Figures] = [{"below_min_share": not each} for each in self.compared]
        self.more: Figures = {}

    def pairs(self) -> list[tuple[int, int]]:
        """Each group that is measured against the reference, with the reference."""
        if (reference := self.reference) is None:
            return []
        return [(g, reference) for g in np.flatnonzero(self.compared).tolist() if g != reference]

    def compare(self, favorable: Counts, rows: Counts) -> list[RateTable]:
        return rate_tables(
            [self.groups.named(code) for code in range(len(self.groups))],
            favorable,
            rows,
            reference=self.reference,
            reference_named=self.reference_named,
            compared=self.compared,
            confidence=self.cells.options.confidence,
            min_impact_ratio=self.cells.options.min_impact_ratio,
        )

    def result(self) -> AuditTable:
        return AuditTable(
            sensitive=list(self.groups.columns),
            reference_named=self.reference_named,
            unknown=self.cells.rows[self.codes == MISSING].sum().item(),
            **(self._amounts() if self.cells.options.of_amounts else self._rates()) | self.more,
        )

    def _rates(self) -> Figures:
        [whole] = self.compare(self.favorable[np.newaxis], self.rows[np.newaxis])
        pairs = zip(whole.groups, self.figures, strict=True)
        return vars(whole) | {"groups": [GroupResult(**vars(rate), **more) for rate, more in pairs]}

    def _amounts(self) -> Figures:
        groups = [
            AmountGroup(group=self.groups.named(code), rows=self.rows[code].item(), **figures)
            for code, figures in enumerate(self.figures)
        ]
        reference = None if self.reference is None else groups[self.reference].group
        undefined = dict.fromkeys(("cvs", "cvs_interval", "nmi"))
        return {"groups": groups, "reference": reference, **undefined}

    def _find(self, wanted: Mapping[str, Value]) -> int:
        try:
            return self.groups.find(wanted, field="reference")
        except InputError as error:
            for column, value in wanted.items():
                if identity(value) in map(identity, self.cells.options.unknown.get(column, [])):
                    detail = f"{quote(value)} is in `unknown`, so it cannot be the reference."
                    raise InputError(error.code, detail, "reference", error.location) from None
            raise

    def _reference(self, columns: list[str], named: Mapping[str, Value]) -> int | None:
        options = self.cells.options
        if self.reference_named:
            wanted = {column: named[column] for column in columns}
            if self.compared[reference := self._find(wanted)]:
                return reference
            detail = (
                f"The group {quote(describe(wanted))} is smaller than `min_share`, so it cannot be "
                "the reference. Name another, or lower `min_share`."
            )
            raise InputError("reference_too_small", detail, "reference", ("reference", columns[0]))
        if not self.compared.any():
            return None
        return default_reference(
            self.favorable,
            np.where(self.compared, self.rows, 0),
            self.groups.labels,
            any_size=options.min_share > 0,
            alpha=significance_level(options.confidence),
        )


class Study:
    """An audit in the making. Analyses add to its `tables`, its row `counts` and `more`."""

    def __init__(self, cells: Cells, reference: Mapping[str, Value]) -> None:
        self.cells, self.options = cells, cells.options
        columns = list(cells.sensitive)
        layouts = [[column] for column in columns] + ([columns] if len(columns) > 1 else [])
        self.tables = [Grouping(cells, layout, reference) for layout in layouts]
        # No exact test applies to sums of probabilities.
        self.tests = not cells.frame.shared
        self.counts: Figures = {}
        self.more: Figures = {"groups_estimated": not self.tests, "cutoff": None}

    def test_gaps(self) -> None:
        for table in self.tables if self.tests and not self.options.of_amounts else []:
            x, n = table.favorable.tolist(), table.rows.tolist()
            for g, r in table.pairs():
                counts = x[g], n[g], x[r], n[r]
                table.figures[g] |= {"z": pooled_z(*counts), "p_value": exact_p_value(*counts)}
        self.adjust_gaps()

    def adjust_gaps(self) -> None:
        groups = [group for table in self.tables for group in table.figures]
        for group, p in zip(groups, self.adjust([g.get("p_value") for g in groups]), strict=True):
            group["p_value_adjusted"] = p

    def adjust(self, p_values: list[float | None], *, per_pair: int = 1) -> list[float | None]:
        """Adjust one kind of test over all the audit's tables."""
        family = sum(
            comparisons(int(table.compared.sum()), reference_named=table.reference_named)
            for table in self.tables
        )
        return holm(p_values, per_pair * family)

    def split(self, table: Grouping, field: str, codes: Ints, size: int, advice: str) -> Counts:
        """Favorable decisions and rows by a code for each row of the tally: (2, size, groups)."""
        groups, limit = sum(len(each.groups) for each in self.tables), self.options.max_audit_cells
        if groups * size > limit:
            detail = (
                f"{groups:,} groups in {size:,} {self.cells.frame.splits[field]} need more than "
                f"the {limit:,} counts that `max_audit_cells` allows. "
                f"Use fewer sensitive columns, or {advice}."
            )
            raise InputError("too_many_cells", detail, field)
        cells, codes, width = self.cells, codes[self.cells.origin], len(table.groups)
        known = (codes != MISSING) & (table.codes != MISSING)
        both = codes.astype(np.int64) * width + table.codes
        counts = [cells.count(both, size * width, w) for w in (known & cells.favorable, known)]
        return np.reshape(counts, (2, size, width))

    def result(self) -> AuditResult:
        rows = replace(self.cells.counts, **self.counts)
        if self.options.of_amounts:
            rows = AmountRows(**{k: v for k, v in vars(rows).items() if k != "favorable"})
        return AuditResult(
            rows=rows,
            confidence=self.options.confidence,
            min_impact_ratio=self.options.min_impact_ratio,
            min_share=self.options.min_share,
            tables=[table.result() for table in self.tables],
            findings=[],
            **self.more,
        )
