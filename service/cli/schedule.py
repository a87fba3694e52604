"""`evenhand schedule`."""

from typing import Annotated

import typer

from service.audits.schemas import AuditOptions
from service.cli.client import DEFAULT_URL, Client, Key, Url, model_path
from service.cli.common import AsJson, print_json, printable
from service.cli.flags import Flags, Given, derived, with_columns
from service.schedules.periods import Period

app = typer.Typer(help="Audit a model's decisions after each period.")

_OPTIONS = Flags(
    AuditOptions, "Each audit", opposites={"higher_is_favorable": "--lower-is-favorable"}
)


@app.command("set")
@derived
def set_schedule(
    name: str,
    each: Annotated[Period, typer.Argument(help="In UTC; a week begins on Monday.")],
    audit: Annotated[Given, _OPTIONS],
    since: Annotated[
        str | None, typer.Option(help="Begin with the period of this day.", metavar="DATE")
    ] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
) -> None:
    """Set or replace a model's schedule."""
    body = {"period": each, "since": since, "audit": with_columns(audit, ())}
    schedule = Client(url, key).call("PUT", f"{model_path(name)}/schedule", body)
    typer.echo(f"The next period ends at {schedule['next_until']}.")


@app.command()
def show(name: str, url: Url = DEFAULT_URL, key: Key = None, as_json: AsJson = False) -> None:
    """List the periods, newest first: start, end, status, audit or error, and high findings."""
    schedule = Client(url, key).call("GET", f"{model_path(name)}/schedule")
    if as_json:
        print_json(schedule)
        return
    typer.echo(f"{schedule['next_since']}\t{schedule['next_until']}\tnext\t\t")
    for each in schedule["periods"]:
        result = each["error"]["detail"] if each["error"] else each["audit_id"] or ""
        high = f"{each['high_findings']} high" if each["high_findings"] else ""
        cells = each["since"], each["until"], each["status"], result, high
        typer.echo("\t".join(map(printable, cells)))


@app.command()
def delete(name: str, url: Url = DEFAULT_URL, key: Key = None) -> None:
    """End a model's schedule. Its audits stay."""
    Client(url, key).call("DELETE", f"{model_path(name)}/schedule")
