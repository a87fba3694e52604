"""An imported model, in the place that a learner has in a fit's options."""

from fairness.data.sample import Sample
from fairness.learners.base import Learner
from fairness.scorers.base import Scorer


class AlreadyTrained(Learner):
    name = "imported"
    has_probability = False
    learns = False

    def fit(self, sample: Sample, *, seed: int) -> Scorer:
        raise TypeError("An imported model is never fitted.")
