"""A stored table as a log that the science can read."""

from collections.abc import Mapping
from typing import Literal

from fairness.audit.logs import Log
from fairness.audit.options import Kind
from service.tables import profile
from service.tables.table import Table


def log_of(table: Table) -> Log:
    def own(name: str) -> Literal["number", "category"]:
        return "number" if table.column(name).type == "number" else "category"

    def settled(kinds: Mapping[str, Kind]) -> dict[str, profile.Kind]:
        return {name: own(name) if kind == "own" else kind for name, kind in kinds.items()}

    return Log(
        table.names,
        lambda kinds: table.select(settled(kinds)),
        counted=lambda kinds: table.counted(settled(kinds)),
        blanking=lambda missing: log_of(table.without(missing)),
    )
