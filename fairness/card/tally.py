"""Decisions counted by group, and the figures that follow from the counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairness.card.results import Figures
from fairness.core.arrays import Bools, Floats, Ints
from fairness.core.metrics import cvs_from_counts, nmi_from_counts
from fairness.data.sample import Sample


@dataclass(frozen=True)
class Tally:
    """Counts per group. The last four count only rows that have a label."""

    rows: Ints
    approved: Ints
    labelled: Ints
    favorable: Ints
    hits: Ints  # approved, with a favorable label
    false_approvals: Ints

    @classmethod
    def of(cls, sample: Sample, approved: Bools) -> Self:
        labelled = sample.labelled
        unfavorable = ~sample.labels if labelled is None else ~sample.labels & labelled
        return cls(
            sample.count(),
            sample.count(approved),
            sample.count(labelled),
            sample.count(sample.labels),
            sample.count(approved & sample.labels),
            sample.count(approved & unfavorable),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + vars(other)[name] for name, own in vars(self).items()})

    @property
    def rates(self) -> Floats:
        return shares(self.approved, self.rows)

    @property
    def errors(self) -> tuple[int, int]:
        """The false approvals and the false denials."""
        return int(self.false_approvals.sum()), int((self.favorable - self.hits).sum())

    @property
    def coverage(self) -> tuple[float | None, float | None]:
        """The shares of the approved and of the declined who have an outcome."""
        known, approved = (self.hits + self.false_approvals).sum(), self.approved.sum()
        declined = self.rows.sum() - approved
        return share(known, approved), share(self.labelled.sum() - known, declined)

    @property
    def follows_outcomes(self) -> bool:
        """Whether mostly the approved have an outcome, as under the rule that a lender has used."""
        approved, declined = self.coverage
        return approved is not None and declined is not None and declined < approved / 2

    @property
    def deserving(self) -> Ints:
        """The rows behind recall. It would be 1 for any rule, if no declined row has an outcome."""
        return np.zeros_like(self.favorable) if self.coverage[1] == 0 else self.favorable

    def figures(self, reference: int) -> Figures:
        labelled, hits = self.labelled.sum(), self.hits.sum()
        rates = self.rates[self.rows > 0]
        deserving = self.deserving
        return Figures(
            accuracy=share(labelled - sum(self.errors), labelled),
            precision=share(hits, hits + self.false_approvals.sum()),
            recall=share(hits, deserving.sum()),
            selection_rate=share(self.approved.sum(), self.rows.sum()),
            cvs=cvs_from_counts(self.approved, self.rows, reference),
            nmi=nmi_from_counts(self.approved, self.rows),
            impact_ratio=share(rates.min(), rates.max()) if len(rates) > 1 else None,
            opportunity_gap=cvs_from_counts(self.hits, deserving, reference),
            rows=int(self.rows.sum()),
            rows_with_outcome=int(labelled),
        )


def share(part: float | np.number, whole: float | np.number) -> float | None:
    return float(part) / float(whole) if whole else None


def shares(parts: Ints | Floats, wholes: Ints) -> Floats:
    """Each part over its whole, and NaN where that is 0."""
    return np.asarray(parts / np.where(wholes > 0, wholes, np.nan))
