"""`evenhand audit`, which needs no server and no database."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import TypeAdapter
from pydantic_core import to_json

from fairness.core.errors import InputError, listing, quote
from service.audits.schemas import Audit, AuditOptions, Layout, Source
from service.cli.common import FAILED, AsJson, check_report, complain, load_settings, print_json
from service.cli.flags import Flags, Given, Reading, derived, with_columns
from service.kit.validation import validated
from service.web.roles import LOCAL

_OPPOSITES = {"higher_is_favorable": "--lower-is-favorable"}


@derived
def audit(
    file: Annotated[
        Path, typer.Argument(help="CSV, a spreadsheet, Parquet, JSON, SAS, Stata or SPSS.")
    ],
    given: Annotated[Given, Flags(AuditOptions, "What to audit", opposites=_OPPOSITES)],
    reading: Reading,
    publishing: Annotated[Given, Flags(Layout, "Local Law 144")],
    as_json: AsJson = False,
    report: Annotated[
        list[Path] | None, typer.Option(help="Write an .html or .xlsx report.")
    ] = None,
    pairs: Annotated[
        Path | None, typer.Option(help="Write the files to review, as JSON.", metavar="PATH")
    ] = None,
    fail_below: Annotated[
        float | None,
        typer.Option(help="Exit with 1 if an impact ratio is below this.", metavar="RATIO"),
    ] = None,
) -> None:
    """Audit a decision log in a file.

    Exit status: 0; 1 if a ratio is below --fail-below; 2 for bad input, or no ratio to check.
    """
    from service.cli.audit_output import print_audit

    if fail_below is not None and not 0 < fail_below <= 1:
        raise InputError(
            "invalid_option", "--fail-below must be above 0 and at most 1, such as 0.8."
        )
    layout = validated(Layout, publishing)
    _check_outputs(file, report or [], pairs, layout)
    if fail_below is not None:
        given.setdefault("min_impact_ratio", fail_below)
    try:
        result = _audit_file(file, reading, given)
        _write_outputs(result, report or [], pairs, layout)
    except OSError as error:
        detail = (
            f"Cannot use {quote(error.filename or file, width=200)}: {error.strerror or error}."
        )
        raise InputError("unusable_file", detail) from error
    if as_json:
        print_json(TypeAdapter(Audit).dump_python(result, mode="json"))
    else:
        print_audit(result)
    if fail_below is not None:
        _hold_to(result, fail_below)


def _audit_file(file: Path, settled: dict[str, object], given: dict[str, Any]) -> Audit:
    from service.audits.auditing import run_audit
    from service.storage.volume import sha256_of
    from service.tables import ReadOptions, Table, ingest

    limits = load_settings()
    reading = validated(ReadOptions, settled)
    sha256 = sha256_of(file)
    with tempfile.TemporaryDirectory() as folder:
        parquet = Path(folder) / "table.parquet"
        table = Table(
            parquet, ingest(file, parquet, name=file.name, options=reading, limits=limits)
        )
        options = validated(AuditOptions, with_columns(given, table.names))
        source = Source(
            kind="file",
            name=file.name.encode(errors="replace").decode(),
            rows=table.rows,
            sha256=sha256,
            notes=[
                *table.profile.notes,
                *(f"Read with {k} {quote(v)}." for k, v in settled.items()),
            ],
        )
        return run_audit(table, options, source, limits, LOCAL.name)


def _check_outputs(log: Path, reports: list[Path], pairs: Path | None, layout: Layout) -> None:
    for path in reports:
        check_report(path, log)
    if pairs and pairs.resolve() == log.resolve():
        raise InputError("invalid_option", "--pairs would overwrite the log. Name another file.")
    layout.check("html" if any(path.suffix.lower() == ".html" for path in reports) else "")


def _write_outputs(result: Audit, reports: list[Path], pairs: Path | None, layout: Layout) -> None:
    from service.audits.reports import render_report

    if pairs:
        from service.audits.pairs import require_pairs

        require_pairs(result)
        pairs.write_bytes(to_json(result.pairs, indent=2))
    for path in reports:
        is_page = path.suffix.lower() == ".html"
        report = render_report(result, "html", layout) if is_page else render_report(result, "xlsx")
        path.write_bytes(report)


def _hold_to(result: Audit, limit: float) -> None:
    """A column with no ratio has not passed: the pipeline would never notice an empty log."""
    from fairness.audit import wording as say
    from fairness.audit.headline import headline

    if result.amount:
        raise InputError("no_ratio", "--fail-below checks impact ratios, and an --amount has none.")
    lowest = headline(result, result.tables, limit=limit)
    if lowest and lowest.below_min_ratio:
        complain(
            f"By {say.columns(lowest.group)}, the lowest impact ratio is "
            f"{say.ratio(lowest.impact_ratio, limit)}, below {limit:g}: {say.pair(lowest)}."
        )
        raise typer.Exit(FAILED)
    single = [table for table in result.tables if len(table.sensitive) == 1]
    if unchecked := [table.sensitive[0] for table in single if table.headline is None]:
        detail = (
            f"--fail-below has no ratio to check by {listing(unchecked)}. The findings say why."
        )
        raise InputError("no_ratio", detail)
    doubtful = headline(result, result.tables, limit=limit, as_stated=True)
    if doubtful and doubtful.below_min_ratio:
        detail = (
            f"The ratio of {say.pair(doubtful)} is {say.ratio(doubtful.impact_ratio, limit)}, but "
            "a value looks like 'not stated'. List it with --unknown, or spell it out in the file."
        )
        raise InputError("possibly_unknown", detail)
    for finding in result.findings:
        if (finding.code, finding.severity) == ("left_out_hides_gap", "high"):
            detail = f'{finding.message} Then give --unfavorable "" or --ignore "".'
            raise InputError(finding.code, detail)
