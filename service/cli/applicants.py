"""`evenhand applicants`."""

from typing import Annotated, Any, Literal
from urllib.parse import quote as percent_encode

import typer

from service.cli.client import DEFAULT_URL, Client, Key, Url
from service.cli.common import AsJson, print_json, printable

app = typer.Typer(help="Export or erase what a running service holds about an applicant.")

Model = Annotated[str | None, typer.Option(help="Only this model's.", show_default="every model")]


@app.command()
def search(applicant_id: str, model: Model = None, url: Url = DEFAULT_URL, key: Key = None) -> None:
    """Print all that is held under an id, as JSON."""
    request = {"applicant_id": applicant_id, "model": model}
    print_json(Client(url, key).call("POST", "/v1/applicants/search", request))


@app.command()
def erase(
    applicant_id: Annotated[
        str | None, typer.Argument(help="Leave it out to erase all of a model's groups.")
    ] = None,
    model: Model = None,
    scope: Annotated[
        Literal["all", "sensitive"], typer.Option(help="`sensitive` erases only the group.")
    ] = "all",
    datasets: Annotated[
        bool, typer.Option("--datasets", help="Take their rows out of uploaded datasets too.")
    ] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Only say what would go.")] = False,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Erase an applicant for good, and print the receipt."""
    request = {"applicant_id": applicant_id, "model": model, "scope": scope}
    options = {"datasets": datasets, "preview": preview}
    done = Client(url, key).call("POST", "/v1/erasures", request | options)
    (print_json if as_json else _print_receipt)(done)


@app.command()
def receipt(
    erasure_id: str, url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False
) -> None:
    """Print an erasure's receipt again."""
    found = Client(url, key).call("GET", f"/v1/erasures/{percent_encode(erasure_id, safe='')}")
    (print_json if as_json else _print_receipt)(found)


def _print_receipt(erasure: Any) -> None:
    title = f"Erasure {erasure['id']}: {erasure['status']}." if erasure["id"] else "A preview."
    verb = "Erased" if erasure["finished_at"] else "To erase"
    lines = [title, f"{verb} ({erasure['scope']}):" if erasure["erased"] else "Nothing to erase."]
    for each in erasure["erased"]:
        where = f"{each['model'] or 'no one model'}, {each['place']}, {each['name']}"
        lines.append(f"  {where}: {each['rows']:,}")
    lines += ["What remains:", *(f"  {each['message']}" for each in erasure["remaining"])]
    typer.echo("\n".join(map(printable, lines)))
