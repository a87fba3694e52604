"""A stored table, read back with the types that a fit, an audit or a batch needs."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from fairness.core.errors import InputError
from fairness.core.values import find_column
from fairness.data.missing import Codes
from service.tables import cells
from service.tables.kinds import ambiguity, bad_cells, cell_error, typed
from service.tables.profile import Column, Kind, Profile, Reading
from service.tables.profiling import without_codes

_PARSED: dict[Kind, str] = {"number": "not_a_number", "datetime": "not_a_date"}


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table."""

    original: pl.DataFrame  # every column's text
    typed: pl.DataFrame  # as `Table.select` gives it, with null for a bad cell
    errors: pl.Series  # per row: null, or why its first bad cell cannot be read


class Table:
    def __init__(self, path: Path, profile: Profile) -> None:
        self.path = path
        self.profile = profile
        self.rows = profile.rows
        self.names = [column.name for column in profile.columns]
        self._by_name = {
            column.name: (column, reading)
            for column, reading in zip(profile.columns, profile.readings, strict=True)
        }

    def column(self, name: str, *, field: str | None = None) -> Column:
        """Return the column that `name` means, or refuse and suggest the nearest."""
        return self._find(name, field)[0]

    def without(self, missing: Mapping[str, Codes]) -> "Table":
        """This table with those values of each column read as empty cells."""
        if not any(missing.values()):
            return self
        changed = dict(self._by_name)
        for name, codes in missing.items():
            column, reading = self._find(name, "dataset_id")
            reading = reading.model_copy(update={"missing": codes})
            changed[column.name] = without_codes(self.path, column, reading)
        columns, readings = map(list, zip(*changed.values(), strict=True))
        update = {"columns": columns, "readings": readings}
        return Table(self.path, self.profile.model_copy(update=update))

    def units(self, kinds: Mapping[str, Kind]) -> dict[str, str]:
        """The `%`, the currency or the empty text that each column of numbers is written with."""
        numbers = (name for name, kind in kinds.items() if kind == "number")
        return {name: self._find(name)[1].numbers.unit for name in numbers}

    def select(self, kinds: Mapping[str, Kind]) -> pl.LazyFrame:
        """Return the named columns as the kinds asked, under the names as given."""
        self.check(kinds)
        return pl.scan_parquet(self.path, glob=False).select(self._typed(kinds))

    def counted(self, kinds: Mapping[str, Kind]) -> tuple[pl.LazyFrame, pl.Series] | None:
        """The different lines of `select`, and the rows that each stands for, if they are few."""
        keys = list({self._find(name)[1].key for name in kinds})
        with cells.open_coded(self.path, keys) as coded:
            few = cells.counted(coded, keys)
        return None if few is None else (few.lazy().select(self._typed(kinds)), few["rows"])

    def check(self, kinds: Mapping[str, Kind]) -> None:
        """Refuse unless every cell of each column can be read as the kind asked."""
        self.check_unambiguous(kinds)
        for name, kind in kinds.items():
            if kind in _PARSED and (problem := self._problem(name, kind)):
                raise InputError(_PARSED[kind], problem, column=self.column(name).name)

    def check_unambiguous(self, kinds: Mapping[str, Kind]) -> None:
        """Refuse only what `chunks` refuses: an unknown column, or one with two readings."""
        for name, kind in kinds.items():
            column, reading = self._find(name)
            if refusal := ambiguity(column.name, kind, reading):
                raise refusal

    def chunks(self, kinds: Mapping[str, Kind], *, rows: int) -> Iterator[Chunk]:
        """Yield at most `rows` rows at a time, in order. A bad cell spoils only its own row."""
        self.check_unambiguous(kinds)
        return self._chunks(kinds, rows)

    def default_features(self, *, without: Collection[str]) -> tuple[list[str], dict[str, str]]:
        """Return the columns that a fit uses by default, and the reason for each other one."""
        skipped = {self.column(name).name for name in without}
        reasons = {
            column.name: _why_not_a_feature(column, reading)
            for column, reading in self._by_name.values()
            if column.name not in skipped
        }
        features = [name for name, reason in reasons.items() if reason is None]
        return features, {name: reason for name, reason in reasons.items() if reason}

    def _find(self, name: str, field: str | None = None) -> tuple[Column, Reading]:
        return self._by_name.get(name) or self._by_name[find_column(name, self.names, field=field)]

    def _problem(self, name: str, kind: Kind) -> str | None:
        column, reading = self._find(name)
        if column.type == kind:
            return column.problem
        with pq.ParquetFile(self.path, pre_buffer=False) as file:
            return bad_cells(file, column.name, kind, reading)

    def _typed(self, kinds: Mapping[str, Kind]) -> list[pl.Expr]:
        expressions = []
        for name, kind in kinds.items():
            column, reading = self._find(name)
            expressions.append(typed(pl.col(reading.key), kind, reading, column.type).alias(name))
        return expressions

    def _errors(self, kinds: Mapping[str, Kind]) -> pl.Expr:
        errors = []
        for name, kind in kinds.items():
            column, reading = self._find(name)
            if kind in _PARSED and (column.type != kind or column.problem):
                errors.append(cell_error(pl.col(reading.key), kind, reading, column.name))
        return pl.coalesce(*errors, pl.repeat(None, pl.len(), dtype=pl.String)).alias("error")

    def _chunks(self, kinds: Mapping[str, Kind], rows: int) -> Iterator[Chunk]:
        keys = [reading.key for reading in self.profile.readings]
        expressions, errors = self._typed(kinds), self._errors(kinds)
        with pq.ParquetFile(self.path, pre_buffer=False) as file:
            for batch in file.iter_batches(rows, columns=keys):
                frame = pl.DataFrame(batch)
                original = frame.clone()
                original.columns = self.names
                yield Chunk(original, frame.select(expressions), frame.select(errors).to_series())


def _why_not_a_feature(column: Column, reading: Reading) -> str | None:
    if reading.estimated:
        return "It estimates the group."
    if column.distinct == 0:
        return "It is empty."
    if column.identifier:
        return "It looks like an id."
    if column.type == "datetime":
        return "It holds dates."
    if column.type == "text":
        return "It holds free text."
    return None
