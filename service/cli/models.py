"""`evenhand models`."""

from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from typing import Annotated

import typer

from fairness.core.errors import InputError, quote
from service.cli.cards import print_card, print_cards
from service.cli.client import DEFAULT_URL, Client, DatasetId, File, Key, Url, model_path
from service.cli.common import AsJson, print_json, reporting_faults
from service.cli.flags import Flags, Given, Reading, derived
from service.cli.promotion import print_backtest, print_changes, print_history
from service.models.schemas import RecalibrationRequest
from service.validation.schemas import BacktestRequest

app = typer.Typer(
    help="Show, recalibrate, test, approve, promote and delete a running service's models."
)

Version = Annotated[int | None, typer.Option()]
Why = Annotated[str | None, typer.Option(help="Why. It is kept in the version's history.")]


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
def changes(
    name: str,
    version: int,
    against: Annotated[int | None, typer.Option(help="Default: the live version.")] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Print what differs from the live version, and whether that breaks callers."""
    params = {} if against is None else {"against": against}
    found = Client(url, key).call("GET", f"{model_path(name, version)}/changes", params=params)
    (print_json if as_json else print_changes)(found)


@app.command()
@derived
def backtest(
    name: str,
    version: int,
    request: Annotated[Given, Flags(BacktestRequest, without=["dataset_id"])],
    reading: Reading,
    file: File = None,
    dataset_id: DatasetId = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Have a version and the live one decide the applicants in FILE, or else those in the log."""
    client, on_log = Client(url, key), not (file or dataset_id or reading)
    with nullcontext() if on_log else client.dataset(file, dataset_id, reading) as dataset:
        path = f"{model_path(name, version)}/backtests"
        job = client.call("POST", path, request | {"dataset_id": dataset})
    found = client.call("GET", client.follow(job)["result_url"])
    (print_json if as_json else print_backtest)(found)


@app.command()
def report(
    name: str,
    version: int,
    output: Annotated[Path, typer.Argument(dir_okay=False, help="A .html file.")],
    url: Url = DEFAULT_URL,
    key: Key = None,
) -> None:
    """Write the model document, for a validator."""
    if output.suffix.lower() != ".html":
        raise InputError("invalid_option", f"{quote(output)} must end in .html.")
    page = BytesIO()  # so that a refusal leaves an earlier file whole
    Client(url, key).download(f"{model_path(name, version)}/report", page)
    with reporting_faults(f"write {output}"):
        output.write_bytes(page.getvalue())


@app.command()
def approve(
    name: str,
    version: int,
    note: Why = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Approve a version that someone else made."""
    event = Client(url, key).call("POST", f"{model_path(name, version)}/approvals", {"note": note})
    print_json(event) if as_json else print_history([event], version)


@app.command()
def promote(
    name: str,
    version: int,
    reason: Why = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Make a version live. An earlier one rolls back."""
    request = {"version": version} | ({} if reason is None else {"reason": reason})
    card = Client(url, key).call("PUT", f"{model_path(name)}/live", request)
    (print_json if as_json else print_card)(card)


@app.command()
def history(
    name: str, version: int, url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False
) -> None:
    """Print who made, approved and promoted a version, when and why."""
    events = Client(url, key).call("GET", f"{model_path(name, version)}/history")["items"]
    print_json(events) if as_json else print_history(events, version)


@app.command()
def delete(name: str, version: Version = None, url: Url = DEFAULT_URL, key: Key = None) -> None:
    """Delete a model, or one version that is not live."""
    Client(url, key).call("DELETE", model_path(name, version))
