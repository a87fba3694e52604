"""Filling a fixed number of seats."""

import polars as pl
from fastapi import Response

from service.console.columns import Columns
from service.console.controls import request_from
from service.console.forms import Form, control_at
from service.console.routing import PREDICTORS, form_page, page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.datasets.catalog import open_dataset
from service.models.catalog import get_card
from service.selections.catalog import list_selections, open_selection
from service.selections.downloads import download_selection
from service.selections.filling import create_selection
from service.selections.schemas import SelectionRequest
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
            return redirect(
                f"/seats/{create_selection(visit.store, name, request, visit.actor).id}"
            )
    return visit.show("seats/form.html", card=card, dataset=dataset, columns=columns)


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
        offers=first.filter("selected").to_dicts(),
        waitlist=first.filter(~pl.col("selected")).to_dicts(),
        places=_PLACES_SHOWN,
    )


@page("/seats/{selection_id}/offers.csv", ANY_ROLE)
def selection_file(visit: Visit, selection_id: str) -> Response:
    return download_selection(visit.store, selection_id)
