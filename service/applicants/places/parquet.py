"""Finding rows in the Parquet files of batches and datasets."""

from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
from pyarrow import ArrowInvalid

from fairness.model.task import read_ids
from service.applicants.schemas import PlaceName, Remainder

UNREADABLE = (FileNotFoundError, ArrowInvalid)


def unreadable(place: PlaceName, record_id: str, name: str) -> Remainder:
    message = f"The file of {name} is missing or damaged, and cannot be searched. Delete it."
    return Remainder(place=place, id=record_id, code="unreadable", message=message)


def ids_in(path: Path, column: str) -> pl.Series:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        return read_ids(pl.DataFrame(file.read([column]))[column].alias("id"))


def rows_with(ids: pl.Series, wanted: Collection[str | None]) -> set[int]:
    return set(ids.is_in(list(wanted)).arg_true())


def take(frames: Iterable[pl.DataFrame], rows: Collection[int]) -> pl.DataFrame:
    parts, start = [], 0
    for frame in frames:
        parts.append(frame[sorted(row - start for row in rows if 0 <= row - start < frame.height)])
        start += frame.height
    return pl.concat(parts)
