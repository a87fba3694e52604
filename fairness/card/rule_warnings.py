"""Warnings about what the served rule does, on its own rows and on held-out ones."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from fairness.card.evidence import Evidence
from fairness.card.goal_warnings import goal_warnings
from fairness.card.tally import Tally, shares
from fairness.core.arrays import Bools
from fairness.core.errors import listing
from fairness.core.metrics import FOUR_FIFTHS
from fairness.data.groups import describe
from fairness.methods.options import Options
from fairness.rules.search import MIN_CUT_ROWS, TRIVIAL_SHARE, has_own_cut
from fairness.rules.windows import SMALL_GROUP_ROWS, allowed_misses
from fairness.scorers.blend import Blend
from fairness.scorers.imported import Imported
from fairness.serving.results import Notice

# Below this many rows, a group's rate on new applicants can be off by 0.1.
FEW_ROWS = 100
UNSTEADY_RATE, UNSTEADY_FIXED_RATE = 0.1, 0.05
UNSTABLE_SHARE = 0.1
# A blind rule is costly if it loses this share of the baseline's lead over a constant.
COSTLY_SHARE = 0.5
FALSE_ALARMS = 0.01
# A smaller difference between two ratios or gaps is lost in rounding to two decimals.
VISIBLE = 0.005


def rule_warnings(evidence: Evidence) -> Iterator[Notice]:
    yield from _trivial(evidence)
    if evidence.baseline is not None:
        yield from less_fair(
            evidence.trial.tally, evidence.baseline.tally, evidence.options, "held-out"
        )
    yield from _gap_without_goal(evidence)
    missed = list(goal_warnings(evidence))
    yield from missed
    if not any(notice.code in ("tie_gap", "gap_remains") for notice in missed):
        yield from _gap_on_unseen_rows(evidence)
    yield from _unsteady_rate(evidence)
    yield from _small_groups(evidence)
    yield from _unstable(evidence)
    yield from _costly_blindness(evidence)


def name_groups(evidence: Evidence, which: Bools) -> str:
    return listing(describe(evidence.groups.named(g)) for g in np.flatnonzero(which).tolist())


def single_label_groups(evidence: Evidence) -> Iterator[Notice]:
    tally = evidence.training
    alike = (tally.favorable == 0) | (tally.favorable == tally.labelled)
    if (which := alike & (tally.labelled > 0)).any():
        yield Notice(
            "single_label_group",
            f"All rows of {name_groups(evidence, which)} have the same outcome, so the ranking "
            "within such a group cannot be learned from it or checked.",
        )


def _trivial(evidence: Evidence) -> Iterator[Notice]:
    goal, held = evidence.options.goal, evidence.trial.tally
    rate = evidence.training.approved.sum() / len(evidence.sample)
    advice = "Set `selection_rate`, or give the costs of the two errors as `objective`."
    if goal.selection_rate is None and held.rows.any():
        rate = max(rate, held.approved.sum() / held.rows.sum(), key=lambda each: abs(each - 0.5))
    unasked = goal.selection_rate is None and min(rate, 1 - rate) < TRIVIAL_SHARE
    if unasked or rate in (0, 1):
        message = f"The rule approves {rate:.1%} of applicants, so it hardly decides. {advice}"
        yield Notice("trivial_rule", message)
        return
    favorable, unfavorable = held.favorable.sum(), (held.labelled - held.favorable).sum()
    if held.follows_outcomes:
        known = held.coverage[1]
        yield Notice(
            "declines_unmeasured",
            f"Of the applicants whom the rule declines, {known:.1%} have an outcome. So its wrong "
            "declines go unseen, and accuracy, recall and the opportunity gap can look far better "
            "than they are.",
        )
        return
    if not favorable or not unfavorable:
        return
    costs = goal.costs(evidence.sample.known_labels)
    prices = np.array([costs.false_approval_cost, costs.false_denial_cost])
    if goal.selection_rate is None:
        if prices @ held.errors >= min(prices * [unfavorable, favorable]):
            message = "On held-out rows, the rule does no better than one decision for everyone."
            yield Notice("trivial_rule", f"{message} {advice}")
    elif held.hits.sum() / favorable <= held.false_approvals.sum() / unfavorable:
        message = "On held-out rows, the rule does no better than chance. It needs better features."
        yield Notice("trivial_rule", message)


def less_fair(rule: Tally, baseline: Tally, options: Options, rows: str) -> Iterator[Notice]:
    """Both tallies are of the same `rows`: the held-out or the training ones."""
    tallies, opportunity = (rule, baseline), options.goal.equal_opportunity
    # A tiny group can set both rules' extremes, and so hide what happens between the others.
    for least_rows in (1, SMALL_GROUP_ROWS):
        own, before = (_disparities(each, least_rows, opportunity=opportunity) for each in tallies)
        worse = [
            f"the {name} is {abs(own[name]):.3f}, against {abs(before[name]):.3f}"
            for name in own
            if own[name] > before[name] + VISIBLE
        ]
        if worse:
            among = f" among groups of {least_rows} rows or more" if least_rows > 1 else ""
            lower_tau = "a lower `tau`, " if options.get("tau") else ""
            yield Notice(
                "less_fair_than_baseline",
                f"On {rows} rows, this rule is less fair{among} than the same learner with no "
                f"constraint: {', and '.join(worse)}. Consider {lower_tau}another method, or no "
                "constraint.",
            )
            return


def _disparities(tally: Tally, least_rows: int, *, opportunity: bool) -> dict[str, float]:
    """Measures that are higher where a rule is less fair. So the ratio is negated."""
    judged = tally.rows >= least_rows
    if not judged.any():
        return {}
    rates = tally.rates[judged]
    found = {
        "impact ratio": -rates.min() / rates.max() if rates.any() else -1.0,
        "widest gap in approval rates": np.ptp(rates),
    }
    if opportunity and (judged := tally.favorable >= least_rows).any():
        hit_rates = shares(tally.hits, tally.favorable)[judged]
        found["widest gap in true-positive rates"] = np.ptp(hit_rates)
    return found


def _gap_without_goal(evidence: Evidence) -> Iterator[Notice]:
    """A method that promises no parity cannot miss it, though it is chosen to narrow the gap."""
    method = evidence.options.method
    # A plain fit is a yardstick. An import is the model in use.
    is_yardstick = method.name == "baseline" and not isinstance(evidence.rule.scorer, Imported)
    if not (is_yardstick or method.promises_parity):
        yield from low_ratio(evidence)


def low_ratio(evidence: Evidence) -> Iterator[Notice]:
    held = evidence.trial.tally
    rates = held.rates[held.rows >= SMALL_GROUP_ROWS]
    if len(rates) and rates.min() < FOUR_FIFTHS * rates.max():
        yield Notice(
            "low_impact_ratio",
            "This method does not hold the decisions to parity, and on held-out rows it leaves an "
            f"impact ratio under four fifths: {rates.min():.1%} approved in one group, and "
            f"{rates.max():.1%} in another. The method 'thresholds' can close the gap, but reads "
            "the attribute at each decision, which the law may bar.",
        )


def _gap_on_unseen_rows(evidence: Evidence) -> Iterator[Notice]:
    if not evidence.options.method.promises_parity:
        return
    goal, forecast, held = evidence.options.goal, evidence.forecast, evidence.trial.tally
    rates, sizes = forecast.rates, forecast.sizes
    if goal.equal_opportunity:
        rates, sizes = shares(held.hits, held.favorable), held.favorable / 2
    judged = np.flatnonzero(sizes >= 1)
    rates, sizes = rates[judged], sizes[judged]
    if len(judged) < 2:
        return
    pooled = np.average(rates, weights=sizes)
    errors = np.sqrt(pooled * (1 - pooled) * (1 / sizes[:, None] + 1 / sizes))
    z = -ndtri(FALSE_ALARMS / (len(sizes) * (len(sizes) - 1)))
    rounding = allowed_misses(evidence.training.rows)[judged]
    excess = goal.lowest_allowed(rates - rounding)[:, None] - rates - rounding - z * errors
    if excess.max() > 0:
        pair = np.isin(np.arange(len(held.rows)), judged[list(divmod(excess.argmax(), len(sizes)))])
        advice = "Use `calibration: cross_fitted`, or a" if _could_cross_fit(evidence) else "Use a"
        yield Notice(
            "held_out_gap",
            f"On held-out rows, the gap between {name_groups(evidence, pair)} is larger than "
            f"chance explains. {advice} simpler learner, or recalibrate on recent applicants.",
        )


def _could_cross_fit(evidence: Evidence) -> bool:
    options = evidence.options
    return bool(options.get("calibration") == "training")


def _unsteady_rate(evidence: Evidence) -> Iterator[Notice]:
    options, held = evidence.options, evidence.trial.tally
    if "selection_rate" not in options.applicable or not (rows := held.rows.sum()):
        return
    served, folds = evidence.chances.mean(), held.approved.sum() / rows
    beyond_chance = abs(served - folds) - rows**-0.5
    if options.goal.selection_rate is None:
        if beyond_chance > UNSTEADY_RATE:
            yield Notice(
                "unsteady_rate",
                f"The served rule approves {served:.1%} of applicants, but the rules behind the "
                f"held-out figures approved {folds:.1%}, so those figures describe it poorly. The "
                "rate hangs on the sample: fix it with `selection_rate`.",
            )
    elif beyond_chance > UNSTEADY_FIXED_RATE:
        yield Notice(
            "unsteady_rate",
            f"The cut approves {served:.1%} of the rows that it was set on, but {folds:.1%} of "
            "held-out rows were approved. So new applicants may not get the rate that was set, "
            "and the held-out gap is that of another rate. Check both on recent applicants.",
        )


def _small_groups(evidence: Evidence) -> Iterator[Notice]:
    options, scorer = evidence.options, evidence.rule.scorer
    sizes = evidence.counted_rows
    rows = "favorable rows" if options.goal.equal_opportunity else "rows"
    untreated, treatment = np.zeros(len(sizes), dtype=bool), ""
    if isinstance(scorer, Blend):
        untreated = ~np.isin(np.arange(len(sizes)), scorer.balanced)
        treatment = "The rule balances only the larger groups"
    elif "constraint" in options.applicable:
        untreated = sizes < MIN_CUT_ROWS if evidence.recalibrated else ~has_own_cut(sizes)
        cut = "keeps its earlier cut" if evidence.recalibrated else "is cut on all groups' rows"
        treatment = f"A group with fewer than {MIN_CUT_ROWS} {rows} {cut}"
    if untreated.any():
        message = f"{treatment}, so parity is not assured for {name_groups(evidence, untreated)}."
        yield Notice("small_group", message)
    if (few := (sizes < FEW_ROWS) & ~untreated).any():
        yield Notice(
            "small_group",
            f"There are fewer than {FEW_ROWS} {rows} of {name_groups(evidence, few)}. Such a "
            "group's rate among new applicants may be far from the one here: see its "
            "`cvs_interval`. More rows, or fewer and larger groups, would narrow it.",
        )


def _unstable(evidence: Evidence) -> Iterator[Notice]:
    rule, groups = evidence.rule, evidence.sample.groups
    served, unseen = (
        rule.favorable(s, groups) for s in (evidence.scores, evidence.calibration_scores)
    )
    if (share := np.mean(served != unseen)) > UNSTABLE_SHARE:
        yield Notice(
            "unstable_scores",
            f"The fold scorers disagree widely: {share:.0%} of the training rows are decided "
            "otherwise by the scorer that did not see them. Trust the held-out figures only, and "
            "try a higher `l2` or a simpler learner.",
        )


def _costly_blindness(evidence: Evidence) -> Iterator[Notice]:
    if evidence.baseline is None or not isinstance(evidence.rule.scorer, Blend):
        return
    held = evidence.trial.tally
    rows, favorable = held.labelled.sum(), held.favorable.sum()
    errors, fewest = sum(held.errors), sum(evidence.baseline.tally.errors)
    lead = abs(min(favorable, rows - favorable) - fewest)
    if errors - fewest > max(COSTLY_SHARE * lead, 0.02 * rows):
        yield Notice(
            "costly_blindness",
            f"Parity without the group is costly here: held-out accuracy falls from "
            f"{1 - fewest / rows:.3f} to {1 - errors / rows:.3f}, since the features say little "
            "about the group. Allow a `tolerance` or, where the law permits, use 'thresholds'.",
        )
