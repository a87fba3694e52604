"""Groups that were estimated, not observed: a row counts in each by its probability."""

from collections.abc import Iterator

import polars as pl

from fairness.audit.analysis import Analysis
from fairness.audit.options import FindColumn, read_columns
from fairness.audit.results import AuditResult, Finding
from fairness.audit.settings import Columns
from fairness.audit.tally import Frame
from fairness.core.errors import listing
from fairness.core.settings import Settings, option

# Probabilities written to two decimals may add up to a little over 1.
_ROUNDING = 0.03
_METHOD = (
    "Groups were estimated, not observed. Each row counts in each group by its probability, and "
    "intervals treat those sums as counts. No exact test applies."
)


class EstimateSettings(Settings):
    group_probabilities: Columns | None = option(
        "Columns of estimated membership",
        "In place of sensitive columns. Each holds the probability of belonging to one group.",
        column=True,
    )


class EstimatedGroups(Analysis):
    label = "Estimated groups"
    settings = EstimateSettings
    method = "Estimated groups", _METHOD

    def __init__(self, given: EstimateSettings, find: FindColumn) -> None:
        self.columns = read_columns(given, find, "group_probabilities")
        self.uses = [("group_probabilities", column, "number") for column in self.columns]

    def read(self, frame: Frame) -> None:
        """Each row's share in each group, and last its share in none of them.

        A lone column also implies the group of everybody else. A row with an empty cell is in none.
        """
        field, code = "group_probabilities", "invalid_probability"
        shares = {column: frame.numbers(column, field) for column in self.columns}
        for column, share in shares.items():
            frame.refuse(~share.is_between(0, 1), column, field, code, "a probability, from 0 to 1")
        if len(shares) == 1:
            shares[f"not {column}"] = 1 - share
        total = pl.sum_horizontal(shares.values(), ignore_nulls=False)
        wanted = "at most 1, since a person is in one group"
        frame.refuse_sum(total > 1 + _ROUNDING, total.round(6), field, code, wanted)
        parts = [(share / total.clip(lower_bound=1)).fill_null(0) for share in shares.values()]
        parts.append(pl.when(total > 1 - 1e-9).then(0.0).otherwise(1 - total.fill_null(0)))
        frame.columns |= {f"share_{i}": part for i, part in enumerate(parts)}
        frame.shared = list(shares)

    def caveats(self, audit: AuditResult) -> Iterator[Finding]:
        message = (
            f"Groups were estimated from {listing(self.columns)}, not observed. Counts are "
            "sums of probabilities, no significance test applies, and the intervals leave out the "
            "error of the estimate. The true gaps may be larger or smaller."
        )
        yield Finding("estimated_groups", "medium", message, [])

    @classmethod
    def ran(cls, audit: AuditResult) -> bool:
        return audit.groups_estimated
