"""The quick ways to score and explain trees, against LightGBM's own."""

import pickle

import lightgbm
import numpy as np
import pytest

from fairness.scorers import trees
from fairness.scorers.single_row import SingleRowPredictor
from fairness.scorers.tree_shap import TreeShap
from fairness.serving.deciding import decide_records
from tests.support.applicants import QUICK_TREES, applicants, fit

WIDTH = 12


def table(rows, seed, *, most_codes, empty):
    random = np.random.default_rng(seed)
    cells = random.normal(size=(rows, WIDTH))
    cells[:, 2] = cells[:, 2].round()
    cells[:, :empty][random.random((rows, empty)) < 0.2] = np.nan
    cells[:, -2], cells[:, -1] = random.integers(0, (most_codes, 3), (rows, 2)).T
    return cells


@pytest.mark.parametrize(("leaves", "least_rows"), [(2, 5), (24, 5), (300, 1), (8, 10**6)])
def test_values_and_scores_are_lightgbms(leaves, least_rows):
    """New rows have codes and empty cells that training had not. The last trees cannot split."""
    past = table(2000, 0, most_codes=70, empty=2)
    signal = np.nan_to_num(past[:, :-2], nan=2).sum(axis=1) + 3 * (past[:, -2] % 3 - past[:, -1])
    rows = lightgbm.Dataset(past, signal > 0, categorical_feature=[WIDTH - 2, WIDTH - 1])
    options = {"num_leaves": leaves, "min_data_in_leaf": least_rows, "min_data_per_group": 5}
    booster = lightgbm.train({"objective": "binary", "verbosity": -1, **options}, rows, 12)
    new = table(150, 1, most_codes=130, empty=6)

    shap = TreeShap([booster.model_to_string()], WIDTH)
    values = shap.values(new)
    assert values == pytest.approx(booster.predict(new, pred_contrib=True)[:, :-1], abs=1e-10)
    assert np.array_equal(np.vstack([shap.values(row[None]) for row in new]), values)
    predictor = SingleRowPredictor(booster)
    scores = [predictor.raw_score(row.tobytes()) for row in new]
    assert scores == booster.predict(new, raw_score=True).tolist()


def test_a_model_too_large_for_arrays_and_a_pickled_one_give_the_same_reasons(monkeypatch):
    frame = applicants(600)
    model, records = fit(frame, QUICK_TREES), frame.head(5).to_dicts()
    quick = decide_records(model, records, explain=True)
    monkeypatch.setattr(trees, "_MOST_LEAVES_IN_ARRAYS", 0)
    slow = decide_records(pickle.loads(pickle.dumps(model)), records, explain=True)
    for one, other in zip(quick, slow, strict=True):
        assert (one.score, one.base_value) == (other.score, pytest.approx(other.base_value))
        found = {each.feature: each.contribution for each in one.reasons}
        assert found == pytest.approx({each.feature: each.contribution for each in other.reasons})
