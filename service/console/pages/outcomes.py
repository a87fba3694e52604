"""Attaching a file of true outcomes, and of groups learned later, to a model's log."""

from fastapi import Response

from service.console.columns import Columns
from service.console.controls import request_from
from service.console.earlier import fill_again
from service.console.forms import control_at, given
from service.console.routing import PREDICTORS, form_page, page, redirect
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.datasets.catalog import open_dataset
from service.models.catalog import get_card
from service.outcomes.attaching import submit_outcome_file
from service.outcomes.catalog import download_unmatched, get_outcome_file, unmatched_rows
from service.outcomes.schemas import FAULTS, OutcomeFileRequest
from service.web.routing import ANY_ROLE

_ROWS_SHOWN = 20


@form_page("/models/{name}/outcomes", PREDICTORS)
def choose_outcomes(visit: UploadVisit, name: str) -> Response:
    lead = (
        "A row for each applicant, with an id and what was learned later: the true outcome, the "
        "group, or both."
    )
    return choose_file(visit, f"Attach outcomes to {get_card(visit.store, name).name}", lead)


@form_page("/models/{name}/outcomes/{dataset_id}", PREDICTORS)
def attach_file(visit: Visit, name: str, dataset_id: str) -> Response:
    card, form = get_card(visit.store, name), visit.form
    dataset, _ = open_dataset(visit.store, dataset_id)
    sensitive = list(card.groups[0].group)
    if visit.submitted:
        with form.catching():
            group = given({each: form.text(control_at("group", each)) for each in sensitive})
            request = request_from(form, OutcomeFileRequest, dataset_id=dataset.id, group=group)
            job = submit_outcome_file(visit.store, name, request, visit.actor)
            return redirect(f"/jobs/{job.id}")
    fill_again(visit, "outcomes", OutcomeFileRequest)
    columns = Columns(dataset, form)
    return visit.show(
        "outcomes/form.html", card=card, dataset=dataset, columns=columns, sensitive=sensitive
    )


@page("/outcome-files/{file_id}", ANY_ROLE)
def outcome_file(visit: Visit, file_id: str) -> Response:
    return visit.show(
        "outcomes/attached.html",
        report=get_outcome_file(visit.store, file_id),
        first=unmatched_rows(visit.store, file_id).head(_ROWS_SHOWN).to_dicts(),
        problems=FAULTS,
    )


@page("/outcome-files/{file_id}/unmatched.csv", ANY_ROLE)
def unmatched_file(visit: Visit, file_id: str) -> Response:
    return download_unmatched(visit.store, file_id)
