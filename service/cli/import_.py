"""`evenhand import`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from service.cli.cards import print_card
from service.cli.client import DEFAULT_URL, Client, DatasetId, File, Key, Url
from service.cli.common import AsJson, print_json
from service.cli.flags import Flags, Given, Reading, derived, with_columns
from service.imports.schemas import ImportRequest

_SPEC = Flags(
    ImportRequest,
    without=("dataset_id",),
    opposites={"higher_is_favorable": "--lower-is-favorable"},
)


@derived
def import_(
    model: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    spec: Annotated[Given, _SPEC],
    reading: Reading,
    file: File = None,
    dataset_id: DatasetId = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Import MODEL to a running service, measure it on the applicants in FILE and print its card.

    MODEL is XGBoost's JSON or UBJSON, LightGBM's text, ONNX or a scorecard table.
    """
    client = Client(url, key)
    with client.dataset(file, dataset_id, reading) as dataset, model.open("rb") as content:
        request = with_columns(spec, client.columns(dataset)) | {"dataset_id": dataset}
        files, data = {"file": (model.name, content)}, {"spec": json.dumps(request)}
        job = client.call("POST", "/v1/imports", files=files, data=data)
    card = client.call("GET", client.follow(job)["result_url"])
    (print_json if as_json else print_card)(card)
