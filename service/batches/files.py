"""A batch's Parquet file: writing it, reading it, and taking applicants out of it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from fairness.core.values import identity
from service.batches.schemas import BatchResult

_CELLS_PER_READ = 500_000
_TELLS_THE_GROUP = re.compile(
    r"(evenhand_)*(bias|(reason|contribution|notice_(code|text))_\d|warning(_codes)?)"
)


def write_batch(frames: Iterator[pl.DataFrame], path: Path) -> None:
    first = next(frames).to_arrow()
    with pq.ParquetWriter(path, first.schema, write_page_checksum=True) as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(frame.to_arrow())


def read_batch(path: Path) -> Iterator[pl.DataFrame]:
    """At least one frame, so that a file whose rows were all erased still has its header."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        if not file.metadata.num_rows:
            yield pl.DataFrame(file.read())
        for rows in file.iter_batches(max(1, _CELLS_PER_READ // len(file.schema))):
            yield pl.DataFrame(rows)


def added_column(names: list[str], name: str) -> str | None:
    """Our columns follow the user's, and have a prefix where the names would clash."""
    return next((each for each in names[::-1] if re.fullmatch(f"(evenhand_)*{name}", each)), None)


def copy_erased(
    source: Path, target: Path, result: BatchResult, scopes: Callable[[pl.DataFrame], pl.Series]
) -> None:
    """Copy a file, and correct its `result`. `scopes` gives each row's erasure, or null."""

    def erased(rows: pl.DataFrame) -> pl.DataFrame:
        scope = scopes(rows).fill_null("")
        _subtract(result, rows.filter(scope == "all"))
        return _without_groups(rows, scope == "sensitive", result.sensitive).filter(scope != "all")

    write_batch(map(erased, read_batch(source)), target)


def _without_groups(rows: pl.DataFrame, chosen: pl.Series, sensitive: list[str]) -> pl.DataFrame:
    names, wanted = rows.columns, {identity(name) for name in sensitive}
    first_added = names.index(added_column(names, "decision_id") or "")
    blanked = [name for name in names[:first_added] if identity(name) in wanted]
    blanked += filter(_TELLS_THE_GROUP.fullmatch, names[first_added:])
    error = rows[added_column(names, "error") or ""]  # it may quote the group
    unsaid = pl.Series(["The row was not decided. The cause was erased with its group."])
    return rows.with_columns(
        *(rows[name].set(chosen, None) for name in blanked),
        error.zip_with(~chosen | error.is_null(), unsaid),
    )


def _subtract(result: BatchResult, gone: pl.DataFrame) -> None:
    def cells(name: str) -> pl.Series:
        column = added_column(gone.columns, name)
        return gone[column].drop_nulls() if column else pl.Series(dtype=pl.String)

    result.erased += gone.height
    result.decided -= len(cells("decision_id"))
    result.failed -= len(cells("error"))
    result.favorable -= int(cells("favorable").sum())
    result.for_review -= int(cells("review").cast(pl.Boolean).sum()) if result.for_review else 0
    result.warned -= len(cells("warning"))
    codes = Counter(code for text in cells("warning_codes") for code in re.findall(r"\w+", text))
    result.warnings = dict(Counter(result.warnings) - codes)
