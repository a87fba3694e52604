from typing import Annotated

from fastapi import Header, Query, Response
from pydantic import ConfigDict

from fairness.audit.results import FilePair
from service.audits import catalog
from service.audits.jobs import submit_audit
from service.audits.pairs import list_pairs, with_pairs
from service.audits.reports import MEDIA_TYPES, ReportFormat, render_report
from service.audits.schemas import Audit, AuditRequest, AuditSummary, Layout
from service.jobs.routes import accepted, prefers_job
from service.jobs.schemas import Job
from service.kit.paging import Page
from service.web.dependencies import Actor, CurrentStore, PagingQuery
from service.web.downloads import attachment
from service.web.roles import Role
from service.web.routing import allow, api_router

router = api_router("Audits")

_AUDITORS = allow(Role.AUDITOR)

Prefer = Annotated[
    str, Header(description="`respond-async` audits a dataset or a model's log as a job.")
]


@router.post(
    "/v1/audits",
    status_code=201,
    response_model=Audit,
    responses={202: {"model": Job, "description": "The audit runs as a job."}},
    openapi_extra=_AUDITORS,
)
def create_audit(
    request: AuditRequest,
    store: CurrentStore,
    actor: Actor,
    response: Response,
    prefer: Prefer = "",
) -> Audit | Response:
    """Audit an uploaded log, inline records, or a model's own decisions, and keep the result."""
    if request.records is None and prefers_job(prefer):
        return accepted(submit_audit(store, request, actor))
    audit = catalog.create_audit(store, request, actor)
    response.headers["Location"] = f"/v1/audits/{audit.id}"
    return audit


@router.get("/v1/audits", openapi_extra=_AUDITORS)
def list_audits(store: CurrentStore, paging: PagingQuery) -> Page[AuditSummary]:
    return catalog.list_audits(store, paging)


@router.get("/v1/audits/{audit_id}", openapi_extra=_AUDITORS)
def get_audit(audit_id: str, store: CurrentStore) -> Audit:
    return catalog.get_audit(store, audit_id)


@router.get("/v1/audits/{audit_id}/pairs", openapi_extra=_AUDITORS)
def get_pairs(audit_id: str, store: CurrentStore, paging: PagingQuery) -> Page[FilePair]:
    """Files to review, closest first: a declined applicant, and an approved one rated no better."""
    return list_pairs(store, catalog.get_audit(store, audit_id), paging)


class ReportQuery(Layout):
    model_config = ConfigDict(extra="ignore")

    format: ReportFormat = "html"


@router.get(
    "/v1/audits/{audit_id}/report",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
    openapi_extra=_AUDITORS,
)
def get_report(
    audit_id: str, store: CurrentStore, asked: Annotated[ReportQuery, Query()]
) -> Response:
    """One self-contained page that prints well, or an Excel workbook."""
    audit, kind = with_pairs(store, catalog.get_audit(store, audit_id)), asked.format
    name = f"{asked.layout or 'audit'}-{audit.created_at:%Y-%m-%d}-{audit.id[-8:]}.{kind}"
    return Response(render_report(audit, kind, asked), 200, attachment(name), MEDIA_TYPES[kind])
