"""`evenhand keys`. It works on the data directory, whether or not the service is running."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from service.cli.common import (
    AsJson,
    DataDir,
    complain,
    load_settings,
    open_data,
    print_json,
    terminal,
)
from service.kit.errors import UnavailableError
from service.web.roles import Role

if TYPE_CHECKING:
    from service.storage.store import Store

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    role: Annotated[Role, typer.Option()],
    name: Annotated[str, typer.Option(help="Who or what will use it, for the activity record.")],
    owner: Annotated[
        str | None,
        typer.Option(
            help="The person who answers for it. Keys of one owner cannot approve each other's "
            "work. Capitals do not matter.",
            show_default="the name",
        ),
    ] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once. From then on every call needs a key."""
    from service.access.keys import create_key

    key, secret = create_key(open_installation(data_dir, may_be_new=True), name, role, owner)
    wait_for_servers()
    if as_json:
        print_json(key.model_dump() | {"key": secret})
    else:
        typer.echo(secret)


@app.command("list")
def list_all(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show every key's name, owner and role, but never the key."""
    from service.access.keys import list_keys

    keys = list_keys(open_installation(data_dir))
    if as_json:
        print_json(keys)
        return
    table = Table("Name", "Owner", "Role", "Created", "Revoked", box=None)
    for key in keys:
        revoked = f"{key.revoked_at:%Y-%m-%d %H:%M}" if key.revoked_at else ""
        table.add_row(key.name, key.owner, key.role, f"{key.created_at:%Y-%m-%d %H:%M}", revoked)
    terminal.print(table)


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The key's name or id.")], data_dir: DataDir = None
) -> None:
    """Stop a key from working."""
    from service.access.keys import revoke_key

    key = revoke_key(open_installation(data_dir), name)
    wait_for_servers()
    typer.echo(f"Revoked {key.name}.")


def open_installation(data_dir: Path | None, *, may_be_new: bool = False) -> "Store":
    """Run in the wrong folder, a command must not seem to have acted on the service."""
    settings = load_settings(data_dir=data_dir)
    if settings.database_url is None and not settings.data_dir.exists():
        place, advice = settings.data_dir.resolve(), "Give the service's own with --data-dir."
        if not may_be_new:
            raise UnavailableError("no_data", f"There is no data directory at {place}. {advice}")
        complain(f"Making a new data directory at {place}. Not what you meant? {advice}")
    return open_data(settings)


def wait_for_servers() -> None:
    """When the command returns, the change holds in every running process."""
    from service.storage.recent import MAX_AGE_SECONDS

    time.sleep(MAX_AGE_SECONDS)
