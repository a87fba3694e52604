"""What a filed report must record: the source, the rows, the request and each figure's method."""

import json

from fairness.audit import wording as say
from fairness.audit.results import Finding, Severity
from fairness.core.errors import listing, quote
from service.audits.schemas import Audit
from service.kit.schemas import as_list

SEVERITIES: dict[Severity, str] = {"high": "High", "medium": "Medium", "note": "Note"}
NO_FINDINGS = (
    "Over the whole log, no ratio is below the limit, and no rate differs significantly from the "
    "reference's."
)
DISCLAIMER = (
    "This report gives counts, figures and findings. It is not a legal opinion: a gap does not "
    "show its cause, and the absence of a finding does not show that there is no gap."
)

_SOURCES = {
    "dataset": "Uploaded file",
    "file": "File",
    "records": "Records sent with the request",
    "model": "A model's decision log",
    "selection": "A selection",
}


_TOPICS = {
    "Impact ratios below the limit": (
        "below_min_ratio",
        "reference_below_min_ratio",
        "pair_below_min_ratio",
    ),
    "Statistically significant differences": ("significant_difference",),
    "Like-for-like comparison": (
        "stratified_reversal",
        "hidden_by_pooling",
        "explained_by_strata",
        "strata_inconclusive",
        "sparse_strata",
        "strata_differ",
        "no_shared_stratum",
    ),
    "Error rates": ("error_rate_gap", "selective_truth"),
    "Over time": ("period_below_min_ratio",),
    "Too small to tell": ("too_small_to_tell",),
}


def topic(finding: Finding) -> str:
    """The heading that a finding stands under."""
    return next((name for name, codes in _TOPICS.items() if finding.code in codes), "The data")


def scope(audit: Audit) -> list[tuple[str, str]]:
    """What was audited, for the head of a report."""
    request, rows = audit.request, audit.rows
    if cutoff := audit.cutoff:
        side = "above" if cutoff.higher_is_favorable else "below"
        median = " (the median)" if request["cutoff"] == "median" else ""
        rule = f"{quote(request['score'])} is {side} {say.plain_number(cutoff.value)}{median}"
    else:
        values = as_list(request["favorable"])
        rule = f"{quote(request['decision'])} is {'one of ' * (len(values) > 1)}{listing(values)}"
    rate = say.percent(rows.favorable / rows.analyzed)
    # Rows that reading skipped are in no count, so the head must point to them.
    notes = len(audit.source.notes)
    noted = [("Notes on the file", f"{notes:,}; see “Reading noted”")] if notes else []
    return [
        ("Decision log", audit.source.name),
        *noted,
        ("Rows analyzed", f"{rows.analyzed:,} of {rows.total:,}"),
        ("Favorable when", f"{rule}: {say.rows(rows.favorable)}, or {rate}"),
        ("Impact ratio limit", f"{audit.min_impact_ratio:g}"),
        ("Confidence level", f"{audit.confidence * 100:g}%"),
    ]


def row_counts(audit: Audit) -> list[tuple[str, float]]:
    rows = audit.rows
    counts: list[tuple[str, float | None]] = [
        ("Rows in the log", rows.total),
        ("Left out: no decision", rows.excluded.missing_decision),
        ("Left out: decision listed to ignore", rows.excluded.ignored),
        ("Analyzed", rows.analyzed),
        *((f"Analyzed, {say.columns(t.sensitive)} not stated", t.unknown) for t in audit.tables),
        ("Analyzed, without a true outcome", rows.missing_truth),
        ("Analyzed, without a stratum", rows.missing_stratum),
        ("Analyzed, without a time", rows.missing_time),
    ]
    return [(name, count) for name, count in counts if count is not None]


def provenance(audit: Audit) -> list[tuple[str, str]]:
    source = audit.source
    return [
        ("Audit id", audit.id),
        ("Made", f"{audit.created_at:%Y-%m-%d %H:%M:%S} UTC, by {audit.created_by}"),
        ("Software", f"Evenhand {audit.software_version}"),
        ("Source", f"{_SOURCES[source.kind]}: {source.name} ({say.rows(source.rows)})"),
        *([("SHA-256", source.sha256)] if source.sha256 else []),
        *(("Reading noted", note) for note in source.notes),
        ("Request", json.dumps(audit.request, ensure_ascii=False)),
    ]


def methods(audit: Audit) -> list[tuple[str, str]]:
    """How each figure of this audit was computed."""
    tested, rows = not audit.groups_estimated, audit.rows
    alpha = say.significance_level(audit.confidence)
    entries = [
        (True, "Rate", "Favorable decisions over rows, with Wilson's score interval."),
        (
            True,
            "Reference",
            "The group that the request names, or else the comparable one with the highest rate.",
        ),
        (
            True,
            "Lowest impact ratio",
            "The lowest rate of any compared group over the highest of a comparable one, whatever "
            "the reference. A group is comparable if a minimum share admits it. Without one, it "
            "needs 30 rows (unless fewer than two groups have that many), or a rate significantly "
            "above the best such group's (Fisher, Holm). A value that looks like “not stated” is "
            "not comparable where two other groups are.",
        ),
        (
            True,
            "Impact ratio",
            "The group's rate over the reference's, with Koopman's score interval. It is compared "
            "with the limit in exact fractions.",
        ),
        (
            True,
            "CVS",
            "The Calders-Verwer score: the reference's rate minus the group's, with Newcombe's "
            "interval. A table's CVS is the one largest in size; its interval is widened "
            "(Bonferroni) for having picked it. Other intervals hold one at a time.",
        ),
        (
            True,
            "NMI",
            "The mutual information of decision and group over the geometric mean of their "
            "entropies: 0 when they are independent. A small group barely moves it.",
        ),
        (
            True,
            "Shortfall",
            "The further favorable decisions that the group would have at the reference's rate.",
        ),
        (
            tested,
            "Z and p",
            "The pooled two-proportion Z, and Fisher's two-sided exact test. A difference is "
            f"significant when its adjusted p is below {alpha:g}.",
        ),
        (
            tested,
            "Adjusted p",
            "Holm's adjustment over all the audit's tables, for each kind of test. Where the "
            "reference was picked from the data, every pair of the table's groups counts.",
        ),
        (
            audit.min_share > 0,
            "Small groups",
            f"A group under {audit.min_share * 100:g}% of the analyzed rows keeps its count and "
            "rate and enters NMI, but is not compared and cannot be the reference.",
        ),
        (
            rows.missing_truth is not None,
            "Error rates",
            "The share decided favorably among rows whose true outcome was favorable "
            "(true-positive rate, TPR) and unfavorable (false-positive rate, FPR), with Wilson's "
            "intervals. Each is tested against the reference's.",
        ),
        (
            audit.cutoff is not None,
            "Scores",
            "A favorable score is strictly beyond the cutoff; a median is that of all analyzed "
            "rows. The standardized mean difference is the group's mean minus the reference's, "
            "over their pooled standard deviation.",
        ),
        (
            rows.missing_stratum is not None,
            "Like for like",
            "Mantel-Haenszel figures over the strata that hold both groups: the rate difference "
            "(Sato's interval), the group's odds over the reference's (Robins-Breslow-Greenland "
            "interval), and the test with continuity correction. Homogeneity is Breslow and Day's "
            "test that the odds ratio is the same in every stratum.",
        ),
        (
            rows.missing_time is not None,
            "Trend",
            "Each period against the reference of the whole log; findings also hold each group "
            "against the period's own best. Weeks start on Monday.",
        ),
        (
            audit.groups_estimated,
            "Estimated groups",
            "Groups were estimated, not observed. Each row counts in each group by its "
            "probability, and intervals treat those sums as counts. No exact test applies.",
        ),
    ]
    return [(figure, method) for applies, figure, method in entries if applies]
