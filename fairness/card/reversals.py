"""Warnings that a feature counts the wrong way round: in the served rule, or in `directions`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from fairness.card.evidence import Calibration
from fairness.core.arrays import Bools, Floats, Ints, rising
from fairness.core.errors import listing, quote
from fairness.data.encoding import FIRST_CODE, Column, Feature, Matrix
from fairness.data.sample import Sample
from fairness.learners import LEARNERS
from fairness.learners.training import Trainer
from fairness.rules.rule import Rule
from fairness.scorers.additive import Additive
from fairness.scorers.base import Scorer
from fairness.scorers.blend import Blend
from fairness.serving.results import Notice

REVERSED_SHARE = 0.01
# At most this many declined applicants are moved. They are in random order.
MOVED_ROWS = 1000
# A number with more values than this is tried at as many quantiles, both ends included.
NUMBER_VALUES = 7
# Trees are slow to ask, so they are tried at only this many of a category's commonest values.
TREE_CATEGORIES = 24
# A direction is doubted if the outcomes go against it by this many standard errors.
STANDARD_ERRORS = 3

# A feature's position, some rows, and a new value for each -> those rows' new scores.
Rescore = Callable[[int, Ints, Column], Floats]


def reversed_features(served: Calibration, trainer: Trainer | None = None) -> Iterator[Notice]:
    """A blind rule holds the unconstrained model. For any other, it is fitted by `trainer`."""
    options, rule, sample = served.options, served.rule, served.sample
    learner = options.learner
    # A baseline is the unconstrained model, and a caller's own model shows no features.
    if options.method.name == "baseline" or not learner.learns or learner.name not in LEARNERS:
        return
    if isinstance(rule.scorer, Blend):
        unconstrained = rule.scorer.outcome
    elif trainer is None:
        return
    else:
        unreported = replace(trainer, on_fit=lambda: None)
        unconstrained = unreported.fit(learner, seed=options.seed, blind=True).scorer
    approved = rule.favorable(served.scores, sample.groups, sample.draws)
    declined = sample.take(np.flatnonzero(~approved)[:MOVED_ROWS])
    if not len(declined):
        return
    counts = _count_reversals(rule, unconstrained, declined, sample.matrix)
    named = [
        f"{quote(name)} ({count:,})"
        for name, count in sorted(counts.items(), key=lambda item: -item[1])
        if count > REVERSED_SHARE * len(declined)
    ]
    if named:
        learners = "" if learner.takes_directions else ", with the learner 'logistic' or 'boosting'"
        yield Notice(
            "reversed_feature",
            f"Of {len(declined):,} declined applicants tried, some are approved once one feature "
            f"changes to a value that the unconstrained model likes less: {', '.join(named)}. "
            f"State what must never count against an applicant in `directions`{learners}.",
        )


def directions_against_outcomes(sample: Sample, *, is_score: bool = False) -> Iterator[Notice]:
    """A direction given backwards silences its feature, in the baseline too: no figure shows it."""
    known, names = sample.with_outcomes(), []
    for feature, column in zip(known.matrix.features, known.matrix.columns, strict=True):
        if feature.direction:
            present = _has_value(feature, column)
            trend = rank_trend(column[present], known.labels[present])
            if feature.direction * trend < -STANDARD_ERRORS:
                names.append(feature.name)
    if names:
        option = "higher_is_favorable" if is_score else "directions"
        effect = "" if is_score else " If it is meant, the feature may count for nothing."
        yield Notice(
            "direction_against_outcomes",
            f"In {listing(names)}, the values that `{option}` calls better go with worse "
            f"outcomes. Check that the direction is not backwards.{effect}",
        )


def rank_trend(values: Column, labels: Bools) -> float:
    """The z of the rank-sum test: positive if favorable rows have the higher values."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) < 2 or labels.all() or not labels.any():
        return 0.0
    ranks = (np.cumsum(counts) - counts / 2)[places]
    return float(np.corrcoef(ranks, labels)[0, 1] * np.sqrt(len(labels) - 1))


def _count_reversals(
    rule: Rule, unconstrained: Scorer, declined: Sample, everyone: Matrix
) -> dict[str, int]:
    """Per feature, the applicants whom some less liked value of it gets approved."""
    matrix, blind = declined.matrix, np.zeros_like(declined.groups)
    liked = unconstrained.scores(matrix, blind)
    like = _rescoring(unconstrained, matrix, blind)
    score = _rescoring(rule.scorer, matrix, rule.visible(declined.groups))
    counts, categories = {}, None if isinstance(unconstrained, Additive) else TREE_CATEGORIES
    for i, feature in enumerate(matrix.features):
        # An empty cell is neither better nor worse than a value, so it is not moved.
        movers = np.flatnonzero(_has_value(feature, matrix.columns[i]))
        tried = _values_to_try(feature, everyone.columns[i], categories)
        rows, values = np.repeat(movers, len(tried)), np.tile(tried, len(movers))
        # The margin keeps rounding from making a value worse than itself.
        worse = like(i, rows, values) < liked[rows] - 1e-9
        rows, values = rows[worse], values[worse]
        draws = None if declined.draws is None else declined.draws[rows]
        approved = rule.favorable(score(i, rows, values), declined.groups[rows], draws)
        counts[feature.name] = len(np.unique(rows[approved]))
    return counts


def _has_value(feature: Feature, column: Column) -> Column:
    return ~np.isnan(column) if feature.is_number else column >= FIRST_CODE


def _values_to_try(feature: Feature, column: Column, categories: int | None) -> Column:
    present = column[_has_value(feature, column)]
    if not feature.is_number:
        counts = np.bincount(present)
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:categories]
    ordered = rising(present)
    if np.count_nonzero(ordered[1:] != ordered[:-1]) >= NUMBER_VALUES:
        ordered = ordered[np.rint(np.linspace(0, len(ordered) - 1, NUMBER_VALUES)).astype(int)]
    return np.unique(ordered)


def _rescoring(scorer: Scorer, matrix: Matrix, groups: Ints) -> Rescore:
    """A sum of terms changes in one term only, which keeps a wide table's test linear in time."""
    if isinstance(scorer, Blend):
        parts = [_rescoring(each, matrix, groups) for each in (scorer.outcome, *scorer.memberships)]
        return lambda i, rows, values: scorer.combine([part(i, rows, values) for part in parts])
    scores = scorer.scores(matrix, groups)

    def rescore(i: int, rows: Ints, values: Column) -> Floats:
        own = groups[rows]
        if isinstance(scorer, Additive):
            term = scorer.terms[i].values
            return scores[rows] + (term(values, own) - term(matrix.columns[i][rows], own))
        columns = list(matrix.take(rows).columns)
        columns[i] = values
        return scorer.scores(Matrix(matrix.features, tuple(columns)), own)

    return rescore
