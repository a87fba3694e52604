"""Attaching a file of true outcomes, and of groups learned later, to a model's log."""

import re
from urllib.parse import urlencode

from fastapi import Response

from fairness.core.errors import InputError, listing
from fairness.data.groups import Group, describe
from service.console.columns import Columns
from service.console.outcomes_form import outcomes_by_row
from service.console.routing import PREDICTORS, form_page
from service.console.uploads import choose_file
from service.console.visits import UploadVisit, Visit
from service.datasets.catalog import open_dataset
from service.decisions.outcomes import attach_outcomes
from service.decisions.schemas import Outcome, OutcomesAttached, OutcomesRequest
from service.models.catalog import get_card
from service.models.schemas import ModelCard


@form_page("/models/{name}/outcomes", PREDICTORS)
def choose_outcomes(visit: UploadVisit, name: str) -> Response:
    lead = (
        "A row for each applicant, with an id and what was learned later: the true outcome, the "
        f"group, or both. Up to {visit.store.settings.max_records:,} rows at a time."
    )
    return choose_file(visit, f"Attach outcomes to {get_card(visit.store, name).name}", lead)


@form_page("/models/{name}/outcomes/{dataset_id}", PREDICTORS)
def attach_file(visit: Visit, name: str, dataset_id: str) -> Response:
    card, form = get_card(visit.store, name), visit.form
    dataset, table = open_dataset(visit.store, dataset_id)
    sensitive = list(card.groups[0].group)
    if visit.submitted:
        with form.catching():
            by_row = outcomes_by_row(form, table, sensitive, visit.store.settings.max_records)
            attached = _attach(visit, name, by_row)
            if not attached.decisions:
                return _ask(visit, card, attached.new_groups)
            return visit.tell(
                "outcomes/attached.html",
                name=card.name,
                attached=attached.model_dump(include={"decisions", "replaced"}),
                rows=len(by_row),
                blank=dataset.rows - len(by_row),
            )
    columns = Columns(dataset, form)
    return visit.show(
        "outcomes/form.html", card=card, dataset=dataset, columns=columns, sensitive=sensitive
    )


def _ask(visit: Visit, card: ModelCard, new_groups: list[Group]) -> Response:
    known = listing(describe(each.group) for each in card.groups)
    return visit.ask(
        "Attach groups that training never saw?",
        f"The file has {listing(map(describe, new_groups))}, and the model knows {known}. If "
        "these are other spellings, cancel and correct the file, or each will count as a group.",
        verb="Attach",
        back=f"{visit.request.url.path}?{urlencode(visit.form.fields)}",
    )


def _attach(visit: Visit, name: str, by_row: dict[int, Outcome]) -> OutcomesAttached:
    """A refusal counts a request's items, and a person needs the file's row."""
    rows = list(by_row)
    request = OutcomesRequest(outcomes=list(by_row.values()), replace=visit.form.flag("replace"))
    try:
        return attach_outcomes(
            visit.store, name, request, visit.actor, if_known=not visit.confirmed
        )
    except InputError as error:
        detail = re.sub(r"^Outcome (\d+)", lambda n: f"Row {rows[int(n[1]) - 1]:,}", error.detail)
        raise type(error)(error.code, f"{detail} Nothing was attached.") from None
