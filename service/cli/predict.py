"""`evenhand predict`."""

import io
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from service.cli import read_options
from service.cli.client import DEFAULT_URL, Client, Key, Url, model_path
from service.cli.common import FAILED, AsJson, complain


def predict(
    command: typer.Context,
    name: Annotated[str, typer.Argument(help="The model's name.")],
    file: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False)] = None,
    dataset_id: Annotated[str | None, typer.Option(help="In place of a file.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="A .csv, .parquet or .json file."),
    ] = None,
    version: Annotated[int | None, typer.Option(show_default="the live one")] = None,
    id_column: Annotated[str | None, typer.Option(help="The applicant's id, for the log.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add the worst reasons.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Do not decide a row that would get a warning.")
    ] = False,
    encoding: read_options.Encoding = None,
    delimiter: read_options.Delimiter = None,
    header_row: read_options.HeaderRow = None,
    sheet: read_options.Sheet = None,
    decimal: read_options.DecimalMark = None,
    date_order: read_options.DateOrder = None,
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
    request = {"version": version, "id_column": id_column, "explain": explain}
    request |= {"strict": True} if strict else {}  # an older service refuses the field
    with client.dataset(file, dataset_id, read_options.read_options_of(command)) as dataset:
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
