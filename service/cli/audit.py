"""`evenhand audit`, which needs no server and no database."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairness.core.errors import InputError, listing, quote
from service.cli import read_options
from service.cli.common import FAILED, AsJson, complain, load_settings, print_json, split_pairs
from service.kit.validation import validated
from service.web.roles import LOCAL

if TYPE_CHECKING:
    from service.audits.schemas import Audit


def _option(panel: str, description: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=description, metavar=metavar, rich_help_panel=panel)


_DECISIONS, _GROUPS, _MORE = "Decisions", "Groups", "More figures"

Text = str | None
Texts = list[str] | None
Number = float | None


def audit(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(help="CSV, TSV, xlsx, Parquet or JSON Lines; may be gzipped.")
    ],
    decision: Annotated[Text, _option(_DECISIONS, "The decisions.", "COLUMN")] = None,
    favorable: Annotated[Texts, _option(_DECISIONS, "A favorable decision.", "VALUE")] = None,
    unfavorable: Annotated[
        Texts, _option(_DECISIONS, 'An unfavorable one; "" for empty cells.', "VALUE")
    ] = None,
    ignore: Annotated[Texts, _option(_DECISIONS, "One to leave out.", "VALUE")] = None,
    score: Annotated[Text, _option(_DECISIONS, "Scores, in place of decisions.", "COLUMN")] = None,
    cutoff: Annotated[Text, _option(_DECISIONS, "A number, or median.", "CUTOFF")] = None,
    higher_is_favorable: Annotated[
        bool | None,
        typer.Option(
            "--higher-is-favorable/--lower-is-favorable",
            help="The favorable side of the cutoff; by default, higher.",
            rich_help_panel=_DECISIONS,
        ),
    ] = None,
    count: Annotated[Text, _option(_DECISIONS, "Row counts of a tallied log.", "COLUMN")] = None,
    id_column: Annotated[Text, _option(_DECISIONS, "Ids, which may not repeat.", "COLUMN")] = None,
    sensitive: Annotated[Texts, _option(_GROUPS, "The groups.", "COLUMN")] = None,
    reference: Annotated[Texts, _option(_GROUPS, "Such as sex=Male.", "COLUMN=VALUE")] = None,
    unknown: Annotated[Texts, _option(_GROUPS, "Means 'not stated'.", "VALUE")] = None,
    bins: Annotated[Texts, _option(_GROUPS, "Such as age=40,62.", "COLUMN=CUTS")] = None,
    group_probabilities: Annotated[
        Texts, _option(_GROUPS, "Estimated membership.", "COLUMN")
    ] = None,
    min_share: Annotated[Number, _option(_GROUPS, "Compare no smaller group.", "SHARE")] = None,
    truth: Annotated[Text, _option(_MORE, "True outcomes, for error rates.", "COLUMN")] = None,
    truth_favorable: Annotated[Texts, _option(_MORE, "A favorable outcome.", "VALUE")] = None,
    truth_unfavorable: Annotated[Texts, _option(_MORE, "An unfavorable one.", "VALUE")] = None,
    truth_ignore: Annotated[Texts, _option(_MORE, "One to leave out.", "VALUE")] = None,
    strata: Annotated[Texts, _option(_MORE, "Compare like for like within it.", "COLUMN")] = None,
    time: Annotated[Text, _option(_MORE, "Dates, for a trend.", "COLUMN")] = None,
    period: Annotated[Text, _option(_MORE, "day, week, month or quarter.", "UNIT")] = None,
    min_impact_ratio: Annotated[Number, _option(_MORE, "By default 0.8.", "RATIO")] = None,
    confidence: Annotated[Number, _option(_MORE, "By default 0.95.", "LEVEL")] = None,
    encoding: read_options.Encoding = None,
    delimiter: read_options.Delimiter = None,
    header_row: read_options.HeaderRow = None,
    sheet: read_options.Sheet = None,
    decimal: read_options.DecimalMark = None,
    date_order: read_options.DateOrder = None,
    as_json: AsJson = False,
    report: Annotated[
        list[Path] | None, typer.Option(help="Write an .html or .xlsx report.")
    ] = None,
    fail_below: Annotated[
        Number, typer.Option(help="Exit with 1 if an impact ratio is below this.", metavar="RATIO")
    ] = None,
) -> None:
    """Audit a decision log in a file. Repeat an option to give it several values.

    Exit status: 0; 1 if a ratio is below --fail-below; 2 for bad input, or no ratio to check.
    """
    from service.cli.audit_output import print_audit

    if fail_below is not None and not 0 < fail_below <= 1:
        raise InputError(
            "invalid_option", "--fail-below must be above 0 and at most 1, such as 0.8."
        )
    for path in report or []:
        _check_report(path, file)
    given = {name: value for name, value in context.params.items() if value not in (None, (), [])}
    if min_impact_ratio is None:
        given["min_impact_ratio"] = fail_below
    try:
        result = _audit_file(file, read_options.read_options_of(context), given)
        for path in report or []:
            _write_report(result, path)
    except OSError as error:
        detail = (
            f"Cannot use {quote(error.filename or file, width=200)}: {error.strerror or error}."
        )
        raise InputError("unusable_file", detail) from error
    if as_json:
        print_json(result)
    else:
        print_audit(result)
    if fail_below is not None:
        _hold_to(result, fail_below)


def _audit_file(file: Path, settled: dict[str, object], given: dict[str, Any]) -> "Audit":
    from service.audits.auditing import run_audit
    from service.audits.schemas import AuditOptions, Source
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
        fields = {key: given[key] for key in AuditOptions.model_fields if key in given}
        options = validated(AuditOptions, _as_request(fields, table.names))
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


def _as_request(fields: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """Turn what was typed into the shapes of the HTTP request."""
    from fairness.core.values import identity

    known = {identity(column) for column in columns}
    for key in fields.keys() & {"sensitive", "strata", "group_probabilities"}:
        parts = ([name] if identity(name) in known else name.split(",") for name in fields[key])
        fields[key] = [name for part in parts for name in part]
    if "reference" in fields:
        fields["reference"] = split_pairs(fields["reference"], "--reference")
    if "bins" in fields:
        cuts = split_pairs(fields["bins"], "--bins")
        fields["bins"] = {name: list(map(_number, text.split(","))) for name, text in cuts.items()}
    if "cutoff" in fields:
        fields["cutoff"] = _number(fields["cutoff"])
    return fields


def _number(text: str) -> float | str:
    """What is not a number is left for the request's own check to name."""
    try:
        return float(text)
    except ValueError:
        return text


def _check_report(path: Path, log: Path) -> None:
    if path.suffix.lower() not in (".html", ".xlsx"):
        raise InputError("invalid_option", f"--report {quote(path)} must end in .html or .xlsx.")
    if path.resolve() == log.resolve():
        raise InputError("invalid_option", "--report would overwrite the log. Name another file.")


def _write_report(result: "Audit", path: Path) -> None:
    from service.audits.reports import render_report

    path.write_bytes(render_report(result, "xlsx" if path.suffix.lower() == ".xlsx" else "html"))


def _hold_to(result: "Audit", limit: float) -> None:
    """A column with no ratio has not passed: the pipeline would never notice an empty log."""
    from fairness.audit import wording as say
    from fairness.audit.headline import headline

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
