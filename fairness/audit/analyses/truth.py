"""Error rates: each group's decisions against true outcomes."""

from fairness.audit.analysis import Analysis
from fairness.audit.settings import Labels, option
from fairness.core.settings import Settings


class TruthSettings(Settings):
    truth: str | None = option(
        "True outcome column",
        "What really happened, such as a repayment.",
        column=True,
    )
    truth_favorable: Labels | None = option("Favorable outcomes", "Such as repaid.")
    truth_unfavorable: Labels | None = option(
        "Unfavorable outcomes", "Needed with 3 values or more."
    )
    truth_ignore: Labels | None = option("Outcomes left out", "True outcomes to leave out.")


class ErrorRates(Analysis):
    label = "Error rates"
    settings = TruthSettings
