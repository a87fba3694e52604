"""A group against the reference within strata: Mantel-Haenszel figures and Breslow-Day."""

from fairness.audit.analysis import Analysis
from fairness.audit.settings import Columns, option
from fairness.core.settings import Settings


class StrataSettings(Settings):
    strata: Columns | None = option(
        "Compare like with like, within",
        "Such as the department. A pooled gap can hide or reverse the gaps within.",
        column=True,
    )


class LikeForLike(Analysis):
    label = "Like-for-like comparison"
    settings = StrataSettings
