"""A sheet's merged cells, which show one value over a range but store it only in the first cell."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from service.kit.settings import Limits
from service.tables.formats.grid import check_sheet
from service.tables.formats.margins import TOTAL


class Merge(NamedTuple):
    name: str
    rows: range
    columns: range


class Layout(NamedTuple):
    """What a sheet holds besides its values. Merges count rows and columns from 0."""

    merges: list[Merge]
    unsaved: list[tuple[str, int]]  # formulas with no result, by column letters and row


def fill_merges(
    frame: pl.DataFrame,
    merges: list[Merge],
    names: list[str],
    rows_above: int,
    limits: Limits,
    notes: list[str],
) -> pl.DataFrame:
    """Copy each merged value below the header to the empty cells of its range."""
    merges = [
        merge
        for merge in merges
        if merge.rows and rows_above <= merge.rows.start < frame.height
        if merge.columns and 0 <= merge.columns.start < frame.width
    ]
    if not merges:
        return frame
    # The last rows may hold nothing but their share of a merged cell.
    height = max(frame.height, *(merge.rows.stop for merge in merges))
    area = sum(len(merge.rows) * len(merge.columns) for merge in merges)
    check_sheet(max(area, height * frame.width), limits)
    columns = pl.concat([frame, frame.clear(height - frame.height)]).get_columns()
    filled = frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    named = {position for position, name in enumerate(names) if name}

    covered = np.zeros(height, dtype=np.int64)
    for merge in merges:
        covered[merge.rows.start + 1 : merge.rows.stop] += len(named.intersection(merge.columns))
    # A row that is merged with the one above in every column only makes that one taller.
    own_row = (covered < len(named)).tolist()

    copies: defaultdict[int, dict[int, str]] = defaultdict(dict)
    used = []
    for merge in merges:
        top, left = merge.rows.start, merge.columns.start
        value, across = columns[left][top], sorted(named.intersection(merge.columns) | {left})
        # A banner or a total across columns must still be known for what it is.
        if value is None or (
            len(across) > 1 and (filled[top] == 1 or TOTAL.fullmatch(value.strip()))
        ):
            continue
        rows = [row for row in merge.rows if own_row[row]]
        if len(rows) * len(across) > 1:
            used.append(merge.name)
            for position in across:
                copies[position].update(dict.fromkeys(rows, value))
    for position, values in copies.items():
        column = columns[position]
        copied = column.clear(height).scatter(sorted(values), [values[r] for r in sorted(values)])
        columns[position] = column.fill_null(copied)
    if used:
        notes.append(
            f"Merged cells, such as {used[0]}, gave their value to each cell of their range: "
            f"{len(used):,}."
        )
    return pl.DataFrame(columns)
