import numpy as np
import polars as pl
import pytest

from fairness.data.outcomes import Labels
from fairness.learners.training import Trainer
from fairness.methods.options import resolve_options
from fairness.model.task import Task, prepare


@pytest.mark.parametrize("method", ["thresholds", "group_blind"])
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
    options = resolve_options({"method": method, **learner})
    sample = prepare(frame, task, options).sample.shuffled(0)
    rule = options.fit(Trainer(sample))
    assert np.array_equal(rule.served_scores, rule.scores(sample.matrix, sample.groups))
