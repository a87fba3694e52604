"""From the stored cells to each column's type, values and way of being read."""

from collections import ChainMap, Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import identity
from fairness.data.missing import blanked, is_listed
from service.tables import cells, kinds
from service.tables.codes import likely_codes
from service.tables.dates import may_be_serials
from service.tables.formats.grid import Grid
from service.tables.formats.margins import TOTAL
from service.tables.identifiers import looks_like_id
from service.tables.options import ReadOptions
from service.tables.profile import Column, ColumnType, Profile, Reading, ValueCount
from service.tables.survey import FEW_VALUES, Survey

_MOST_VALUES = 200
_LONGEST_VALUE = 1_000
_MOST_NOTES = 100
_PROSE_LENGTH = 40
_THREADS = 2

Spellings = Counter[str]


def build_profile(path: Path, grid: Grid, options: ReadOptions) -> Profile:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        rows = file.metadata.num_rows
        if rows == 0:
            detail = f"The file has the columns {listing(grid.names)} but no rows of data."
            raise InputError("empty_file", detail, "file")
        surveys = survey_columns(path, len(grid.names))
        marks = {survey.numbers.mark for survey in surveys if _mostly(survey.numbers.rows, survey)}
        points_are_usual = "," not in marks and (grid.points_are_usual or "." in marks)

        notes = list(dict.fromkeys(grid.notes))
        columns, readings = [], []
        for position, name in _name_columns(grid.names, surveys, notes).items():
            survey = surveys[position]
            reading = Reading(
                key=cells.key(position),
                numbers=survey.numbers.style(options.decimal, points_are_usual=points_are_usual),
                dates=survey.dates.style(options.date_order),
            )
            columns.append(describe(file, name, survey, reading, notes))
            readings.append(reading)
    if len(columns) == 1:
        advice = " If it has more, set `delimiter`, such as to `space`." * (grid.unit == "line")
        notes.insert(0, f"The file is read as one column, {quote(columns[0].name)}.{advice}")
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more notes are not shown."]
    return Profile(rows=rows, notes=notes, columns=columns, readings=readings)


def without_codes(path: Path, column: Column, reading: Reading) -> tuple[Column, Reading]:
    """Describe a column again, as if the values in `reading.missing` were empty cells."""
    may_hold_one = len(column.values) < column.distinct or any(
        is_listed(each.value, reading.missing) for each in column.values
    )
    if not may_hold_one or (column.type == "number" and column.problem is None):
        return column, reading
    text = blanked(cells.TEXT, reading.missing, numeric=False)
    with pq.ParquetFile(path, pre_buffer=False) as file:
        survey = Survey(piece.select(text) for piece in cells.slices(file, reading.key))
        # The codes may have outnumbered the percentages.
        numbers = reading.numbers.model_copy(update={"unit": survey.numbers.unit})
        reading = reading.model_copy(update={"numbers": numbers})
        described = describe(file, column.name, survey, reading, [])
    return described.model_copy(update={"possibly_missing": column.possibly_missing}), reading


def survey_columns(path: Path, width: int) -> list[Survey]:
    positions = iter(range(width))  # shared, so that each thread takes the next column

    def survey(file: pq.ParquetFile, coded: pq.ParquetFile, key: str) -> Survey:
        few = cells.counted(coded, [key])
        return Survey(cells.slices(file, key) if few is None else [few.rename({key: "text"})])

    def work(_: int) -> dict[int, Survey]:
        with (
            pq.ParquetFile(path, pre_buffer=False) as file,
            cells.open_coded(path, list(cells.schema(width))) as coded,
        ):
            return {i: survey(file, coded, cells.key(i)) for i in positions}

    with ThreadPoolExecutor(_THREADS) as threads:
        surveys = ChainMap(*threads.map(work, range(_THREADS)))
    return [surveys[position] for position in range(width)]


def _name_columns(header: list[str], surveys: list[Survey], notes: list[str]) -> dict[int, str]:
    """Name each column that has data and no name; leave out those that have neither."""
    taken = {identity(name) for name in header}
    names = {}
    for position, name in enumerate(header):
        if not name and surveys[position].filled:
            name = f"column {position + 1}"
            while name in taken:
                name += "_"
            notes.append(f"Column {position + 1} has no name, and is called {quote(name)}.")
        if name:
            names[position] = name
    if empty := len(header) - len(names):
        notes.append(f"Skipped columns with no name and no values: {empty:,}.")
    return names


def _mostly(rows: int, survey: Survey) -> bool:
    return rows > 0 and 2 * rows >= survey.filled - survey.marked_missing


def _written_type(survey: Survey) -> ColumnType:
    # Dates such as 20260331 are numbers too, and win only if every number is one.
    if _mostly(survey.dates.rows, survey) and survey.dates.rows >= survey.numbers.rows:
        return "datetime"
    is_code = survey.numbers.zero_padded and not survey.numbers.has_marks
    return "number" if _mostly(survey.numbers.rows, survey) and not is_code else "category"


def describe(
    file: pq.ParquetFile,
    name: str,
    survey: Survey,
    reading: Reading,
    notes: list[str],
    earlier: Column | None = None,
) -> Column:
    """A column that has only lost rows keeps the type that it had `earlier`."""
    column_type = earlier.type if earlier else _written_type(survey)
    column_type = "category" if column_type == "text" else column_type
    parsed = column_type != "category"
    present = survey.filled - (survey.marked_missing if parsed else 0)
    distinct = survey.distinct(marks_are_values=not parsed)
    every_value = survey.tally_is_complete and (not parsed or distinct <= 2 * _MOST_VALUES)
    values = _merge_spellings(survey.tally, reading, column_type, every_value=every_value)
    if every_value:
        distinct = len(values)

    identifier = column_type != "datetime" and looks_like_id(
        name, survey, distinct, numeric=column_type == "number"
    )
    if earlier:
        column_type, identifier = earlier.type, earlier.identifier
    elif not parsed and (identifier or _is_free_text(survey, distinct)):
        column_type = "text"
    notes += _column_notes(name, column_type, reading, values)
    if column_type == "number" and may_be_serials(name, survey.numbers.whole_range):
        notes.append(
            f"Column {quote(name)} may hold a spreadsheet's counts of days. They are read as "
            "dates where a date is asked for, and as numbers in a fit."
        )
    pieces = cells.slices(file, reading.key)
    codes = [] if column_type == "datetime" else likely_codes(survey, pieces, reading.numbers)
    if codes:
        notes.append(
            f"Column {quote(name)} holds {listing(codes)} among its numbers. "
            "If that means no value, list it in `missing`."
        )
    return Column(
        name=name,
        type=column_type,
        missing=file.metadata.num_rows - present,
        distinct=distinct,
        values=[
            ValueCount(
                value=spellings.most_common(1)[0][0][:_LONGEST_VALUE], rows=spellings.total()
            )
            for spellings in (values if distinct <= _MOST_VALUES else values[:FEW_VALUES])
        ],
        identifier=identifier,
        problem=_problem(file, name, column_type, reading) if parsed else None,
        possibly_missing=codes,
    )


def _is_free_text(survey: Survey, distinct: int) -> bool:
    seldom_repeats = distinct > 20 and 2 * distinct > survey.filled
    is_prose = distinct > _MOST_VALUES and survey.length >= _PROSE_LENGTH * survey.filled
    return seldom_repeats or is_prose


def _merge_spellings(
    tally: pl.DataFrame, reading: Reading, column_type: ColumnType, *, every_value: bool
) -> list[Spellings]:
    """Group the tallied cells by identity, commonest value first."""
    if tally.is_empty():
        return []
    labels = (
        tally.lazy()
        .with_columns(text=kinds.typed(cells.TEXT, "category", reading, column_type))
        .drop_nulls()
        .sort("rows", "text", descending=[True, False])
        .head(tally.height if every_value else FEW_VALUES)
        .collect()
    )
    values: defaultdict[str | None, Spellings] = defaultdict(Counter)
    for label, rows in labels.iter_rows():
        values[identity(label)][label] += rows
    values.pop(None, None)
    return sorted(values.values(), key=Counter.total, reverse=True)


def _problem(
    file: pq.ParquetFile, name: str, column_type: ColumnType, reading: Reading
) -> str | None:
    if refusal := kinds.ambiguity(name, column_type, reading):
        return refusal.detail
    if column_type == "number" and reading.numbers.plain:
        return None
    return kinds.bad_cells(file, name, column_type, reading)


def _column_notes(
    name: str, column_type: ColumnType, reading: Reading, values: list[Spellings]
) -> list[str]:
    notes = []
    column = f"Column {quote(name)}"
    if column_type == "number" and reading.numbers.decimal == "," and not reading.numbers.plain:
        notes.append(f"{column} is read with a decimal comma: 1.234,5 is 1234.5.")
    if column_type == "number" and reading.numbers.unit == "%":
        notes.append(f"{column} holds percentages, which are read as fractions: 12% is 0.12.")
    if column_type == "datetime" and any("%y" in each for each in reading.dates.formats):
        notes.append(
            f"{column} has dates whose last two digits are read as the year, from 1970 to 2069. "
            "If the year comes first or is earlier, write it with four digits."
        )
    if column_type == "category" and (merged := [each for each in values if len(each) > 1]):
        shown = "; ".join(listing(spellings, most=4) for spellings in merged[:5])
        more = f"; and those of {len(merged) - 5:,} more values" if len(merged) > 5 else ""
        notes.append(f"{column} has spellings that count as one value: {shown}{more}.")
    if totals := [label for each in values for label in each if TOTAL.fullmatch(label)]:
        notes.append(
            f"{column} holds {listing(totals)} in rows that were kept as data. "
            "If they sum up other rows, delete them and upload the file again."
        )
    return notes
