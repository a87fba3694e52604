"""What an audit can add to its rates and gaps, in the order of a report."""

from fairness.audit.analyses import (
    amounts,
    controls,
    estimated,
    overrides,
    scores,
    strata,
    trend,
    truth,
)
from fairness.audit.analysis import Analysis
from fairness.audit.results import AuditResult
from fairness.audit.settings import CoreSettings

ANALYSES: dict[str, type[Analysis]] = {
    "amounts": amounts.Amounts,
    "truth": truth.ErrorRates,
    "scores": scores.Scores,
    "strata": strata.LikeForLike,
    "controls": controls.Controls,
    "overrides": overrides.OverrideRates,
    "trend": trend.Trend,
    "estimated": estimated.EstimatedGroups,
}
_SETTINGS = [analysis.settings for analysis in reversed(ANALYSES.values())]


class AuditSettings(*_SETTINGS, CoreSettings):  # type: ignore[misc]
    """Every option of an audit."""


def analyses_of(audit: AuditResult) -> list[type[Analysis]]:
    return [analysis for analysis in ANALYSES.values() if analysis.ran(audit)]
