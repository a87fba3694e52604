"""A user's Parquet file, whose typed cells become text like any other file's."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Context, Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairness.core.errors import listing, quote
from service.kit.settings import Limits
from service.tables import cells
from service.tables.formats.grid import (
    Grid,
    check_limit,
    column_names,
    damaged,
    empty_file,
    float_text,
    with_stated_mark,
)
from service.tables.options import ReadOptions

_BATCH_CELLS = 2**20
_BATCH_BYTES = 2**23


def read_parquet(source: Path, options: ReadOptions, limits: Limits) -> Grid:
    options.refuse("sheet", "delimiter", "header_row", "encoding", file_kind="a Parquet file")
    notes: list[str] = []
    with _refusing_damage(), pq.ParquetFile(source) as file:
        metadata, fields = file.metadata, list(file.schema_arrow)
        names = column_names([field.name for field in fields], limits, notes, "The file")
    groups = (metadata.row_group(i) for i in range(metadata.num_row_groups))
    size = max(sum(group.total_byte_size for group in groups), metadata.num_rows * len(fields))
    check_limit(size, limits, "max_unpacked_bytes")

    kept = [i for i, field in enumerate(fields) if _has_text_form(field.type)]
    if not any(names[i] for i in kept):
        raise empty_file()
    if others := [name for i, name in enumerate(names) if i not in kept]:
        notes.append(f"Skipped columns of lists, structures or bytes: {listing(others)}.")
    rows = min(_BATCH_CELLS // len(kept), _BATCH_BYTES * metadata.num_rows // max(size, 1)) + 1
    frames = _frames(source, [fields[i].name for i in kept], rows, options, limits)
    return Grid([names[i] for i in kept], frames, notes)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise damaged("Parquet file", quote(error, width=120)) from None


def _has_text_form(data_type: pa.DataType) -> bool:
    stored = getattr(data_type, "storage_type", data_type)
    return data_type == pa.uuid() or not (pa.types.is_nested(stored) or "binary" in str(stored))


def _frames(
    source: Path, columns: list[str], rows: int, options: ReadOptions, limits: Limits
) -> Iterator[pl.DataFrame]:
    size = 0
    # Repeated text stays packed until its full size is known.
    with (
        _refusing_damage(),
        pq.ParquetFile(
            source,
            read_dictionary=columns,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # nanoseconds wrap around after the year 2262
        ) as file,
    ):
        for batch in file.iter_batches(rows, columns=list(dict.fromkeys(columns))):
            # A name that is repeated selects each of its columns.
            places = {name: iter(batch.schema.get_all_field_indices(name)) for name in columns}
            found = (
                (batch.column(i) for i in places[name] if _has_text_form(batch.column(i).type))
                for name in columns
            )
            arrays = [next(each) for each in found]
            for array in arrays:
                array.validate(full=True)
            size += sum(_unpacked_size(array) for array in arrays)
            check_limit(size, limits, "max_unpacked_bytes")
            yield pl.select(
                _as_text(array, options).alias(cells.key(i)) for i, array in enumerate(arrays)
            )


def _unpacked_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    lengths = pc.binary_length(column.dictionary.cast(pa.string()))
    return int(pc.sum(lengths.take(column.indices), min_count=0).as_py())


def _as_text(column: pa.Array, options: ReadOptions) -> pl.Expr:
    if column.type == pa.uuid():
        return pl.lit(
            pl.Series([cell and str(cell) for cell in column.to_pylist()], dtype=pl.String)
        )
    column = getattr(column, "storage", column)
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # UTC needs no table of time zones
    if pa.types.is_floating(column.type):
        return with_stated_mark(float_text(pl.lit(pl.Series(column))), options)
    text = pl.Series(column.cast(pa.large_string()))
    if not pa.types.is_decimal(column.type):
        return cells.storable(pl.lit(text))
    scientific = text.filter(text.str.contains("E")).unique()  # Arrow writes 0 as `0E-10`
    plain = [format(Decimal(cell).normalize(Context(prec=76)), "f") for cell in scientific]
    return with_stated_mark(pl.lit(text.replace(scientific, plain)), options)
