"""Plain words for the API's names."""

from typing import Any, NamedTuple

from fairness.audit.analyses import AuditSettings
from fairness.core.attribute_use import MEANINGS
from fairness.core.settings import Settings
from fairness.learners import LEARNERS
from fairness.methods import METHODS
from fairness.scorers.imported import ENGINES
from fairness.workflows.search.settings import SearchSettings

ATTRIBUTE_USES = MEANINGS
FORMATS = {name: engine.label for name, engine in ENGINES.items()}


class Choice(NamedTuple):
    value: str
    label: str
    note: str = ""


def _choices(*choices: tuple[str, str] | tuple[str, str, str]) -> dict[str, Choice]:
    return {choice[0]: Choice(*choice) for choice in choices}


_CLASSES: list[type[Settings]] = [
    SearchSettings,
    *METHODS.values(),
    *LEARNERS.values(),
    AuditSettings,
]
_DECLARED = [pair for settings in _CLASSES for pair in settings.model_fields.items()]

# An option's own class gives its words. These are for the other fields of requests.
LABELS = {name: option.title for name, option in _DECLARED if option.title} | {
    "applicant_id": "Applicant id",
    "categorical": "As a category",
    "missing": "Values that mean no value",
    "categories": "Categories",
    "check_column": "Column of your own outputs",
    "cvs_interval": "Gap, 95% interval",
    "date_order": "Order of dates",
    "decimal": "Decimal mark",
    "decision_id": "Decision id",
    "accept_new_groups": "Accept new groups",
    "decision_id_column": "Column of decision ids",
    "partial": "Attach the rows that match",
    "delimiter": "Delimiter",
    "encoding": "Encoding",
    "exclude": "Left out",
    "false_approval_cost": "Cost of a wrong approval",
    "false_denial_cost": "Cost of a wrong denial",
    "features": "Columns to learn from",
    "header_row": "Header row",
    "key": "Key",
    "learner": "Learner",
    "learner_options": "Learner settings",
    "max_audit_cells": "Most cells in an audit, a setting of the server",
    "max_groups": "Most groups, a setting of the server",
    "method": "Method",
    "methods": "Methods",
    "model": "Model",
    "name": "Model name",
    "per": "Column of programmes",
    "replace": "Replace logged groups",
    "scope": "What to erase",
    "seats": "Seats",
    "sheet": "Sheet",
    "since": "First day",
    "source": "Made by",
    "target": "Outcome column",
    "tolerances": "Gaps allowed",
    "until": "Last day",
    "version": "Version",
    "window": "Window",
}

_VALUE_LABELS: dict[str, Any] = {
    name: extra["labels"]
    for name, option in _DECLARED
    if isinstance(extra := option.json_schema_extra, dict) and "labels" in extra
}
# The words for an option's values: each has a `label`.
OPTIONS: dict[str, Any] = {name: _choices(*own.items()) for name, own in _VALUE_LABELS.items()} | {
    "method": METHODS,
    "learner": LEARNERS,
    "decimal": _choices((".", "Point", "1,234.5"), (",", "Comma", "1.234,5")),
    "date_order": _choices(
        ("dmy", "Day first", "31/03/2026"), ("mdy", "Month first", "03/31/2026")
    ),
    "directions": _choices(("higher", "Higher is better"), ("lower", "Lower is better")),
    "window": _choices(("day", "Day"), ("hour", "Hour"), ("week", "Week")),
    "source": _choices(("predict", "API call"), ("batch", "Batch"), ("selection", "Seats")),
}

TERMS = {
    "CVS": "The gap in favorable rates: the reference group's less another's. "
    "0.050 is five percentage points.",
    "NMI": "How much a decision reveals about the group, from 0 (nothing) to 1.",
    "Impact ratio": "One group's favorable rate over another's. Under 0.80 is the usual flag.",
    "Accuracy": "The share of decisions that match the recorded outcome.",
    "Points lost": "Percentage points of accuracy, against the same learner with no constraint.",
    "Favorable rate": "The share of all applicants who are decided favorably.",
    "Precision": "Of the favorable decisions, the share with a good outcome.",
    "Recall": "Of those with a good outcome, the share decided favorably.",
    "Opportunity gap": "As CVS, but among applicants with a good outcome.",
    "Score drift": "How far scores have moved from those in training, from 0 (not at all) to 1.",
}

# A figure's title, and the filter that writes it.
FIGURES = {
    "cvs": ("Largest gap (CVS)", "decimal"),
    "impact_ratio": ("Lowest impact ratio", "ratio"),
    "opportunity_gap": ("Opportunity gap", "decimal"),
    "selection_rate": ("Favorable rate", "percent"),
    "accuracy": ("Accuracy", "percent"),
    "auc": ("AUC", "decimal"),
}

# What a page says on arrival after a change. The address holds only the key.
DONE = {
    "promoted": "That version is now live.",
    "approved": "Your approval is recorded.",
    "saved": "It is saved, and holds for decisions from now on.",
    "reviewed": "Your review is recorded.",
    "deleted": "It has been deleted.",
    "too_late": "The job had already ended, so it was not cancelled.",
    "file_gone": "The earlier file has been deleted. Choose another; the settings are kept.",
    "too_many_choices": "The earlier choices were too many to bring along. Make them again.",
}


def label_of(name: str) -> str:
    """Of a field, even one inside another, or else of a value that only one option has."""
    name = name.rpartition(".")[2] or name
    values = (own[name].label for own in OPTIONS.values() if name in own)
    return LABELS.get(name) or next(values, name.replace("_", " ").capitalize())


def value_label(name: str, value: str) -> str:
    if known := OPTIONS.get(name, {}).get(value):
        return str(known.label)
    return {"true": "Yes", "false": "No"}.get(value, value.replace("_", " ").capitalize())
