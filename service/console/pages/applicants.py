"""All that is held about an applicant, and erasing it. Ids are posted, and never in an address."""

from fastapi import Response

from service.applicants.erasing import erase
from service.applicants.receipts import get_erasure, list_erasures
from service.applicants.schemas import ApplicantData, ApplicantSearch, ErasureRequest
from service.applicants.search import search_applicant
from service.console.forms import given
from service.console.routing import AUDITORS, action, form_page, page, redirect
from service.console.visits import Visit
from service.decisions.catalog import list_logs
from service.kit.validation import validated
from service.web.downloads import attachment
from service.web.routing import ADMIN_ONLY


@form_page("/applicants", AUDITORS, personal=True)
def applicant(visit: Visit) -> Response:
    held = None
    with visit.form.catching():
        if visit.submitted:
            visit.form.required("applicant_id", "the applicant's id")
        elif visit.form.trimmed("applicant_id"):
            held = _search(visit)
    return visit.show("applicants/applicant.html", logs=list_logs(visit.store), held=held)


@action("/applicants/export", AUDITORS)
def export(visit: Visit) -> Response:
    content = _search(visit).model_dump_json(indent=2)
    return Response(content, 200, attachment("applicant.json"), "application/json")


def _search(visit: Visit) -> ApplicantData:
    values = {field: visit.form.trimmed(field) for field in ApplicantSearch.model_fields}
    return search_applicant(visit.store, validated(ApplicantSearch, given(values)))


@form_page("/erasures", ADMIN_ONLY, personal=True)
def erasure(visit: Visit) -> Response:
    form = visit.form
    if visit.submitted:
        with form.catching():
            if not (form.flag("model") and form.holds("scope", "sensitive")):
                form.required("applicant_id", "the applicant whose data is to be erased")
            form.required("scope", "what to erase")
            values = {field: form.trimmed(field) for field in ("applicant_id", "model", "scope")}
            flags = {"datasets": form.flag("datasets"), "preview": not visit.confirmed}
            done = erase(visit.store, validated(ErasureRequest, given(values) | flags), visit.actor)
            if done.id:
                return redirect(f"/erasures/{done.id}")
            return visit.tell("applicants/preview.html", erasure=done.model_dump(mode="json"))
    return visit.show("applicants/erasure_form.html", logs=list_logs(visit.store))


@page("/receipts", AUDITORS)
def receipts(visit: Visit) -> Response:
    return visit.show("applicants/receipts.html", found=list_erasures(visit.store, visit.paging))


@page("/erasures/{erasure_id}", AUDITORS)
def receipt(visit: Visit, erasure_id: str) -> Response:
    return visit.show("applicants/receipt.html", erasure=get_erasure(visit.store, erasure_id))
