"""A group against the reference within strata: Mantel-Haenszel figures and Breslow-Day."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from fairness.audit import sections as show
from fairness.audit import wording as say
from fairness.audit.analysis import Analysis, Lacking
from fairness.audit.disparity import Study
from fairness.audit.findings import Pair, gap, worst_first
from fairness.audit.intervals import critical_z
from fairness.audit.options import FindColumn, read_columns
from fairness.audit.rates import Counts
from fairness.audit.results import (
    AuditResult,
    AuditTable,
    Finding,
    GroupResult,
    Severity,
    Stratified,
    Stratum,
    figure,
    interval,
)
from fairness.audit.sections import Chart, Column, Mark, Panel, Section
from fairness.audit.settings import Columns
from fairness.audit.tally import Frame
from fairness.core.arrays import Floats
from fairness.core.errors import InputError, listing
from fairness.core.settings import Settings, option
from fairness.data.categories import MISSING
from fairness.data.groups import form_groups

# Like-for-like figures from under this share of a group do not speak for the rest of it.
_LEAST_COVERAGE = 0.5
_MOST_CHARTS = 2
_COLUMNS = [
    show.GROUP,
    Column("Pooled CVS", "pooled", "decimal"),
    Column("CVS within strata", "cvs", "decimal", interval=True),
    Column("Odds ratio", "odds_ratio", "decimal", interval=True),
    Column("p", "p_value", "p"),
    show.ADJUSTED,
    Column("Homogeneity p", "homogeneity_p_value", "p"),
    Column("Homogeneity, adjusted p", "homogeneity_p_value_adjusted", "p"),
]
_STRATUM_COLUMNS = [
    show.GROUP,
    Column("Stratum", "name", "text"),
    *show.COUNTS,
    Column("Rate", "rate", "percent"),
    Column("Reference rows", "reference_rows", "count"),
    Column("Reference favorable", "reference_favorable", "count"),
    Column("Reference rate", "reference_rate", "percent"),
]
_METHOD = (
    "Mantel-Haenszel figures over the strata that hold both groups: the rate difference (Sato's "
    "interval), the group's odds over the reference's (Robins-Breslow-Greenland interval), and "
    "the test with continuity correction. Homogeneity is Breslow and Day's test that the odds "
    "ratio is the same in every stratum."
)


class StrataSettings(Settings):
    strata: Columns | None = option(
        "Compare like with like, within",
        "Such as the department. A pooled gap can hide or reverse the gaps within.",
        column=True,
    )


class LikeForLike(Analysis):
    label = "Like-for-like comparison"
    settings = StrataSettings
    method = "Like for like", _METHOD
    codes = (
        *("stratified_reversal", "hidden_by_pooling", "sparse_strata", "strata_inconclusive"),
        *("explained_by_strata", "strata_differ", "no_shared_stratum"),
    )
    lacking = Lacking("missing_stratum", "a stratum", "like-for-like figures")

    def __init__(self, given: StrataSettings, find: FindColumn) -> None:
        self.columns = read_columns(given, find, "strata")
        self.uses = [("strata", column, "grouping") for column in self.columns]

    def read(self, frame: Frame) -> None:
        most = frame.options.max_audit_cells
        why = f"`max_audit_cells` allows {most:,} counts."
        frame.add_groupings("strata", self.columns, most, "too_many_cells", why)
        frame.splits["strata"] = "strata"

    def measure(self, study: Study) -> None:
        most, confidence = study.options.max_audit_cells, study.options.confidence
        values = study.cells.categories("strata", self.columns)
        try:
            strata, codes = form_groups(values, max_groups=most)
        except InputError as error:
            detail = (
                f"The values of {listing(self.columns)} form more strata than the {most:,} counts "
                "that `max_audit_cells` allows. Use fewer columns."
            )
            raise InputError("too_many_cells", detail, "strata") from error
        study.counts["missing_stratum"] = study.cells.total(codes == MISSING)
        names, groups = [strata.named(code) for code in range(len(strata))], []
        advice = "fewer strata, or bands of their values"
        for table in study.tables:
            split = study.split(table, "strata", codes, len(strata), advice)
            for g, r in table.pairs():
                counts = np.concatenate([split[..., g], split[..., r]])
                within = stratify(names, counts, confidence=confidence, tests=study.tests)
                table.figures[g]["stratified"] = within
                groups.append(table.figures[g])
        for key in ("p_value", "homogeneity_p_value"):
            adjusted = study.adjust([getattr(group["stratified"], key) for group in groups])
            for group, p in zip(groups, adjusted, strict=True):
                group["stratified"] = replace(group["stratified"], **{f"{key}_adjusted": p})

    @staticmethod
    def findings(audit: AuditResult) -> Iterator[Finding]:
        for pair in worst_first(audit):
            if pair.group.stratified:
                yield from _strata(pair, pair.group.stratified)

    @staticmethod
    def sections(audit: AuditResult, table: AuditTable) -> Iterator[Section]:
        found = [(g, reference, g.stratified) for g, reference in table.pairs() if g.stratified]
        largest = sorted((each for each in found if each[2].strata), key=lambda e: -e[0].rows)
        rows = [vars(within) | {"group": g.group, "pooled": g.cvs} for g, _, within in found]
        yield Section("Like for like", _COLUMNS, rows, [_chart(*e) for e in largest[:_MOST_CHARTS]])
        rows = [
            vars(stratum) | {"group": group.group, "name": say.label(stratum.stratum)}
            for group, _, within in found
            for stratum in within.strata
        ]
        yield Section("Strata", _STRATUM_COLUMNS, rows)


def stratify(
    strata: Sequence[dict[str, str]], counts: Counts, *, confidence: float, tests: bool
) -> Stratified:
    """Compare like for like. `counts` has the shape (4, strata).

    Its rows are the group's favorable decisions and rows, then the reference's.
    """
    listed = [
        Stratum(
            stratum=stratum,
            rows=n,
            favorable=x,
            rate=x / n if n else None,
            reference_rows=n0,
            reference_favorable=x0,
            reference_rate=x0 / n0 if n0 else None,
        )
        for stratum, (x, n, x0, n0) in zip(strata, counts.T.tolist(), strict=True)
        if n or n0
    ]
    shared = counts[:, (counts[1] > 0) & (counts[3] > 0)].astype(np.float64)
    if not shared.size:
        return Stratified(strata=listed)
    figures = _rate_difference(shared, confidence)
    # A stratum where everybody got the same decision says nothing about odds.
    x, n, x0, n0 = shared
    mixed = shared[:, (x + x0 > 0) & (x + x0 < n + n0)]
    if mixed.size:
        figures |= _odds(mixed, confidence, tests=tests)
    return Stratified(strata=listed, **figures)


def _rate_difference(counts: Floats, confidence: float) -> dict[str, Any]:
    """The weighted mean of the strata's gaps, with Sato's variance, which suits sparse strata."""
    x, n, x0, n0 = counts
    total = n + n0
    weight = np.sum(n * n0 / total)
    cvs = np.sum((x0 * n - x * n0) / total) / weight
    p = np.sum((n0**2 * x - n**2 * x0 + n * n0 * (n - n0) / 2) / total**2)
    q = np.sum((x0 * (n - x) + x * (n0 - x0)) / (2 * total))
    margin = critical_z(confidence) * np.sqrt(max(cvs * p + q, 0)) / weight
    # Where no decision varies within a cell the variance is 0, which is not certainty.
    ends = interval(max(cvs - margin, -1), min(cvs + margin, 1)) if margin > 1e-7 else None
    return {"cvs": float(cvs), "cvs_interval": ends}


def _odds(counts: Floats, confidence: float, *, tests: bool) -> dict[str, Any]:
    from statsmodels.stats.contingency_tables import StratifiedTable

    x, n, x0, n0 = counts
    table = StratifiedTable(np.array([[x, n - x], [x0, n0 - x0]]))
    with np.errstate(divide="ignore", invalid="ignore"):
        odds_ratio = figure(table.oddsratio_pooled)
        ends = interval(*table.oddsratio_pooled_confint(alpha=1 - confidence))
    figures: dict[str, Any] = {"odds_ratio": odds_ratio, "odds_ratio_interval": ends}
    if not tests:
        return figures
    # As in R, the continuity correction never overshoots the excess that it corrects.
    excess = np.sum(x - n * (x + x0) / (n + n0))
    statistic = float(table.test_null_odds(correction=abs(excess) > 0.5 - 1e-9).statistic)
    figures |= {"statistic": statistic, "p_value": float(chdtrc(1, statistic))}
    if odds_ratio and len(x) > 1:
        statistic = _breslow_day(counts, odds_ratio)
        figures["homogeneity_statistic"] = figure(statistic)
        figures["homogeneity_p_value"] = figure(chdtrc(len(x) - 1, statistic))
    return figures


def _breslow_day(counts: Floats, odds_ratio: float) -> float:
    """statsmodels divides by zero at an odds ratio of 1, just where opposite gaps cancel."""
    x, n, x0, n0 = counts
    favorable = x + x0
    b = odds_ratio * (n + favorable) + n0 - favorable
    c = odds_ratio * n * favorable
    expected = 2 * c / (b + np.sqrt(b**2 + 4 * (1 - odds_ratio) * c))
    cells = np.array([expected, n - expected, favorable - expected, n0 - favorable + expected])
    return float(np.sum((x - expected) ** 2 * np.sum(1 / cells, axis=0)))


def _strata(pair: Pair, within: Stratified) -> Iterator[Finding]:
    pooled = pair.group.cvs or 0
    if within.cvs is None:
        yield pair.finding(
            "no_shared_stratum",
            "medium",
            f"{pair.applicants} share no stratum with {pair.others} {pair.counts}, so they cannot "
            "be compared like for like.",
        )
        return
    strata = say.columns(within.strata[0].stratum)
    both = (
        f"the favorable rate of {pair.applicants} is {gap(pooled)} that of {pair.others} overall "
        f"{pair.counts}, and {gap(within.cvs)} it within the same {strata}."
    )
    overall = pair.significant(pair.group.p_value_adjusted)
    alike = pair.significant(within.p_value_adjusted)
    verdict = ""
    if within.p_value_adjusted is not None:
        verdict = (
            f" The like-for-like difference is {'' if alike else 'not '}statistically significant "
            f"({pair.p(within.p_value_adjusted)})."
        )
    low, high = within.cvs_interval or (-1, 1)
    moved = not low <= pooled <= high
    sparse = list(_sparse_strata(pair, within))
    yield from sparse
    if pooled * within.cvs < -1e-15 and (alike or (not sparse and (moved or not overall))):
        severity: Severity = "high" if overall or alike else "note"
        yield pair.finding(
            "stratified_reversal", severity, f"the direction reverses: {both}{verdict}"
        )
    elif alike and not overall:
        yield pair.finding("hidden_by_pooling", "high", both + verdict)
    elif overall and not alike and not sparse:
        if moved and abs(within.cvs) < abs(pooled):
            yield pair.finding("explained_by_strata", "medium", both + verdict)
        else:
            doubt = " That is too uncertain to show that the strata explain any of the gap."
            yield pair.finding("strata_inconclusive", "medium", both + doubt)
    if pair.significant(within.homogeneity_p_value_adjusted):
        yield pair.finding(
            "strata_differ",
            "medium",
            f"the gap between {pair.applicants} and {pair.others} {pair.counts} differs by "
            f"{strata} ({pair.p(within.homogeneity_p_value_adjusted)}), so one like-for-like "
            "figure hides real differences. Read each stratum's counts.",
        )


def _sparse_strata(pair: Pair, within: Stratified) -> Iterator[Finding]:
    """The like-for-like figures must speak for most of whichever group is worse off."""
    shared = [stratum for stratum in within.strata if stratum.rows and stratum.reference_rows]
    worse, other, covered = pair.group, pair.reference, sum(s.rows for s in shared)
    if worse.rate > other.rate:
        worse, other, covered = other, worse, sum(s.reference_rows for s in shared)
    if covered < _LEAST_COVERAGE * worse.rows:
        yield pair.finding(
            "sparse_strata",
            "medium",
            f"the strata cover too few rows to explain a gap: only {say.count(covered)} of "
            f"{say.count(worse.rows)} applicants {say.whose(worse.group)} share one with those "
            f"{say.whose(other.group)}. Use fewer strata, or put numbers into bands with `bins`.",
        )


def _chart(group: GroupResult, reference: GroupResult, within: Stratified) -> Chart:
    """A group's rate beside the reference's, in each stratum and pooled."""
    every = within.strata
    largest = sorted(range(len(every)), key=lambda i: -every[i].rows)[: show.MOST_CHART_ROWS]
    strata = [every[i] for i in sorted(largest)]
    pairs = [*((s.reference_rate, s.rate) for s in strata), (reference.rate, group.rate)]
    marks = [
        Mark(row, rate, shape=shape)
        for row, rates in enumerate(pairs)
        for shape, rate in zip(("diamond", "dot"), rates, strict=True)
        if rate is not None
    ]
    caption = (
        f"Favorable rates within each stratum: applicants {say.whose(group.group)}, and the "
        "reference."
    )
    if len(strata) < len(every):
        caption += f" The group's {len(strata)} largest strata are shown."
    legend = {"dot": show.name_of(group.group), "diamond": show.name_of(reference.group)}
    rows = [*(show.name_of(stratum.stratum) for stratum in strata), "All, pooled"]
    return Chart(caption, [Panel("Favorable rate", marks)], legend, rows=rows)
