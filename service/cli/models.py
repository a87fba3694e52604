"""`evenhand models`."""

from typing import Annotated

import typer

from service.cli.cards import print_card, print_cards
from service.cli.client import DEFAULT_URL, Client, DatasetId, File, Key, Url, model_path
from service.cli.common import AsJson, print_json
from service.cli.flags import Flags, Given, Reading, derived
from service.models.schemas import RecalibrationRequest

app = typer.Typer(help="List, show, recalibrate, promote and delete a running service's models.")

Version = Annotated[int | None, typer.Option()]


@app.callback(invoke_without_command=True)
def default(
    command: typer.Context, url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False
) -> None:
    shared = {"url": url, "key": key, "as_json": as_json}
    if command.invoked_subcommand is None:
        list_models(None, url, key, as_json)
    else:
        # Options work before the subcommand as well as after it.
        command.default_map = {command.invoked_subcommand: shared}


@app.command("list")
def list_models(
    name: Annotated[str | None, typer.Argument(help="List this model's versions.")] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the live version of every model, or every version of one."""
    cards = list(Client(url, key).items(f"{model_path(name)}/versions" if name else "/v1/models"))
    (print_json if as_json else print_cards)(cards)


@app.command()
def show(
    name: str,
    version: Version = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Print the card of the live version, or of another."""
    card = Client(url, key).call("GET", model_path(name, version))
    (print_json if as_json else print_card)(card)


@app.command()
@derived
def recalibrate(
    name: str,
    request: Annotated[Given, Flags(RecalibrationRequest, without=["dataset_id"])],
    reading: Reading,
    file: File = None,
    dataset_id: DatasetId = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Reset a model's cuts on the recent applicants in FILE, and print the new version's card."""
    client, path = Client(url, key), f"{model_path(name)}/recalibrations"
    with client.dataset(file, dataset_id, reading) as dataset:
        job = client.call("POST", path, request | {"dataset_id": dataset})
    card = client.call("GET", client.follow(job)["result_url"])
    (print_json if as_json else print_card)(card)


@app.command()
def promote(
    name: str, version: int, url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False
) -> None:
    """Make a version live. An earlier one rolls back."""
    card = Client(url, key).call("PUT", f"{model_path(name)}/live", {"version": version})
    (print_json if as_json else print_card)(card)


@app.command()
def delete(name: str, version: Version = None, url: Url = DEFAULT_URL, key: Key = None) -> None:
    """Delete a model, or one version that is not live."""
    Client(url, key).call("DELETE", model_path(name, version))
