"""The first step of most work: upload a file, or pick one that is already here."""

from fastapi import Response

from fairness.core.errors import InputError
from service.console import kept
from service.console.controls import request_from
from service.console.routing import redirect
from service.console.visits import UploadVisit
from service.datasets.catalog import create_dataset, list_datasets
from service.tables import ReadOptions


def choose_file(visit: UploadVisit, title: str, lead: str) -> Response:
    """The next step's address is this page's own, followed by the file's id."""
    form = visit.form
    # The next step's choices, if the user has been there or starts from earlier settings.
    own = (*ReadOptions.model_fields, "reading", "cursor", "done")
    carried = [(name, value) for name, value in form.fields if name not in own]
    if visit.submitted:
        with form.catching():
            if visit.file is None or not visit.file.filename:
                raise InputError("invalid_request", "Choose a file to upload.", "file")
            options = request_from(form, ReadOptions)
            upload, name = visit.file.file, visit.file.filename
            dataset = create_dataset(visit.store, upload, name, options, visit.actor)
            address = f"{visit.request.url.path}/{dataset.id}"
            moved = kept.carry(visit.request, address, carried)
            return moved or redirect(address, done="too_many_choices")
    datasets = list_datasets(visit.store, visit.paging)
    return visit.show(
        "files/choose.html", title=title, lead=lead, datasets=datasets, carried=carried
    )
