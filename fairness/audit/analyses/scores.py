"""Scores in place of decisions: a cutoff decides, and each group gets its mean."""

from typing import Literal

from pydantic import StrictBool, StrictFloat

from fairness.audit.analysis import Analysis
from fairness.audit.settings import option
from fairness.core.settings import Settings


class ScoreSettings(Settings):
    score: str | None = option("Score column", "Scores, in place of decisions.", column=True)
    cutoff: StrictFloat | Literal["median"] | None = option(
        "Cutoff", "A number, or the word median. A favorable score is strictly beyond it."
    )
    higher_is_favorable: StrictBool | None = option(
        "Favorable side",
        "Whether a favorable score is above the cutoff, as it is by default.",
        labels={"true": "Above the cutoff", "false": "Below the cutoff"},
    )


class Scores(Analysis):
    label = "Scores"
    settings = ScoreSettings
