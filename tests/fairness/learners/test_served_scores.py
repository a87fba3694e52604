import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from fairness.data.outcomes import Labels
from fairness.learners.boosting import Boosting
from fairness.learners.training import Trainer
from fairness.methods.options import resolve_options
from fairness.model.task import Task, prepare


def fitted(**given):
    random = np.random.default_rng(0)
    number = random.normal(size=1500)
    frame = pl.DataFrame(
        {
            "number": np.where(random.random(1500) < 0.1, np.nan, number),
            "count": random.poisson(0.3, 1500),
            "category": random.zipf(1.3, 1500).astype(str),
            "group": np.where(number + random.normal(size=1500) > 0, "a", "b"),
            "outcome": number > random.logistic(size=1500),
        }
    )
    task = Task("outcome", Labels([True]), ("group",), ("number", "count", "category"))
    options = resolve_options(given)
    sample = prepare(frame, task, options).sample.shuffled(0)
    return options.fit(Trainer(sample)), sample


@pytest.mark.parametrize("method", ["thresholds", "group_blind", "gap_penalty", "baseline"])
@pytest.mark.parametrize(
    "learner",
    [
        {"learner": "logistic"},
        {"learner": "boosting", "learner_options": {"trees": 20, "min_leaf_rows": 2}},
        {"learner": "boosting", "learner_options": {"trees": 20, "monotone": {"number": 1}}},
        {"learner": "boosting", "learner_options": {"min_leaf_rows": 10_000}},
    ],
    ids=["logistic", "boosting", "monotone", "no split"],
)
def test_scores_kept_from_fitting_are_those_that_the_rule_serves(method, learner):
    rule, sample = fitted(method=method, **learner)
    assert np.array_equal(rule.served_scores, rule.scores(sample.matrix, sample.groups))


@pytest.mark.parametrize("method", ["group_blind", "gap_penalty"])
def test_folds_fitted_side_by_side_give_the_same_rule(method):
    import lightgbm  # noqa: F401  (a limit reaches only the libraries that are loaded)

    scores = {}
    for cores in (1, 2):
        with threadpool_limits(cores, "openmp"):
            rule, sample = fitted(method=method, learner="boosting", learner_options={"trees": 9})
            scores[Boosting().folds_at_once(len(sample))] = rule.served_scores
    assert np.array_equal(scores[1], scores[5])
