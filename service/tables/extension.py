"""A stored table with estimated columns added. Its own cells are read as they were before."""

from pathlib import Path

import polars as pl

from service.tables import cells
from service.tables.formats.grid import Grid
from service.tables.options import ReadOptions
from service.tables.profile import Profile
from service.tables.profiling import build_profile
from service.tables.table import Table

_GROUP_ROWS = 2**16


def extend(table: Table, added: pl.DataFrame, notes: list[str], destination: Path) -> Profile:
    text = added.cast(pl.String)
    text.columns = list(cells.schema(added.width))
    cells.write(text.iter_slices(_GROUP_ROWS), added.width, None, destination)
    own = build_profile(destination, Grid(added.columns, iter(()), notes), ReadOptions())
    stored = pl.scan_parquet(table.path, glob=False)
    last = pl.selectors.by_name("row", "line", require_all=False)
    width = stored.drop(last).collect_schema().len()
    keys = {key: cells.key(width + position) for position, key in enumerate(text.columns)}
    parts = [stored, text.lazy().rename(keys)]
    pl.concat(parts, how="horizontal").select(~last, last).sink_parquet(
        destination, compression="lz4", statistics=False, row_group_size=_GROUP_ROWS
    )
    readings = [r.model_copy(update={"key": keys[r.key], "estimated": True}) for r in own.readings]
    return Profile(
        rows=table.rows,
        erased_rows=table.profile.erased_rows,
        notes=[*own.notes, *table.profile.notes],
        columns=[*table.profile.columns, *own.columns],
        readings=[*table.profile.readings, *readings],
    )
