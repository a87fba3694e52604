"""The options of a search."""

from collections.abc import Sequence
from typing import Literal

from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr

from fairness.audit.options import read_pools
from fairness.audit.settings import CoreSettings, Labels
from fairness.core.settings import ColumnName, Settings, Whole, option
from fairness.core.values import find_column
from fairness.data.directions import GivenDirections
from fairness.data.pools import Pools
from fairness.methods.base import Method, Share
from fairness.methods.options import Options, resolve_options


class TrainedOn(Settings):
    column: ColumnName = option("Column that marks the incumbent's rows", default=..., column=True)
    value: StrictStr | StrictBool | StrictInt | StrictFloat = option("Its value there", default=...)


class SearchSettings(Settings):
    selection_rate: Share | None = option(
        "Share to approve", "Every candidate approves it. By default, the incumbent model's own."
    )
    max_auc_loss: StrictFloat = option(
        "AUC that may be lost",
        "How far an alternative's AUC may lie below the incumbent's.",
        0.01,
        ge=0,
        le=0.5,
    )
    attribute_use: Literal["selection", "training"] = option(
        "Use of the attribute",
        "Selection varies features, learners and their settings. Training adds the gap penalty.",
        "selection",
        labels={
            "selection": "Only to choose among models",
            "training": "Also in training, to penalize the gap",
        },
    )
    required: list[ColumnName] | None = option(
        "Required features", "Columns that no candidate may drop.", column=True
    )
    directions: GivenDirections = Method.model_fields["directions"]  # type: ignore[assignment]
    trained_on: TrainedOn | None = option(
        "The incumbent's training rows",
        "A column, and its value in the rows that trained the incumbent. Candidates train there.",
    )
    group_probabilities: list[ColumnName] | None = option(
        "Columns of estimated membership",
        "In place of sensitive columns. Each holds the probability of belonging to one group.",
        column=True,
    )
    pool: dict[str, dict[str, Labels]] | None = CoreSettings.model_fields["pool"]  # type: ignore[assignment]
    max_fits: Whole = option("Most candidates", "Each takes one fit.", 60, ge=1, le=500)
    seed: Whole = option(
        "Random seed", "The same seed gives the same search.", 0, ge=0, le=2**31 - 1
    )

    def pools(self, sensitive: Sequence[str]) -> dict[str, Pools]:
        def find(name: str, field: str) -> str:
            return find_column(name, sensitive, field=field)

        return read_pools(find, self.pool or {}, [] if self.group_probabilities else [*sensitive])

    def plain_fit(self) -> Options:
        """The options that the rows are checked and encoded by."""
        return resolve_options(
            {"method": "baseline", "directions": self.directions, "seed": self.seed}
        )
