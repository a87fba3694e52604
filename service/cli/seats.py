"""`evenhand seats`."""

from typing import Annotated, Any

import typer

from service.cli.client import DEFAULT_URL, Client, DatasetId, File, Key, Url, model_path, path_of
from service.cli.common import AsJson, complain, print_json, printable
from service.cli.flags import Flags, Given, Reading, derived
from service.selections.schemas import DeclinesRequest, SelectionRequest

app = typer.Typer(help="Fill seats with a running service, and follow the offers.")


@app.command()
@derived
def fill(
    name: str,
    seats: Annotated[
        list[str], typer.Option(help="A number or, with --per, PROGRAMME=NUMBER for each.")
    ],
    request: Annotated[Given, Flags(SelectionRequest, without=["dataset_id", "seats"])],
    reading: Reading,
    file: File = None,
    dataset_id: DatasetId = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Offer seats to the applicants in FILE, and print the selection's id."""
    client, request = Client(url, key), request | {"seats": _seats(seats)}
    with client.dataset(file, dataset_id, reading) as dataset:
        body = request | {"dataset_id": dataset}
        selection = client.call("POST", f"{model_path(name)}/selections", body)
    _report(selection, [selection["id"]], as_json=as_json)


@app.command()
def show(selection_id: str, url: Url = DEFAULT_URL, key: Key = None) -> None:
    """Print the offers, the declines and the waitlist as CSV."""
    path = path_of("selections", selection_id, "decisions")
    Client(url, key).download(path, typer.get_binary_stream("stdout"))


@app.command()
@derived
def decline(
    selection_id: str,
    request: Annotated[Given, Flags(DeclinesRequest, without=["ids"])],
    ids: Annotated[list[str] | None, typer.Argument(help="Who gives up an offer.")] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Record declines, and print who is offered the free seats."""
    path = path_of("selections", selection_id, "declines")
    selection = Client(url, key).call("POST", path, request | {"ids": ids or []})
    _report(selection, selection["offered"], as_json=as_json)


def _seats(typed: list[str]) -> int | dict[str, int]:
    pairs = [each.rpartition("=") for each in typed]
    named = {name: count for name, _, count in pairs}
    try:
        if len(named) < len(pairs) or ("" in named and len(named) > 1):
            raise ValueError
        return int(named[""]) if "" in named else {name: int(n) for name, n in named.items()}
    except ValueError:
        detail = "give one whole number, or PROGRAMME=NUMBER once for each programme"
        raise typer.BadParameter(detail, param_hint="--seats") from None


def _report(selection: Any, lines: list[str], *, as_json: bool) -> None:
    if as_json:
        print_json(selection)
        return
    for line in lines:
        typer.echo(printable(line))
    offers = f"Offers: {selection['filled']:,}. Waitlist: {len(selection['waitlist']):,}."
    complain(f"{offers} This is a trial." if selection["trial"] else offers)
    for warning in selection["warnings"]:
        complain(f"Warning ({warning['code']}): {warning['message']}")
