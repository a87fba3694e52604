"""`evenhand people`. Like `keys`, it works on the data directory."""

from typing import Annotated

import typer
from rich.table import Table

from service.cli.common import AsJson, DataDir, print_json, printable, terminal
from service.cli.keys import open_installation, wait_for_servers

app = typer.Typer(help="List and revoke the people who have signed on.", no_args_is_help=True)

Who = Annotated[str, typer.Argument(help="The person's name, owner or id.")]


@app.command("list")
def list_all(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show each person's name, and the owner to give their keys."""
    from service.access.people import list_people

    people = list_people(open_installation(data_dir))
    if as_json:
        print_json(people)
        return
    table = Table("Name", "Owner", "Subject", "First seen", "Revoked", box=None)
    for column in table.columns:
        column.overflow = "fold"  # an owner that is cut short cannot be copied
    for person in people:
        seen = f"{person.created_at:%Y-%m-%d %H:%M}"
        revoked = f"{person.revoked_at:%Y-%m-%d %H:%M}" if person.revoked_at else ""
        table.add_row(person.name, person.owner, printable(person.subject), seen, revoked)
    terminal.print(table)


@app.command()
def revoke(who: Who, data_dir: DataDir = None) -> None:
    """End a person's sessions, and refuse their sign-ons and tokens. Their keys stay."""
    from service.access.people import set_revoked

    names = set_revoked(open_installation(data_dir), who, revoked=True)
    wait_for_servers()
    typer.echo(f"Revoked {', '.join(names)}. Any keys of theirs still work: see `keys list`.")


@app.command()
def readmit(who: Who, data_dir: DataDir = None) -> None:
    """Let a person who was revoked sign on again."""
    from service.access.people import set_revoked

    names = set_revoked(open_installation(data_dir), who, revoked=False)
    wait_for_servers()
    typer.echo(f"Readmitted {', '.join(names)}.")
