"""Fair decisions and audits of decisions.

The names in `__all__` are the public library. Every module below is private to Evenhand.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fairness.core.errors import InputError

if TYPE_CHECKING:
    from fairness.audit.ll144 import ll144_summary
    from fairness.audit.results import AuditResult
    from fairness.audit.run import audit_decisions
    from fairness.library.comparison import compare_estimators
    from fairness.library.estimators import (
        BaselineClassifier,
        GapPenaltyClassifier,
        GroupBlindClassifier,
        PrejudiceRemoverClassifier,
        RejectOptionClassifier,
        ThresholdClassifier,
        TwoNaiveBayesClassifier,
    )
    from fairness.library.measures import cvs, nmi
    from fairness.library.search import search_alternatives
    from fairness.workflows.bisg import estimate_groups
    from fairness.workflows.search.results import SearchResult

__all__ = [
    "AuditResult",
    "BaselineClassifier",
    "GapPenaltyClassifier",
    "GroupBlindClassifier",
    "InputError",
    "PrejudiceRemoverClassifier",
    "RejectOptionClassifier",
    "SearchResult",
    "ThresholdClassifier",
    "TwoNaiveBayesClassifier",
    "audit_decisions",
    "compare_estimators",
    "cvs",
    "estimate_groups",
    "ll144_summary",
    "nmi",
    "search_alternatives",
]

# Loaded on first use, so that a process pays only for the libraries that it needs.
_HOMES = {
    "AuditResult": "fairness.audit.results",
    "BaselineClassifier": "fairness.library.estimators",
    "GapPenaltyClassifier": "fairness.library.estimators",
    "GroupBlindClassifier": "fairness.library.estimators",
    "PrejudiceRemoverClassifier": "fairness.library.estimators",
    "RejectOptionClassifier": "fairness.library.estimators",
    "SearchResult": "fairness.workflows.search.results",
    "ThresholdClassifier": "fairness.library.estimators",
    "TwoNaiveBayesClassifier": "fairness.library.estimators",
    "audit_decisions": "fairness.audit.run",
    "compare_estimators": "fairness.library.comparison",
    "cvs": "fairness.library.measures",
    "estimate_groups": "fairness.workflows.bisg",
    "ll144_summary": "fairness.audit.ll144",
    "nmi": "fairness.library.measures",
    "search_alternatives": "fairness.library.search",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairness' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
