"""`evenhand predict`."""

import io
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from service.batches.schemas import BatchRequest
from service.cli.client import DEFAULT_URL, Client, DatasetId, File, Key, Url, model_path
from service.cli.common import FAILED, AsJson, complain
from service.cli.flags import Flags, Given, Reading, derived


@derived
def predict(
    name: Annotated[str, typer.Argument(help="The model's name.")],
    request: Annotated[Given, Flags(BatchRequest, without=["dataset_id"])],
    reading: Reading,
    file: File = None,
    dataset_id: DatasetId = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="A .csv, .parquet or .json file."),
    ] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Decide every row of FILE with a running service, and print the rows with their decisions.

    Exits with 1 if some rows could not be decided; each has its `error`. Warnings are counted
    on standard error.
    """
    from fairness.serving.unfamiliar import summarize

    file_format = _output_format(output, as_json=as_json)
    client = Client(url, key)
    with client.dataset(file, dataset_id, reading) as dataset:
        body = request | {"dataset_id": dataset}
        job = client.call("POST", f"{model_path(name)}/batches", body)
    job = client.follow(job)
    try:
        with output.open("wb") if output else nullcontext(sys.stdout.buffer) as destination:
            _save(client, job, destination, file_format)
    except BrokenPipeError:
        raise  # the reader has had enough, and Typer ends quietly
    except OSError as error:
        complain(f"Cannot write the decisions: {error.strerror}. They are at {job['result_url']}.")
        raise typer.Exit(FAILED) from None
    batch = client.call("GET", f"/v1/batches/{job['id']}")
    for notice in summarize(batch.get("warnings", {})):
        complain(f"Warning ({notice.code}): {notice.message}")
    if batch["failed"]:
        complain(f"{job['stage']}.")
        raise typer.Exit(FAILED)


def _output_format(output: Path | None, *, as_json: bool) -> str:
    """Checked before anything is decided, since decisions are logged."""
    allowed = ["json"] if as_json else ["csv", "parquet", "json"]
    if output and not output.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {output.parent}", param_hint="--output")
    named = output.suffix.lower().removeprefix(".") if output else ""
    if named and named not in allowed:
        endings = " or ".join(f".{each}" for each in allowed)
        raise typer.BadParameter(f"its name must end in {endings}", param_hint="--output")
    return named or allowed[0]


def _save(client: Client, job: Any, destination: IO[bytes], file_format: str) -> None:
    if file_format != "json":
        client.download(job["result_url"], destination, format=file_format)
        return
    import polars as pl

    parquet = io.BytesIO()
    client.download(job["result_url"], parquet, format="parquet")
    destination.write(pl.read_parquet(parquet.getvalue()).write_json().encode() + b"\n")
