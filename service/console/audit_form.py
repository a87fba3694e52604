"""The audit forms: from their fields to a request, and back."""

from typing import Any

from fairness.audit.analyses import ANALYSES, AuditSettings
from fairness.audit.options import ESTIMATED_GROUP
from service.audits.schemas import AuditRequest
from service.console.columns import MEANINGS, Columns
from service.console.controls import Control, besides, controls, fill, read
from service.console.earlier import fill_period, note_unheld
from service.console.forms import Form, given
from service.console.missing import fill_missing, read_missing
from service.console.pools import fill_pools, read_pools
from service.kit.schemas import as_list
from service.kit.validation import validated

_MARKED = ("missing", "pool", *MEANINGS, *(f"truth_{meaning}" for meaning in MEANINGS))
_BY_COLUMN = ("bins", "unknown", "reference")
# The analyses whose controls the page lays out itself.
_LAID_OUT = ("truth", "scores", "strata", "trend", "estimated", "amounts", "controls")
_OF_FILES = ("scores", "overrides")


def other_analyses() -> dict[str, list[Control]]:
    others = (analysis for name, analysis in ANALYSES.items() if name not in _LAID_OUT)
    return {each.label: list(controls(each.settings).values()) for each in others}


def file_audit(form: Form, columns: Columns, dataset_id: str) -> AuditRequest:
    if form.flag("amounts"):
        form.required("amount", "the column that holds the amounts")
        form.required("higher_is_favorable", "the favorable side")
        unused = ["decision", "score", "cutoff"]
    elif form.flag("scored"):
        form.required("score", "the column that holds the scores")
        form.required("higher_is_favorable", "the favorable side")
        unused = ["decision", "amount"]
    else:
        form.required("decision", "the column that holds the decisions")
        unused = [*ANALYSES["scores"].settings.model_fields, "amount"]
    values = {} if "decision" in unused else columns.outcomes("decision")
    if form.flag("estimated"):
        form.required("group_probabilities", "the columns that hold each group's probability")
    else:
        form.required("sensitive", "at least one column that holds the groups")
    unused.append("sensitive" if form.flag("estimated") else "group_probabilities")

    groups = [ESTIMATED_GROUP] if form.flag("estimated") else columns.names("sensitive")
    values |= columns.outcomes("truth", "truth_")
    values |= read(besides(AuditSettings, (*_MARKED, *unused)), form, groups)
    values["missing"] = read_missing(form, columns.all)
    values["pool"] = read_pools(form, groups)
    values["bins"] = controls(AuditSettings)["bins"].read(form, groups + columns.names("strata"))
    return validated(AuditRequest, given(values) | {"dataset_id": dataset_id})


def fill_file_audit(form: Form, columns: Columns, request: dict[str, Any]) -> None:
    if not isinstance(unknown := request.get("unknown", {}), dict):
        request = request | {"unknown": dict.fromkeys(as_list(request.get("sensitive")), unknown)}
    for field, flag in (("score", "scored"), ("amount", "amounts")):
        if field in request:
            request = {"higher_is_favorable": True} | request
            form.extend([(flag, "1")])
    request = fill_pools(form, request)
    if request.get("group_probabilities"):
        form.extend([("estimated", "1")])
    columns.fill(besides(AuditSettings, _MARKED), request)
    fill_missing(form, request)
    columns.fill_outcomes(request, "decision")
    columns.fill_outcomes(request, "truth", "truth_")


def log_controls() -> list[Control]:
    """A model's log gives its own columns, which leaves the options that name none."""
    of_files = (key for name in _OF_FILES for key in ANALYSES[name].settings.model_fields)
    own = (*_MARKED, *_BY_COLUMN, *of_files, "period")
    return [control for control in besides(AuditSettings, own) if not control.names_columns]


def log_audit(form: Form, model: str) -> AuditRequest:
    period = form.text("period")
    values = {"model": model, "period": period, "time": period and "created_at"}
    return validated(AuditRequest, given(values | form.period() | read(log_controls(), form)))


def fill_log_audit(form: Form, request: dict[str, Any]) -> None:
    if "time" in request:
        request = {"period": "month"} | request
    held = [*log_controls(), *map(controls(AuditRequest).__getitem__, ("period", "version"))]
    form.extend(fill(held, request))
    known = {control.key for control in held} | fill_period(form, request)
    of_the_log = ("model", "decision", "favorable", "sensitive", "truth", "truth_favorable", "time")
    note_unheld(form, [name for name in request if name not in (*known, *of_the_log)])
