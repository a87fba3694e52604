"""`evenhand outcomes`."""

from typing import Annotated

import typer

from service.cli.client import DEFAULT_URL, Client, DatasetId, File, Key, Url, model_path
from service.cli.common import FAILED, complain
from service.cli.flags import Flags, Given, Reading, derived
from service.outcomes.schemas import OutcomeFileRequest


@derived
def outcomes(
    name: Annotated[str, typer.Argument(help="The model's name.")],
    request: Annotated[Given, Flags(OutcomeFileRequest, without=["dataset_id"])],
    reading: Reading,
    file: File = None,
    dataset_id: DatasetId = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
) -> None:
    """Attach the true outcomes and groups in FILE to logged decisions.

    If any rows do not match, it prints them all as CSV, and exits with 1.
    """
    client = Client(url, key)
    with client.dataset(file, dataset_id, reading) as dataset:
        body = request | {"dataset_id": dataset}
        job = client.call("POST", f"{model_path(name)}/outcome-files", body)
    job = client.follow(job, tolerating="unmatched_rows")
    path = f"/v1/outcome-files/{job['id']}"
    report = client.call("GET", path)
    complain(job["error"]["detail"] if job["error"] else f"{job['stage']}.")
    if report["unmatched"]:
        client.download(f"{path}/unmatched", typer.get_binary_stream("stdout"))
        raise typer.Exit(FAILED)
