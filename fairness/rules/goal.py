"""What the cuts should achieve."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field, StrictFloat, with_config

from fairness.core.arrays import Bools, Floats

_Cost = Annotated[StrictFloat, Field(gt=0, le=1e15)]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Costs:
    false_approval_cost: Annotated[_Cost, Field(title="Cost of a wrong approval")]
    false_denial_cost: Annotated[_Cost, Field(title="Cost of a wrong denial")]


@dataclass(frozen=True)
class Goal:
    """Besides a user's objectives there is "total_score": it needs a fixed rate, not labels."""

    objective: str | Costs = "accuracy"
    selection_rate: float | str | None = None
    constraint: str = "demographic_parity"
    tolerance: float = 0.0
    min_impact_ratio: float | None = None
    ties: str = "together"

    @property
    def equal_opportunity(self) -> bool:
        return self.constraint == "equal_opportunity"

    @property
    def exact(self) -> bool:
        """Whether the groups' rates must be equal."""
        return self.tolerance == 0 and self.min_impact_ratio in (None, 1)

    def counted(self, labels: Bools) -> Bools:
        """The rows whose approval rates must be equal."""
        return labels if self.equal_opportunity else np.ones_like(labels)

    def lowest_allowed(self, highest: Floats) -> Floats:
        """The lowest rate that a group may have beside one with the `highest`."""
        if self.min_impact_ratio is None:
            return highest - self.tolerance
        return highest * self.min_impact_ratio

    def fixed_rate(self, labels: Bools) -> float | None:
        """Here and in `costs`, `labels` are those of the rows that have one."""
        if isinstance(self.selection_rate, str):
            return float(labels.mean())
        return self.selection_rate

    def costs(self, labels: Bools) -> Costs:
        """The costs of the two errors. Only their ratio matters."""
        if isinstance(self.objective, Costs):
            return self.objective
        favorable = np.count_nonzero(labels)
        if self.objective == "balanced_accuracy" and 0 < favorable < len(labels):
            return Costs(float(favorable), float(len(labels) - favorable))
        return Costs(1.0, 1.0)
