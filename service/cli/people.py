"""`evenhand people`. Like `keys`, it works on the data directory."""

from typing import Annotated

import typer
from rich.table import Table

from service.cli.common import AsJson, DataDir, print_json, printable, terminal
from service.cli.keys import open_installation

app = typer.Typer(
    help="List the people who have signed on, and sign them out.", no_args_is_help=True
)


@app.command("list")
def list_all(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show each person's name, and the owner to give their keys."""
    from service.access.people import list_people

    people = list_people(open_installation(data_dir))
    if as_json:
        print_json(people)
        return
    table = Table("Name", "Owner", "Subject", "First seen", box=None)
    for column in table.columns:
        column.overflow = "fold"  # an owner that is cut short cannot be copied
    for person in people:
        seen = f"{person.created_at:%Y-%m-%d %H:%M}"
        table.add_row(person.name, person.owner, printable(person.subject), seen)
    terminal.print(table)


@app.command("sign-out")
def sign_out(
    who: Annotated[str, typer.Argument(help="The person's name, owner or id.")],
    data_dir: DataDir = None,
) -> None:
    """End a person's sessions. To keep them out, also take their groups away at the provider."""
    from service.access.sessions import sign_out_person

    for name, ended in sign_out_person(open_installation(data_dir), who).items():
        typer.echo(f"Signed out {name}. Sessions ended: {ended}.")
