"""From a user's file to Parquet and a profile."""

import tempfile
from pathlib import Path

import polars as pl

from service.kit.settings import Limits
from service.tables import cells
from service.tables.formats import open_grid
from service.tables.formats.grid import check_limit
from service.tables.options import ReadOptions
from service.tables.profile import Profile
from service.tables.profiling import build_profile


def ingest(
    source: Path, destination: Path, *, name: str, options: ReadOptions, limits: Limits
) -> Profile:
    """Write the cells of `source` to `destination` as Parquet, and describe them.

    `name` is the user's name for the file. A bad file raises InputError and leaves nothing.
    """
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".reading-") as folder:
        scratch = Path(folder)
        stored = scratch / "cells.parquet"
        with open_grid(source, scratch, name=name, options=options, limits=limits) as grid:
            frames = (_with_short_cells(frame, limits) for frame in grid.frames)
            cells.write(frames, len(grid.names), grid.unit, stored)
        profile = build_profile(stored, grid, options)
        stored.replace(destination)
    return profile


def _with_short_cells(frame: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    longest = frame.select(pl.col(pl.String).str.len_bytes().max()).row(0)
    check_limit(max(each or 0 for each in longest), limits, "max_cell_bytes")
    return frame
