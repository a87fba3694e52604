"""Running an audit, which needs neither the server nor the database."""

from importlib.metadata import version
from typing import Any

import polars as pl

import fairness
from service.audits.schemas import Audit, AuditOptions, Source
from service.kit.ids import new_id, now
from service.kit.settings import Limits
from service.tables import Table
from service.tables.logs import log_of

Data = Table | pl.DataFrame | pl.LazyFrame | list[dict[str, Any]]


def run_audit(
    data: Data, options: AuditOptions, source: Source, limits: Limits, actor: str
) -> Audit:
    result = fairness.audit_decisions(
        log_of(data) if isinstance(data, Table) else data,
        **options.arguments(),
        max_groups=limits.max_groups,
        max_audit_cells=limits.max_audit_cells,
    )
    return Audit(
        id=new_id(),
        created_at=now(),
        created_by=actor,
        software_version=version("evenhand"),
        source=source,
        request=options.model_dump(mode="json", exclude={"records"}, exclude_none=True),
        **vars(result),
    )
