"""Taking rows out of a stored table, and out of all that its profile quotes."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from fairness.core.errors import quote
from service.tables import cells
from service.tables.profile import Profile, Reading
from service.tables.profiling import describe, survey_columns
from service.tables.survey import Survey


def copy_without(
    source: Path, target: Path, profile: Profile, rows: list[int], gone: set[str]
) -> Profile:
    """Leave out `rows`, whose cells are `gone`. The others are read as they were before."""
    with pq.ParquetFile(source, pre_buffer=False) as file:
        names = file.schema_arrow.names
        unit = names[-1] if names[-1] in ("row", "line") else None
        width = len(names) - bool(unit)
        cells.write(_others(file, rows, unit), width, unit, target)
    surveys = dict(zip(names, survey_columns(target, width), strict=False))
    columns, readings = [], []
    with pq.ParquetFile(target, pre_buffer=False) as file:
        for column, before in zip(profile.columns, profile.readings, strict=True):
            reading = _requoted(before, surveys[before.key], gone)
            columns.append(describe(file, column.name, surveys[before.key], reading, [], column))
            readings.append(reading)
    notes = [note for note in profile.notes if not quotes_any(note, gone)]
    changes = {"columns": columns, "readings": readings, "notes": notes}
    counts = {"rows": profile.rows - len(rows), "erased_rows": profile.erased_rows + len(rows)}
    return profile.model_copy(update=changes | counts)


def quotes_any(message: str, values: set[str]) -> bool:
    return any(quote(value)[:41] in message for value in values)  # some quote only a beginning


def _others(file: pq.ParquetFile, rows: list[int], unit: str | None) -> Iterator[pl.DataFrame]:
    start = 0
    for group in range(file.num_row_groups):
        frame = pl.DataFrame(file.read_row_group(group))
        numbers = pl.int_range(start, start + frame.height, eager=True)
        start += frame.height
        if unit:
            frame = frame.drop(unit).with_columns(line=frame[unit] + numbers + 1)
        yield frame.filter(~numbers.is_in(rows))


def _requoted(reading: Reading, survey: Survey, gone: set[str]) -> Reading:
    """A column that has two readings keeps a cell that shows it."""
    changes: dict[str, object] = {}
    if reading.numbers.ambiguous in gone:
        changes["numbers"] = survey.numbers.style(None, points_are_usual=False)
    if reading.dates.ambiguous in gone:
        changes["dates"] = survey.dates.style(None)
    return reading.model_copy(update=changes)
