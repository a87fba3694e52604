"""Searching for a less discriminatory alternative, and adopting one."""

from fastapi import Response

from service.audits.reports import ReportFormat
from service.console.earlier import earlier_request
from service.console.fit_form import named
from service.console.formats import in_form_words
from service.console.routing import form_page, page, redirect
from service.console.search_form import SearchForm
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.console.vocabulary import Choice
from service.searches.adopting import submit_adoption
from service.searches.catalog import get_search, list_searches
from service.searches.reports import grids
from service.searches.reports.page import render_body
from service.searches.routes import get_search_report
from service.searches.schemas import AdoptionRequest
from service.searches.searching import submit_search
from service.web.routing import ADMIN_ONLY, ANY_ROLE


@page("/searches", ANY_ROLE)
def searches(visit: Visit) -> Response:
    return visit.show("searches/list.html", searches=list_searches(visit.store, visit.paging))


@form_page("/searches/new", ADMIN_ONLY)
def choose_applicants(visit: UploadVisit) -> Response:
    lead = "Look for a model as accurate as yours, with a smaller gap, on your past applicants."
    return choose_file(visit, "Search for an alternative", lead)


@form_page("/searches/new/{dataset_id}", ADMIN_ONLY)
def start_search(visit: Visit, dataset_id: str) -> Response:
    fields = SearchForm(visit.store, dataset_id, visit.form)
    if visit.submitted:
        with visit.form.catching():
            return redirect(f"/jobs/{submit_search(visit.store, fields.request(), visit.actor).id}")
    fields.fill(earlier_request(visit, "search"))
    return visit.show("searches/form.html", fit=fields, dataset=fields.dataset)


@page("/searches/{search_id}", ANY_ROLE)
def search(visit: Visit, search_id: str) -> Response:
    found = get_search(visit.store, search_id)
    body = render_body(found, in_form_words)
    return visit.show("searches/search.html", search=found, body=body)


@page("/searches/{search_id}/report.{kind}", ANY_ROLE)
def search_report(visit: Visit, search_id: str, kind: ReportFormat) -> Response:
    return get_search_report(search_id, visit.store, kind)


@form_page("/searches/{search_id}/adopt", ADMIN_ONLY)
def adopt(visit: Visit, search_id: str) -> Response:
    found, form = get_search(visit.store, search_id), visit.form
    if visit.submitted:
        with form.catching():
            form.required("candidate", "the candidate to adopt")
            values = {"candidate": form.whole("candidate"), "promote": form.flag("promote")}
            request = named(AdoptionRequest, form, values)
            job = submit_adoption(visit.store, search_id, request, visit.caller, ask_first=True)
            return redirect(f"/jobs/{job.id}")
    choices = {
        each.number: Choice(
            str(each.number),
            f"{each.number}. {each.change}",
            f"{grids.status(found, each)}. AUC {each.auc:.4f}, ratio {each.impact_ratio:.3f}",
        )
        for each in found.candidates
    }
    frontier = [choices.pop(each.number) for each in grids.frontier(found)]
    others = list(choices.values())
    return visit.show("searches/adopt.html", search=found, frontier=frontier, others=others)
