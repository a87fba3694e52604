"""Running an audit, which needs neither the server nor the database."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import polars as pl

import fairness
from fairness.audit.conclusions import conclude
from fairness.audit.options import is_number
from fairness.audit.results import AuditResult, Finding
from fairness.core.errors import listing, quote
from fairness.data.missing import codes_by_column, is_listed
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
    if isinstance(data, Table) and (doubts := [*_unlisted_codes(data, options, result)]):
        result = conclude(replace(result, findings=[*result.findings, *doubts]))
    return Audit(
        id=new_id(),
        created_at=now(),
        created_by=actor,
        software_version=version("evenhand"),
        source=source,
        request=options.model_dump(mode="json", exclude={"records"}, exclude_none=True),
        **vars(result),
    )


def _unlisted_codes(table: Table, options: AuditOptions, audit: AuditResult) -> Iterator[Finding]:
    """A few rates of 1111 swamp every mean, and the audit would then find no difference."""
    asked, find = options.arguments(), log_of(table).find
    used = [name for name, kind in (audit.controls or {}).items() if kind == "number"]
    used += [find(asked[field], field) for field in ("amount", "score") if asked.get(field)]
    stated = codes_by_column(asked.get("missing") or [], lambda n: find(n, "missing"), used, {})
    for column in (column for column in table.profile.columns if column.name in used):
        known = stated.get(column.name, ())
        numbers = filter(is_number, column.possibly_missing)
        if codes := [code for code in numbers if not is_listed(code, known)]:
            message = (
                f"In column {quote(column.name)}, {listing(codes)} counted as a number. If it "
                "means no value, the figures are wrong: list it in `missing`, and audit again."
            )
            yield Finding("possibly_missing", "high", message, [])
