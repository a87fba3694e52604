"""`evenhand serve` and `evenhand worker`."""

from typing import Annotated

import typer

from fairness.core.errors import InputError
from service.cli.common import DataDir, load_settings, open_data
from service.kit.logs import configure_logging


def serve(
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Start with generated data.")] = False,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave jobs to others.")] = False,
) -> None:
    """Run the API, the console and one worker."""
    from service.access.keys import ensure_first_key
    from service.access.sign_on import sign_on_of
    from service.runtime import server

    settings = load_settings(
        host=host, port=port, data_dir=data_dir, demo=demo or None, no_worker=no_worker or None
    )
    if settings.demo and settings.no_worker:
        raise InputError("invalid_setting", "--demo fits a model, so it cannot have --no-worker.")
    sign_on_of(settings)  # refuses wrong settings before anything is made
    configure_logging()
    with server.listen(settings) as listener:
        store = open_data(settings)
        if secret := ensure_first_key(store):
            typer.echo(f"The first admin key, shown only this once: {secret}")

        def announce() -> None:
            address = server.address_of(listener)
            if settings.demo:
                from service.cli.demo import present_demo

                present_demo(store, address)
            typer.echo(f"Evenhand is at {address}, and its API reference at {address}/docs")

        server.serve(store, listener, announce)


def worker(
    data_dir: DataDir = None,
    worker_id: Annotated[
        str | None,
        typer.Option("--id", help="A name that no other worker has.", show_default="HOST-N"),
    ] = None,
) -> None:
    """Run jobs, without the API."""
    from service.runtime.server import work

    settings = load_settings(data_dir=data_dir, id=worker_id)
    configure_logging()
    work(open_data(settings))
