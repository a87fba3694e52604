"""The estimators with groups supplied, since scikit-learn's own checks pass none."""

import numpy as np

import fairness


def _rows(data):
    return data.shape[0] if hasattr(data, "shape") else len(np.asarray(data))


class _Grouped:
    """In training each label's rows take turns. Later all rows are in one group."""

    def fit(self, X, y):
        turns = np.ravel(np.asarray(y)).astype(str).argsort(kind="stable").argsort()
        return super().fit(X, y, sensitive_features=turns % 2)

    def score(self, X, y):
        return super().score(X, y, sensitive_features=np.zeros(_rows(X), dtype=int))

    def predict(self, X, **_):
        return super().predict(X, sensitive_features=np.zeros(_rows(X), dtype=int))

    def decision_function(self, X, **_):
        return super().decision_function(X, sensitive_features=np.zeros(_rows(X), dtype=int))


class Threshold(_Grouped, fairness.ThresholdClassifier):
    pass


class GroupBlind(_Grouped, fairness.GroupBlindClassifier):
    pass


class TwoNaiveBayes(_Grouped, fairness.TwoNaiveBayesClassifier):
    pass


class PrejudiceRemover(_Grouped, fairness.PrejudiceRemoverClassifier):
    pass


class RejectOption(_Grouped, fairness.RejectOptionClassifier):
    pass


class GapPenalty(_Grouped, fairness.GapPenaltyClassifier):
    pass
