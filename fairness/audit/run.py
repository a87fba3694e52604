"""The public call that audits a decision log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from fairness.audit.analyses import ANALYSES, AuditSettings
from fairness.audit.analyses.trend import Period
from fairness.audit.caveats import caveats
from fairness.audit.cells import Cells
from fairness.audit.conclusions import conclude
from fairness.audit.disparity import Study
from fairness.audit.left_out import left_out_findings, pool_findings
from fairness.audit.logs import Log, as_log
from fairness.audit.options import Names, Options, Values, listed
from fairness.audit.results import AuditResult
from fairness.audit.tally import Frame
from fairness.core.values import Value
from fairness.data.missing import Codes, codes_by_column


def audit_decisions(
    data: Any,
    *,
    sensitive: Names | None = None,
    decision: str | None = None,
    favorable: Values | None = None,
    unfavorable: Values | None = None,
    ignore: Values | None = None,
    reference: Mapping[str, Value] | None = None,
    score: str | None = None,
    cutoff: float | Literal["median"] | None = None,
    higher_is_favorable: bool | None = None,
    truth: str | None = None,
    truth_favorable: Values | None = None,
    truth_unfavorable: Values | None = None,
    truth_ignore: Values | None = None,
    strata: Names | None = None,
    amount: str | None = None,
    controls: Names | None = None,
    categorical: Names | None = None,
    recommended: str | None = None,
    recommended_favorable: Values | None = None,
    recommended_unfavorable: Values | None = None,
    recommended_ignore: Values | None = None,
    pool: Mapping[str, Mapping[str, Values]] | None = None,
    count: str | None = None,
    id_column: str | None = None,
    unknown: Values | Mapping[str, Values] | None = None,
    missing: Values | Mapping[str, Values] | None = None,
    bins: Mapping[str, Sequence[float]] | None = None,
    time: str | None = None,
    period: Period | None = None,
    group_probabilities: Names | None = None,
    min_share: float = 0.0,
    min_impact_ratio: float = 0.8,
    confidence: float = 0.95,
    max_groups: int = 200,
    max_audit_cells: int = 20_000,
    **more: Any,
) -> AuditResult:
    """Compare how often each group of a decision log received a favorable decision.

    `data` is a Polars DataFrame or LazyFrame (which is streamed), a pandas DataFrame, a mapping of
    columns, or a list of records. `max_groups` limits the groups in a table, and `max_audit_cells`
    the groups times strata, and times periods, in all tables. The other options are those of
    `POST /v1/audits`, which docs/audits.md describes.

    Raises:
        InputError: The options or the log cannot be used; the message says why.
    """
    named = {name: value for name, value in locals().items() if name in AuditSettings.model_fields}
    given, log = _settings(named | more), as_log(data)
    log = log.without(_missing(given, log))
    options = Options(given, log.find, max_groups, max_audit_cells)
    asked = {name for name in given.model_fields_set if listed(getattr(given, name))}
    asked -= {"higher_is_favorable"} if options.of_amounts else set()
    analyses = [a(given, log.find) for a in ANALYSES.values() if asked & {*a.settings.model_fields}]
    kinds = options.kinds(use for analysis in analyses for use in analysis.uses)
    frame = Frame(log.select(kinds), options)
    for analysis in analyses:
        analysis.read(frame)
    tally = frame.tally(log.counted(kinds))

    study = Study(Cells(frame, tally), options.reference)
    study.test_gaps()
    for analysis in analyses:
        analysis.measure(study)
    audit = study.result()
    doubts = [*caveats(study.cells, audit), *left_out_findings(frame, tally, audit)]
    doubts += pool_findings(frame, tally, audit)
    doubts += [finding for analysis in analyses for finding in analysis.caveats(audit)]
    return conclude(replace(audit, findings=doubts))


def _missing(given: AuditSettings, log: Log) -> dict[str, Codes]:
    """A plain list is for the columns whose numbers are measures, and not groups or counts."""

    def named(*fields: str) -> dict[str, str]:
        pairs = ((name, field) for field in fields for name in listed(getattr(given, field, None)))
        return {log.find(name, field): field for name, field in pairs}

    if given.missing is None:
        return {}
    usual = named("score", "amount", "controls", "group_probabilities", "bins")
    barred = named("decision", "truth", "id_column", "count")
    return codes_by_column(given.missing, lambda name: log.find(name, "missing"), usual, barred)


def _settings(given: dict[str, Any]) -> AuditSettings:
    """Columns and values are checked as they are read, since Python has more ways to give them."""
    fields = AuditSettings.model_fields
    if unknown := given.keys() - fields:
        raise TypeError(f"audit_decisions() got an unexpected keyword argument {min(unknown)!r}")
    given = {k: [*v] if isinstance(v, Iterator) else v for k, v in given.items() if v is not None}
    numbers = {name: float(given[name]) for name in given if fields[name].annotation is float}
    return AuditSettings.of(numbers).model_copy(update=given | numbers)
