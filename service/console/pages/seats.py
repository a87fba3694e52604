"""Filling a fixed number of seats."""

from urllib.parse import urlencode

import polars as pl
from fastapi import Response

from service.console.columns import Columns
from service.console.controls import request_from
from service.console.forms import Form, control_at
from service.console.routing import PREDICTORS, form_page, page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.console.voiding import void_page
from service.datasets.catalog import open_dataset
from service.decisions.voiding import void_selection
from service.kit.validation import validated
from service.models.catalog import get_card
from service.selections.catalog import list_selections, open_selection
from service.selections.declines import record_declines
from service.selections.downloads import download_selection
from service.selections.filling import Draft, create_selection, draft_selection
from service.selections.schemas import DeclinesRequest, SelectionRequest
from service.web.routing import ANY_ROLE

_PLACES_SHOWN = 10


@page("/models/{name}/seats", ANY_ROLE)
def selections(visit: Visit, name: str) -> Response:
    card, found = get_card(visit.store, name), list_selections(visit.store, name, visit.paging)
    return visit.show("seats/list.html", card=card, selections=found)


@form_page("/models/{name}/seats/new", PREDICTORS)
def choose_candidates(visit: UploadVisit, name: str) -> Response:
    lead = "A row for each applicant, with an id and the columns that the model was fitted on."
    return choose_file(visit, f"Fill seats with {get_card(visit.store, name).name}", lead)


@form_page("/models/{name}/seats/new/{dataset_id}", PREDICTORS)
def fill_seats(visit: Visit, name: str, dataset_id: str) -> Response:
    card, form = get_card(visit.store, name), visit.form
    dataset, _ = open_dataset(visit.store, dataset_id)
    columns = Columns(dataset, form)
    if visit.submitted:
        with form.catching():
            form.required("id_column", "the column that identifies applicants")
            seats = _seats(form, columns)
            request = request_from(form, SelectionRequest, dataset_id=dataset.id, seats=seats)
            if not (visit.confirmed or request.trial):
                return _preview(visit, request, draft_selection(visit.store, name, request))
            return redirect(
                f"/seats/{create_selection(visit.store, name, request, visit.actor).id}"
            )
    return visit.show("seats/form.html", card=card, dataset=dataset, columns=columns)


def _preview(visit: Visit, request: SelectionRequest, draft: Draft) -> Response:
    filled = draft.filled
    return visit.tell(
        "seats/preview.html",
        seats=sum(each.seats for each in filled.programmes) if request.per else request.seats,
        offers=len(filled.selected),
        waiting=len(filled.waitlist),
        warnings=[each.message for each in filled.warnings],
        back=f"{visit.request.url.path}?{urlencode(visit.form.fields)}",
    )


def _seats(form: Form, columns: Columns) -> object:
    def count(control: str) -> int | None:
        form.required(control, "the number of seats")
        return form.whole(control)

    return {
        each.value: count(control_at("seats", each.value))
        for column in columns.chosen("per")
        for each in column.values
    } or count("seats")


@page("/seats/{selection_id}", ANY_ROLE)
def selection(visit: Visit, selection_id: str) -> Response:
    summary, ranking = open_selection(visit.store, selection_id)
    first = ranking.filter(pl.col("place") <= _PLACES_SHOWN)
    return visit.show(
        "seats/selection.html",
        selection=summary,
        offers=first.filter(status="offered").to_dicts(),
        waitlist=first.filter(status="waitlisted").to_dicts(),
        counts=dict(ranking["status"].value_counts().iter_rows()),
        places=_PLACES_SHOWN,
    )


@page("/seats/{selection_id}/offers.csv", ANY_ROLE)
def selection_file(visit: Visit, selection_id: str) -> Response:
    return download_selection(visit.store, selection_id)


@form_page("/seats/{selection_id}/declines", PREDICTORS, personal=True)
def declines(visit: Visit, selection_id: str) -> Response:
    summary, form = open_selection(visit.store, selection_id)[0], visit.form
    if visit.submitted:
        with form.catching():
            ids = [line for line in (form.text("ids") or "").splitlines() if line.strip()]
            request = validated(
                DeclinesRequest,
                {"ids": ids, "programme": form.text("programme"), "ties": form.text("ties")},
            )
            done = record_declines(visit.store, selection_id, request, visit.actor)
            return visit.tell(
                "seats/declined.html",
                selection_id=done.id,
                offered=done.offered,
                warnings=[each.message for each in done.warnings if each.code == "seats_free"],
            )
    return visit.show("seats/declines.html", selection=summary)


@form_page("/seats/{selection_id}/void", PREDICTORS)
def void_seats(visit: Visit, selection_id: str) -> Response:
    summary = open_selection(visit.store, selection_id)[0]
    return void_page(visit, void_selection, summary.id, f"the seats for {summary.dataset.name}")
