"""`evenhand backup` and `evenhand restore`. They work on the data directory and the database."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.common import FAILED, DataDir, complain, load_settings, reporting_faults

if TYPE_CHECKING:
    from service.runtime.backup import Manifest


def backup(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")], data_dir: DataDir = None
) -> None:
    """Save everything as of one moment, while the service runs."""
    from service.runtime.backup import back_up
    from service.storage.store import Store

    store = Store(load_settings(data_dir=data_dir))
    with reporting_faults("make the backup"):
        manifest = back_up(store, file)
    _report("Backed up", manifest)


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    data_dir: DataDir = None,
    check: Annotated[bool, typer.Option("--check", help="Only verify the file.")] = False,
) -> None:
    """Verify a backup, and restore it into an empty data directory and database."""
    from service.runtime import restore as restoring
    from service.storage.store import Store

    with reporting_faults("restore the backup"):
        if check:
            with restoring.verified(file) as (_, manifest):
                _report("Verified", manifest)
        else:
            _report("Restored", restoring.restore(Store(load_settings(data_dir=data_dir)), file))


def _report(done: str, manifest: "Manifest") -> None:
    nouns = {"datasets": "datasets", "model_versions": "model versions", "decisions": "decisions"}
    counts = ", ".join(f"{noun}: {manifest.tables[name].rows:,}" for name, noun in nouns.items())
    typer.echo(f"{done} the state of {manifest.created_at:%Y-%m-%d %H:%M:%S} UTC ({counts}).")
    for file in manifest.damaged:
        complain(f"{file} was missing or damaged at that time. Take it from an earlier backup.")
    if manifest.damaged:
        raise typer.Exit(FAILED)
