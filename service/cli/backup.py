"""`evenhand backup` and `evenhand restore`. They work on the data directory and the database."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.common import FAILED, DataDir, complain, load_settings, reporting_faults

if TYPE_CHECKING:
    from service.runtime.backup import Manifest
    from service.runtime.restore import Restored


def backup(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")], data_dir: DataDir = None
) -> None:
    """Save everything as of one moment, while the service runs."""
    from service.runtime.backup import back_up
    from service.storage.store import Store

    store = Store(load_settings(data_dir=data_dir))
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidies up, as Ctrl-C does
    try:
        with reporting_faults("make the backup"):
            manifest = back_up(store, file)
    finally:
        signal.signal(signal.SIGTERM, before)
    _report("Backed up", manifest)


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    data_dir: DataDir = None,
    check: Annotated[bool, typer.Option("--check", help="Only verify the file.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard all that the stopped installation holds.")
    ] = False,
) -> None:
    """Verify a backup, and restore it with any erasures and revocations made since."""
    from service.runtime import restore as restoring
    from service.storage.store import Store

    with reporting_faults("restore the backup"):
        if check:
            with restoring.verified(file) as (_, manifest):
                _report("Verified", manifest)
        else:
            store = Store(load_settings(data_dir=data_dir))
            done = restoring.restore(store, file, replace=replace)
            _report("Restored", done.manifest, _since_the_backup(done))


def _since_the_backup(done: "Restored") -> str:
    again = f"Applied again: {done.erasures:,} erasures, {done.revocations:,} revocations."
    if done.known_since and done.known_since <= done.manifest.created_at:
        return again
    unknown = "This data directory cannot know of erasures and revocations"
    if done.known_since is None:
        return f"{unknown} made since then. They are undone: repeat them."
    until = f"{done.known_since:%Y-%m-%d %H:%M:%S} UTC"
    return f"{again} {unknown} from before {until}. Repeat any made between the backup and then."


def _report(done: str, manifest: "Manifest", *more: str) -> None:
    nouns = {"datasets": "datasets", "model_versions": "model versions", "decisions": "decisions"}
    counts = ", ".join(f"{noun}: {manifest.tables[name].rows:,}" for name, noun in nouns.items())
    typer.echo(f"{done} the state of {manifest.created_at:%Y-%m-%d %H:%M:%S} UTC ({counts}).")
    for line in more:
        typer.echo(line)
    for file in manifest.damaged:
        complain(f"{file} was missing or damaged at that time. Take it from an earlier backup.")
    if manifest.damaged:
        raise typer.Exit(FAILED)
