"""The public call that audits a decision log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from fairness.audit import options as read
from fairness.audit.caveats import caveats
from fairness.audit.cells import read_cells
from fairness.audit.conclusions import conclude
from fairness.audit.disparity import audit_tables
from fairness.audit.left_out import left_out_findings
from fairness.audit.logs import as_log
from fairness.audit.options import Names, Options, Period, Values, listed
from fairness.audit.results import AuditResult
from fairness.audit.tally import tally
from fairness.core.values import Value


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
    count: str | None = None,
    id_column: str | None = None,
    unknown: Values | Mapping[str, Values] | None = None,
    bins: Mapping[str, Sequence[float]] | None = None,
    time: str | None = None,
    period: Period | None = None,
    group_probabilities: Names | None = None,
    min_share: float = 0.0,
    min_impact_ratio: float = 0.8,
    confidence: float = 0.95,
    max_groups: int = 200,
    max_audit_cells: int = 20_000,
) -> AuditResult:
    """Compare how often each group of a decision log received a favorable decision.

    Args:
        data: A Polars DataFrame or LazyFrame, a pandas DataFrame, a mapping of columns, or a list
            of records. A LazyFrame is streamed.
        sensitive: The columns that hold each row's group. Each gets a table, and so does their
            intersection.
        decision, favorable, unfavorable, ignore: The column of decisions, and what its values
            mean. If it holds more than one value besides the favorable ones, each must be listed.
            Empty cells are left out, unless a list holds `""`.
        reference: The group to measure against, such as `{"sex": "Male"}`. A table whose columns
            it does not all name uses the comparable group with the highest rate.
        score, cutoff, higher_is_favorable: In place of `decision`. A row is favorable when its
            score is strictly above `cutoff`, or below it if `higher_is_favorable` is False.
        truth, truth_favorable, truth_unfavorable, truth_ignore: True outcomes, for error rates.
        strata: Columns within whose values groups are compared like for like.
        count: A column of row counts, for a log that is already tallied.
        id_column: A column in which no id may repeat.
        unknown: Values that mean "not stated", for all sensitive columns or by column.
        bins: Cut points for numeric sensitive or strata columns, such as `{"age": [40, 62]}`.
        time, period: A column of dates, for a trend; by month unless `period` says otherwise.
        group_probabilities: In place of `sensitive`: columns of estimated membership.
        min_share: A group with a smaller share of the rows is shown but not compared.
        min_impact_ratio: The limit that each group's ratio of rates is held against.
        confidence: The level of every interval. One minus it is the level of every test.
        max_groups: The most groups in a table.
        max_audit_cells: The most groups times strata, and groups times periods, in all tables.

    Raises:
        InputError: The options or the log cannot be used; the message says why.
    """
    log = as_log(data)

    def columns(field: str, names: Names | None) -> list[str]:
        return [log.find(name, field) for name in listed(names)]

    def column(field: str, name: str | None) -> str | None:
        return None if name is None else log.find(name, field)

    outcome = read.read_outcome(log.find, "decision", decision, favorable, unfavorable, ignore)
    truth_lists = truth_favorable, truth_unfavorable, truth_ignore
    group_columns = columns("sensitive", sensitive)
    options = Options(
        decision=read.read_decision(log.find, outcome, score, cutoff, higher_is_favorable),
        truth=read.read_outcome(log.find, "truth", truth, *truth_lists, prefix="truth_"),
        sensitive=group_columns,
        group_probabilities=columns("group_probabilities", group_probabilities),
        strata=columns("strata", strata),
        count=column("count", count),
        id_column=column("id_column", id_column),
        time=column("time", time),
        period=read.read_period(period, time),
        reference=read.read_reference(log.find, reference or {}, group_columns),
        unknown=read.read_unknown(log.find, unknown, group_columns),
        bins=read.read_bins(log.find, bins or {}),
        min_share=float(min_share),
        min_impact_ratio=float(min_impact_ratio),
        confidence=float(confidence),
        max_groups=max_groups,
        max_audit_cells=max_audit_cells,
    )

    counts = tally(log.select(options.kinds()), options)
    reading = read_cells(counts, options)
    tables = audit_tables(reading.cells, reading.rows, options)
    figures = AuditResult(
        rows=reading.rows,
        confidence=options.confidence,
        min_impact_ratio=options.min_impact_ratio,
        min_share=options.min_share,
        groups_estimated=bool(options.group_probabilities),
        cutoff=reading.cutoff,
        tables=tables,
        findings=[],
    )
    doubts = [*caveats(reading, figures, options), *left_out_findings(counts, figures, options)]
    return conclude(replace(figures, findings=doubts))
