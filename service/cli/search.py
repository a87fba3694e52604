"""`evenhand search`."""

from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter

from fairness.core.errors import InputError
from service.audits.reports.record import SEVERITIES
from service.cli.audit_output import print_entry, print_grid
from service.cli.client import DEFAULT_URL, Client, DatasetId, File, Key, Url
from service.cli.common import (
    AsJson,
    as_flags,
    check_report,
    print_json,
    reporting_faults,
    terminal,
)
from service.cli.flags import Flags, Given, Reading, derived, with_columns
from service.searches.reports import grids, record
from service.searches.schemas import Search, SearchRequest


@derived
def search(
    options: Annotated[
        Given,
        Flags(
            SearchRequest,
            without=("dataset_id", "trained_on"),
            opposites={"higher_is_favorable": "--lower-is-favorable"},
        ),
    ],
    reading: Reading,
    file: File = None,
    dataset_id: DatasetId = None,
    trained_on: Annotated[
        str | None,
        typer.Option(metavar="COLUMN=VALUE", help="The rows that trained the incumbent."),
    ] = None,
    report: Annotated[
        list[Path] | None,
        typer.Option(dir_okay=False, help="Write the report to a .html or .xlsx file."),
    ] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Upload FILE to a running service, and search for a less discriminatory alternative.

    The incumbent is --model, or --score-column. Each option is the API's field of the same name.
    """
    for path in report or ():
        check_report(path, file)
    if trained_on is not None:
        column, equals, value = trained_on.partition("=")
        if not equals:
            raise InputError("invalid_request", "--trained-on takes COLUMN=VALUE.")
        options["trained_on"] = {"column": column, "value": value}
    client = Client(url, key)
    with client.dataset(file, dataset_id, reading) as dataset:
        request: Given = {"incumbent": {}} | with_columns(options, client.columns(dataset))
        job = client.call("POST", "/v1/searches", request | {"dataset_id": dataset})
    address = client.follow(job)["result_url"]
    found = client.call("GET", address)
    if as_json:
        print_json(found)
    else:
        _print_search(TypeAdapter(Search).validate_python(found))
    for path in report or ():
        with reporting_faults(f"write {path}"), path.open("wb") as written:
            client.download(f"{address}/report", written, format=path.suffix.lower()[1:])


def _print_search(found: Search) -> None:
    for name, text in [("Search id", found.id), *record.scope(found)]:
        print_entry(name, text, 22)
    for grid in (grids.candidates(found, frontier_only=True), *grids.confirmation(found)):
        print_grid(grid.title, grid)
    terminal.print("\nFindings", style="bold")
    for finding in found.findings:
        print_entry(SEVERITIES[finding.severity], as_flags(finding.message), 8)
