"""Groups that were estimated, not observed: a row counts in each by its probability."""

from fairness.audit.analysis import Analysis
from fairness.audit.settings import Columns, option
from fairness.core.settings import Settings


class EstimateSettings(Settings):
    group_probabilities: Columns | None = option(
        "Columns of estimated membership",
        "In place of sensitive columns. Each holds the probability of belonging to one group.",
        column=True,
    )


class EstimatedGroups(Analysis):
    label = "Estimated groups"
    settings = EstimateSettings
