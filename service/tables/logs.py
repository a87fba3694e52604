"""A stored table as a log that the science can read."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from fairness.audit.logs import Log
from fairness.audit.options import Kind
from service.tables.table import Table


def log_of(table: Table) -> Log:
    def own(name: str) -> Literal["number", "category"]:
        return "number" if table.column(name).type == "number" else "category"

    def select(kinds: Mapping[str, Kind]) -> pl.LazyFrame:
        return table.select({n: own(n) if kind == "own" else kind for n, kind in kinds.items()})

    return Log(table.names, select, blanking=lambda missing: log_of(table.without(missing)))
