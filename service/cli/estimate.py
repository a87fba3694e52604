"""`evenhand estimate`, which needs no server and no database."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from fairness.core.errors import InputError, quote
from service.cli.common import complain, load_settings
from service.cli.flags import Flags, Given, Reading, derived
from service.datasets.schemas import EstimateColumns
from service.kit.validation import validated
from service.tables import ReadOptions, Table, ingest, write_csv


@derived
def estimate(
    file: Annotated[Path, typer.Argument(help="The applicants.")],
    given: Annotated[Given, Flags(EstimateColumns)],
    surname_table: Annotated[Path, typer.Option(help="The Census Bureau's races by surname.")],
    area_table: Annotated[Path, typer.Option(help="The Census Bureau's people by area and race.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .parquet file.")],
    reading: Reading,
) -> None:
    """Estimate race from surname and area (BISG), and write FILE with the probabilities added."""
    from service.datasets import estimates

    sources = (file, surname_table, area_table)
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError("invalid_option", "--output must end in .csv or .parquet.")
    if output.resolve() in [each.resolve() for each in sources]:
        raise InputError("invalid_option", "--output would overwrite an input. Name another file.")
    limits, options = load_settings(), validated(ReadOptions, reading)
    with tempfile.TemporaryDirectory() as folder:

        def opened(source: Path, role: str, options: ReadOptions) -> Table:
            stored = Path(folder, role)
            return Table(
                stored, ingest(source, stored, name=source.name, options=options, limits=limits)
            )

        table = opened(file, "applicants", options)
        names = opened(surname_table, "names", ReadOptions(decimal="."))
        areas = opened(area_table, "areas", ReadOptions(decimal="."))
        found = estimates.estimate(table, validated(EstimateColumns, given), names, areas)
        rows = (
            table.select(dict.fromkeys(table.names, "text")).collect().hstack(found.probabilities)
        )
    try:
        if output.suffix.lower() == ".csv":
            write_csv([rows], output)
        else:
            rows.write_parquet(output)
    except OSError as error:
        detail = f"Cannot write {quote(output, width=200)}: {error.strerror or error}."
        raise InputError("unusable_file", detail) from error
    for note in (*found.notes, *table.profile.notes):
        complain(note)
