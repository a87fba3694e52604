"""From the audit form's fields to a request."""

from typing import Any

from fairness.audit.options import ESTIMATED_GROUP
from service.audits.schemas import AuditRequest
from service.console.columns import Columns
from service.console.forms import Form, control_at, given
from service.kit.validation import validated


def file_audit(form: Form, columns: Columns, dataset_id: str) -> AuditRequest:
    bins = {
        column.name: form.numbers(control_at("bins", column.name))
        for column in columns.chosen("sensitive", "strata")
    }
    values = {
        "dataset_id": dataset_id,
        **_decisions(form, columns),
        **_groups(form, columns),
        **columns.outcomes("truth", "truth_"),
        **{name: form.text(name) for name in ("count", "id_column", "time", "period")},
        "strata": form.texts("strata"),
        "bins": given(bins),
    }
    return validated(AuditRequest, given(values | _limits(form)))


def log_audit(form: Form, model: str) -> AuditRequest:
    period = form.text("period")
    values = {"model": model, "period": period, "time": period and "created_at"}
    return validated(AuditRequest, given(values | form.period() | _limits(form)))


def _decisions(form: Form, columns: Columns) -> dict[str, Any]:
    if not form.flag("scored"):
        form.required("decision", "the column that holds the decisions")
        return columns.outcomes("decision")
    return {
        "score": form.required("score", "the column that holds the scores"),
        "cutoff": form.number("cutoff", or_word="median"),
        "higher_is_favorable": form.required("higher_is_favorable", "the favorable side")
        == "above",
    }


def _groups(form: Form, columns: Columns) -> dict[str, Any]:
    if form.flag("estimated"):
        form.required("group_probabilities", "the columns that hold each group's probability")
        return {
            "group_probabilities": form.texts("group_probabilities"),
            "reference": given({ESTIMATED_GROUP: form.text("reference")}),
        }
    unknown = {
        column.name: form.texts(control_at("unknown", column.name))
        for column in columns.chosen("sensitive")
    }
    return columns.groups() | {"unknown": given(unknown)}


def _limits(form: Form) -> dict[str, Any]:
    return {name: form.number(name) for name in ("min_share", "min_impact_ratio", "confidence")}
