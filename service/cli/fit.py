"""`evenhand fit`."""

from typing import Annotated

from service.cli.cards import print_card
from service.cli.client import DEFAULT_URL, Client, DatasetId, File, Key, Url
from service.cli.common import AsJson, print_json
from service.cli.flags import Flags, Given, Reading, derived, with_columns
from service.models.schemas import FitOptions, FitRequest


@derived
def fit(
    data: Annotated[Given, Flags(FitRequest, without=("dataset_id", *FitOptions.model_fields))],
    options: Annotated[Given, Flags(FitOptions, "The method")],
    reading: Reading,
    file: File = None,
    dataset_id: DatasetId = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Upload FILE to a running service, fit a model and print its card.

    Each option is the API's field of the same name.
    """
    client = Client(url, key)
    with client.dataset(file, dataset_id, reading) as dataset:
        request = with_columns(data | options, client.columns(dataset))
        job = client.call("POST", "/v1/models", request | {"dataset_id": dataset})
    card = client.call("GET", client.follow(job)["result_url"])
    (print_json if as_json else print_card)(card)
