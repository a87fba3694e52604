"""Auditing a file or a model's own log, and reading the result."""

from fastapi import Response

from fairness.audit.analyses import AuditSettings
from fairness.audit.ll144 import ll144_summary
from fairness.core.errors import InputError
from service.audits.catalog import create_audit, get_audit, list_audits
from service.audits.jobs import is_large, submit_audit
from service.audits.pairs import with_pairs
from service.audits.reports import ReportFormat
from service.audits.reports.page import render_body
from service.audits.routes import ReportQuery, get_report
from service.audits.schemas import AuditRequest, Layout
from service.console import audit_form
from service.console.columns import Columns
from service.console.controls import besides, controls, request_from
from service.console.earlier import earlier_request
from service.console.formats import in_form_words
from service.console.routing import AUDITORS, form_page, page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.datasets.catalog import open_dataset
from service.decisions.catalog import require_log


@page("/audits", AUDITORS)
def audits(visit: Visit) -> Response:
    return visit.show("audits/list.html", audits=list_audits(visit.store, visit.paging))


@form_page("/audits/new", AUDITORS)
def choose_log(visit: UploadVisit) -> Response:
    lead = "Any system's decisions will do: a row for each, with the applicant's group."
    return choose_file(visit, "Audit a decision log", lead)


@form_page("/audits/new/{dataset_id}", AUDITORS)
def audit_file(visit: Visit, dataset_id: str) -> Response:
    dataset, _ = open_dataset(visit.store, dataset_id)
    columns = Columns(dataset, visit.form)
    if visit.submitted:
        with visit.form.catching():
            request = audit_form.file_audit(visit.form, columns, dataset.id)
            return _run(visit, request)
    audit_form.fill_file_audit(visit.form, columns, earlier_request(visit, "audit"))
    has, others = controls(AuditSettings), audit_form.other_analyses()
    return visit.show(
        "audits/file_form.html", dataset=dataset, columns=columns, has=has, others=others
    )


@form_page("/models/{name}/audit", AUDITORS)
def audit_log(visit: Visit, name: str) -> Response:
    with visit.store.database.reading() as session:
        require_log(session, name)
    if visit.submitted:
        with visit.form.catching():
            request = audit_form.log_audit(visit.form, name)
            return _run(visit, request)
    audit_form.fill_log_audit(visit.form, earlier_request(visit, "audit"))
    return visit.show("audits/log_form.html", name=name, limits=audit_form.log_controls())


def _run(visit: Visit, request: AuditRequest) -> Response:
    if is_large(visit.store, request):
        return redirect(f"/jobs/{submit_audit(visit.store, request, visit.actor).id}")
    return redirect(f"/audits/{create_audit(visit.store, request, visit.actor).id}")


@page("/audits/{audit_id}", AUDITORS)
def audit(visit: Visit, audit_id: str) -> Response:
    found = with_pairs(visit.store, get_audit(visit.store, audit_id))
    body, asks = render_body(found, in_form_words), besides(Layout, ["layout"])
    try:
        ll144_summary(found)
    except InputError:
        asks = []
    return visit.show("audits/audit.html", audit=found, body=body, asks=asks)


@page("/audits/{audit_id}/report.{kind}", AUDITORS)
def report(visit: Visit, audit_id: str, kind: ReportFormat) -> Response:
    return get_report(audit_id, visit.store, request_from(visit.form, ReportQuery, format=kind))
