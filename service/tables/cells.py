"""The stored cells: text under positional keys, so that no user's name reaches a query."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from fairness.core.values import MISSING_NUMBERS

# The trimmed cells of whichever column is being examined, and the rows that each stands for.
TEXT = pl.col("text")
ROWS = pl.col("rows")

MISSING_MARK = f"(?i)^(?:{'|'.join(re.escape(mark) for mark in sorted(MISSING_NUMBERS))})$"

_SLICE_ROWS = 2**20
_SLICE_GROUPS = 32  # a row group is a few megabytes of the file, so long cells make short slices
_MOST_COMBINATIONS = 2**16


def key(position: int) -> str:
    return f"c{position}"


def schema(width: int) -> dict[str, pl.DataType]:
    return {key(position): pl.String() for position in range(width)}


def storable(cells: pl.Expr) -> pl.Expr:
    """Make text fit to store: no NUL, which databases refuse, and null for an empty cell."""
    return cells.str.replace_all("\0", "", literal=True).replace("", None)


def trimmed(cells: pl.Expr) -> pl.Expr:
    text = cells.str.strip_chars()
    return pl.when(text != "").then(text)


def unless_marked_missing(text: pl.Expr) -> pl.Expr:
    return pl.when(~text.str.contains(MISSING_MARK)).then(text)


def write(frames: Iterable[pl.DataFrame], width: int, unit: str | None, destination: Path) -> None:
    """Write each frame as a row group while the next is being read.

    A column named `unit` keeps how far each row's `line` is ahead of its count, which packs well.
    """
    layout = _shared(
        pl.DataFrame(schema=schema(width) | ({unit: pl.Int64()} if unit else {}))
    ).schema
    rows = 0
    with (
        pq.ParquetWriter(
            destination,
            layout,
            compression="lz4",
            write_statistics=False,
            write_page_checksum=True,
            dictionary_pagesize_limit=2**16,  # gives up early on a column of ids
        ) as writer,
        ThreadPoolExecutor(1) as thread,
    ):
        writing = thread.submit(lambda: None)
        for frame in frames:
            if unit:
                ahead = frame["line"] - pl.int_range(rows + 1, rows + frame.height + 1, eager=True)
                frame = frame.drop("line").with_columns(ahead.alias(unit))
            rows += frame.height
            writing.result()
            if frame.height:
                writing = thread.submit(writer.write_table, _shared(frame))
        writing.result()


def _shared(frame: pl.DataFrame) -> pa.Table:
    return frame.to_arrow(compat_level=pl.CompatLevel.newest())


def slices(file: pq.ParquetFile, column_key: str) -> Iterator[pl.DataFrame]:
    """Yield one column's cells as `text`, untrimmed, in pieces of bounded size."""
    rows = min(_SLICE_ROWS, _SLICE_GROUPS * file.metadata.num_rows // file.num_row_groups)
    for batch in file.iter_batches(rows, columns=[column_key], use_threads=False):
        yield pl.Series("text", batch.column(0)).to_frame()


def open_coded(path: Path, keys: Sequence[str]) -> pq.ParquetFile:
    """For `counted`. Parquet keeps few values as codes, which are quicker to count than text."""
    return pq.ParquetFile(path, pre_buffer=False, read_dictionary=keys)


def counted(coded: pq.ParquetFile, keys: Sequence[str]) -> pl.DataFrame | None:
    """These columns' combinations of cells, some twice, with their `rows`; None if too many."""
    if not coded.metadata.num_rows:
        return None
    parts, counts, room = [], [], _MOST_COMBINATIONS
    for group in range(coded.num_row_groups):
        chunks = (coded.metadata.row_group(group).column(int(each[1:])) for each in keys)
        if any(chunk.total_uncompressed_size > 2 * chunk.num_values for chunk in chunks):
            return None
        table = coded.read_row_group(group, keys, use_threads=False).combine_chunks()
        codes, size = np.zeros(len(table), dtype=np.intp), 1
        for column in (each.chunk(0) for each in table.columns):
            values = len(column.dictionary)
            if (size := size * (values + 1)) > room:
                return None
            own = pl.Series(column.indices)
            codes *= values + 1
            codes += (own.fill_null(values) if column.null_count else own).to_numpy()
        rows, example = np.bincount(codes), np.empty(size, dtype=np.int64)
        example[codes] = np.arange(len(codes))
        found = np.flatnonzero(rows)
        chosen = table.take(pl.Series(example[found]).to_arrow())
        parts.append(chosen.cast(pa.schema(dict.fromkeys(keys, pa.string()))))
        counts.append(rows[found])
        room -= len(found)
    return pl.DataFrame(pa.concat_tables(parts)).with_columns(rows=np.concatenate(counts))


def place(file: pq.ParquetFile, row: int) -> str:
    """Name a data row, counted from 1, as its owner sees it."""
    unit = file.schema_arrow.names[-1]
    if unit not in ("row", "line"):
        return f"row {row:,}"
    seen = row + file.read([unit], use_threads=False)[unit][row - 1].as_py()
    if unit == "row":
        return f"row {seen:,}"
    return f"row {row:,}" if seen == row + 1 else f"row {row:,} (line {seen:,})"
