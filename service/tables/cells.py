"""The stored cells: text under positional keys, so that no user's name reaches a query."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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


def place(file: pq.ParquetFile, row: int) -> str:
    """Name a data row, counted from 1, as its owner sees it."""
    unit = file.schema_arrow.names[-1]
    if unit not in ("row", "line"):
        return f"row {row:,}"
    seen = row + file.read([unit], use_threads=False)[unit][row - 1].as_py()
    if unit == "row":
        return f"row {seen:,}"
    return f"row {row:,}" if seen == row + 1 else f"row {row:,} (line {seen:,})"
