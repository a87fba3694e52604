"""`evenhand reviews`."""

from typing import Annotated, Literal

import typer

from service.cli.client import DEFAULT_URL, Client, Key, Url, model_path, path_of
from service.cli.common import AsJson, print_json, printable

app = typer.Typer(help="Send decisions to a person, and give the final word.")


@app.command("list")
def list_queue(
    name: Annotated[str | None, typer.Argument(help="Only this model's.")] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the decisions that wait, oldest first: id, model, applicant and the model's answer."""
    waiting = Client(url, key).items("/v1/reviews", **{"model": name} if name else {})
    if as_json:
        print_json(list(waiting))
        return
    for each in waiting:
        cells = each["id"], each["model"], each["applicant_id"] or "", each["decision"]
        typer.echo("\t".join(map(printable, cells)))


@app.command()
def decide(
    decision_id: str,
    word: Annotated[Literal["favorable", "unfavorable"], typer.Argument()],
    reason: Annotated[str, typer.Option(help="It is kept with your key's name.")],
    url: Url = DEFAULT_URL,
    key: Key = None,
) -> None:
    """Give the final word on any decision."""
    body = {"favorable": word == "favorable", "reason": reason}
    Client(url, key).call("POST", path_of("decisions", decision_id, "reviews"), body)


@app.command()
def share(
    name: str,
    share: Annotated[
        str | None, typer.Argument(help="From 0 to 1, or `off`. Leave it out to see the setting.")
    ] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
) -> None:
    """Send this share of applicants, nearest the cut, for review, and all who have a warning."""
    try:
        body = share and {"share": None if share == "off" else float(share)}
    except ValueError:
        raise typer.BadParameter("give a number from 0 to 1, or off", param_hint="SHARE") from None
    method = "GET" if share is None else "PUT"
    print_json(Client(url, key).call(method, f"{model_path(name)}/review", body))
