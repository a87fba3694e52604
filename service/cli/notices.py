"""`evenhand notices`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fairness.core.errors import InputError
from service.cli.client import DEFAULT_URL, Client, Key, Url, model_path, path_of
from service.cli.common import AsJson, complain, print_json, printable

app = typer.Typer(help="Word and print what declined applicants are told.")


@app.command()
def show(
    decision_id: str,
    html: Annotated[bool, typer.Option("--html", help="Print a page, for the applicant.")] = False,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Print a decision's principal reasons, worst first."""
    client, path = Client(url, key), path_of("decisions", decision_id, "notice")
    if html and as_json:
        raise typer.BadParameter("give it or --json, not both", param_hint="--html")
    if html:
        client.download(path, typer.get_binary_stream("stdout"), format="html")
        return
    notice = client.call("GET", path)
    if as_json:
        print_json(notice)
        return
    for reason in notice["reasons"]:
        typer.echo(f"{printable(reason['code'])}\t{printable(reason['text'])}")
    if notice["favorable"]:
        complain("The decision is favorable, so it has no reasons.")
    if not notice["real"]:
        complain("It was a trial, or has been voided.")


@app.command()
def wording(
    name: str,
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="JSON: a code and a text by feature."),
    ] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
) -> None:
    """Print a model's wording of reasons, after replacing it with FILE if that is given."""
    try:
        body = json.loads(file.read_bytes()) if file else None
    except ValueError as error:
        raise InputError("invalid_json", f"{file} is not JSON: {error}.") from None
    print_json(Client(url, key).call("PUT" if file else "GET", f"{model_path(name)}/reasons", body))
