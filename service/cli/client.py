"""Talking to a running service, for the commands that need one."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Annotated, Any
from urllib.parse import quote as percent_encode

import httpx
import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from fairness.core.errors import InputError, quote
from service.cli.common import FAILED, complain
from service.kit.errors import UnavailableError

DEFAULT_URL = "http://127.0.0.1:8000"

Url = Annotated[str, typer.Option(envvar="EVENHAND_URL", help="The service's address.")]
Key = Annotated[
    str | None, typer.Option(envvar="EVENHAND_API_KEY", help="An API key, if it needs one.")
]
File = Annotated[Path | None, typer.Argument(exists=True, dir_okay=False)]
DatasetId = Annotated[str | None, typer.Option(help="In place of a file.")]


def path_of(*parts: str) -> str:
    return "/".join(["/v1", *(percent_encode(part, safe="") for part in parts)])


def model_path(name: str, version: int | None = None) -> str:
    path = f"/v1/models/{percent_encode(name, safe='')}"
    return path if version is None else f"{path}/versions/{version}"


class Client:
    def __init__(self, url: str, key: str | None) -> None:
        self._url = url
        self._headers = {b"Authorization": f"Bearer {key.strip()}".encode()} if key else {}
        self._tls = httpx.create_ssl_context()  # too slow to make for each call

    def call(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        # httpx's own encoder raises on NaN, which the service refuses by the option's name.
        content = None if body is None else json.dumps(body)
        with self._answer(method, path, content=content, **options) as response:
            try:
                return response.json() if response.read() else None
            except ValueError:
                raise self._refusal(response) from None

    def items(self, path: str, **filters: str) -> Iterator[Any]:
        """Every item of a paged list."""
        params: dict[str, Any] = {"limit": 200, **filters}
        while True:
            page = self.call("GET", path, params=params)
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            params["cursor"] = page["next_cursor"]

    @contextmanager
    def dataset(
        self, file: Path | None, dataset_id: str | None, read_options: dict[str, object]
    ) -> Iterator[str]:
        """Yield the id of the dataset to use. An upload is taken back if the block is refused."""
        if file is None and dataset_id is not None and not read_options:
            yield dataset_id
            return
        if file is None or dataset_id is not None:
            detail = "Give either a file, with any options for reading it, or --dataset-id."
            raise InputError("invalid_request", detail)
        with _progress() as bar, bar.open(file, "rb", description="Uploading") as content:
            files = {"file": (file.name, content)}
            dataset = self.call("POST", "/v1/datasets", files=files, data=read_options)
        for note in dataset["notes"]:
            complain(note)
        try:
            yield dataset["id"]
        except InputError:
            with suppress(InputError):  # only an admin may delete
                self.call("DELETE", f"/v1/datasets/{dataset['id']}")
            raise

    def columns(self, dataset_id: str) -> list[str]:
        dataset = self.call("GET", f"/v1/datasets/{percent_encode(dataset_id, safe='')}")
        return [column["name"] for column in dataset["columns"]]

    def download(self, path: str, destination: IO[bytes], **params: str) -> None:
        with self._answer("GET", path, params=params) as response:
            destination.writelines(response.iter_bytes())

    def follow(self, job: Any, *, tolerating: str = "") -> Any:
        """Show a job's progress until it succeeds, or fails with that code. Ctrl-C cancels it."""
        path = f"/v1/jobs/{job['id']}"
        try:
            with _progress() as bar:
                task = bar.add_task(job["stage"], total=1)
                while job["status"] in ("queued", "running"):
                    job = self.call("GET", path, params={"wait": 0.5})
                    bar.update(task, completed=job["progress"], description=job["stage"])
        except KeyboardInterrupt:
            job = self.call("POST", f"{path}/cancel")
        if job["status"] != "succeeded" and (job["error"] or {}).get("code") != tolerating:
            complain(job["error"]["detail"] if job["error"] else "The job was cancelled.")
            raise typer.Exit(FAILED)
        return job

    @contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        address = self._url.rstrip("/") + path
        timeout = httpx.Timeout(None, connect=10)
        try:
            with httpx.stream(
                method, address, headers=self._headers, timeout=timeout, verify=self._tls, **options
            ) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx.TransportError, httpx.InvalidURL) as error:
            cause = str(error).rstrip(".")
            detail = f"Cannot reach {quote(self._url)}: {cause}. Is `evenhand serve` running?"
            raise UnavailableError("unreachable", detail) from error

    def _refusal(self, response: httpx.Response) -> InputError:
        if response.headers.get("content-type") != "application/problem+json":
            detail = (
                f"{quote(self._url)} answered {response.status_code}, and not as Evenhand does."
            )
            return UnavailableError("unreachable", detail)
        response.read()
        problem = response.json()
        hint = " Give one with --key or EVENHAND_API_KEY." if response.status_code == 401 else ""
        kind = UnavailableError if response.is_server_error else InputError
        return kind(problem["code"], problem["detail"] + hint)


def _progress() -> Progress:
    console = Console(stderr=True)
    description = TextColumn("{task.description}", markup=False)
    columns = (description, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
