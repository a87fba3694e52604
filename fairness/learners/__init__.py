"""Learners, by the name that a request gives them."""

from fairness.learners.base import NamedLearner
from fairness.learners.boosting import Boosting
from fairness.learners.logistic import Logistic
from fairness.learners.naive_bayes import NaiveBayes
from fairness.learners.score import GivenScore
from fairness.learners.svm import SupportVectorMachine

LEARNERS: dict[str, type[NamedLearner]] = {
    Logistic.name: Logistic,
    Boosting.name: Boosting,
    NaiveBayes.name: NaiveBayes,
    SupportVectorMachine.name: SupportVectorMachine,
    GivenScore.name: GivenScore,
}
