"""`evenhand void`."""

from typing import Annotated, Literal

import typer

from service.cli.client import DEFAULT_URL, Client, Key, Url, path_of


def void(
    kind: Annotated[Literal["batch", "selection"], typer.Argument()],
    identifier: Annotated[str, typer.Argument(metavar="ID")],
    reason: Annotated[str, typer.Option(help="Why these were no real decisions.")],
    url: Url = DEFAULT_URL,
    key: Key = None,
) -> None:
    """Take a batch or a selection out of the monitor and later audits, for good."""
    path = path_of("batches" if kind == "batch" else "selections", identifier, "void")
    Client(url, key).call("POST", path, {"reason": reason})
