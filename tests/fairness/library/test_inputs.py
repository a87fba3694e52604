import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fairness import BaselineClassifier, GroupBlindClassifier, InputError, ThresholdClassifier


def margins(X, y, groups, **parameters):
    fitted = ThresholdClassifier(calibration="training", **parameters)
    fitted.fit(X, y, sensitive_features=groups)
    return fitted.decision_function(X, sensitive_features=groups)


FORMS_OF_X = {
    "pandas": lambda X: X.to_pandas(),
    "pandas with its own index": lambda X: X.to_pandas().set_index(np.arange(len(X))[::-1]),
    "pandas nullable": lambda X: X.to_pandas().convert_dtypes(),
    "pandas on Arrow": lambda X: X.to_pandas(use_pyarrow_extension_array=True),
    "pandas objects": lambda X: X.to_pandas().astype(object),
    "pandas categories": lambda X: X.to_pandas().astype({"job": "category"}),
    "pandas sparse": lambda X: X.to_pandas().astype({"debt": pd.SparseDtype(float)}),
    "pandas numbered columns": lambda X: X.to_pandas().set_axis([7, 8, 9], axis=1),
    "Polars categories": lambda X: X.cast({"job": pl.Categorical}),
    "Polars lazy": lambda X: X.lazy(),
    "awkward names": lambda X: X.rename({"income": "^.*$", "debt": "Y", "job": "^Y$"}),
    "object array": lambda X: X.to_pandas().to_numpy(),
    "list of rows": lambda X: [list(row) for row in X.rows()],
    "mapping": lambda X: X.to_dict(as_series=False),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS_OF_X)
def test_every_form_of_x_gives_the_same_model(data, form):
    found = margins(FORMS_OF_X[form](data.X), data.y, data.groups)
    np.testing.assert_array_equal(found, margins(data.X, data.y, data.groups))


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, sparse.dok_array])
def test_a_sparse_x_gives_the_dense_ones_model(data, form):
    expected = margins(data.numbers, data.y, data.groups)
    np.testing.assert_array_equal(margins(form(data.numbers), data.y, data.groups), expected)


FORMS_OF_GROUPS = {
    "list": list,
    "booleans": lambda groups: groups == "a",
    "floats in a column": lambda groups: (groups == "a").astype(float)[:, None],
    "pandas": pd.Series,
    "a name like a pattern": lambda groups: pl.Series("^s.*$", list(groups)),
    "pandas categorical": pd.Categorical,
    "pandas intervals": lambda groups: pd.cut(pd.Series(groups == "a").astype(int), 2),
    "Polars without a name": lambda groups: pl.Series(list(groups)),
    "mixed": lambda groups: [1 if group == "a" else "other" for group in groups],
}


@pytest.mark.parametrize("form", FORMS_OF_GROUPS)
def test_every_form_of_groups_gives_the_same_model(data, form):
    found = margins(data.X, data.y, FORMS_OF_GROUPS[form](data.groups))
    np.testing.assert_allclose(found, margins(data.X, data.y, data.groups), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pair", "favorable"),
    [
        ((False, True), None),
        ((-1, 1), None),
        ((0.0, 1.0), None),
        ((1, 0), 0),
        ((2, 1), 1),
        (("no", "Yes"), "yes"),
    ],
)
@pytest.mark.parametrize("form", [np.array, list, pd.Series, pl.Series, pd.Categorical])
def test_decisions_are_written_as_the_labels_were(data, pair, favorable, form):
    def decisions(y, favorable):
        return BaselineClassifier(favorable=favorable).fit(data.X, y).predict(data.X).tolist()

    found = decisions(form([pair[label] for label in data.y]), favorable)
    assert found == [pair[label] for label in decisions(data.y, None)]
    assert type(found[0]) is type(pair[0])


def test_columns_are_found_by_name_in_any_order(data):
    groups = data.frame.select("group", rich=pl.col("income") > 0)
    fitted = ThresholdClassifier(reference=("b", True)).fit(
        data.X, data.y, sensitive_features=groups
    )
    assert fitted.reference_ == {"group": "b", "rich": "true"}
    assert len(fitted.groups_) == len(fitted.biases_) == 4
    assert fitted.feature_names_in_.tolist() == ["income", "debt", "job"]
    expected = fitted.decide(data.X, sensitive_features=groups)
    shuffled = data.frame[:, ::-1]
    assert fitted.decide(shuffled, sensitive_features=groups[:, ::-1]).equals(expected)
    for group, bias in zip(fitted.groups_, fitted.biases_, strict=True):
        rows = groups.cast(pl.String).select(pl.struct(pl.all()) == group).to_series()
        assert expected.filter(rows)["bias"].unique().to_list() == [bias]


@pytest.mark.parametrize(
    ("categorical", "as_text"), [("band", "band"), ([1], "band"), ("all", "*")]
)
@pytest.mark.filterwarnings("ignore:Tied scores")
def test_numbers_that_are_codes_are_categories_when_named(data, categorical, as_text):
    X = data.frame.select(pl.col("debt").round(), "band")
    texts = X.with_columns(pl.col(as_text).cast(pl.Int8).cast(pl.String))
    found = margins(X, data.y, data.groups, categorical=categorical)
    np.testing.assert_array_equal(found, margins(texts, data.y, data.groups))


@pytest.mark.parametrize(
    "column",
    [
        pl.col("group"),
        (pl.col("group") == "a").cast(pl.Int8).alias("is_a"),
        (pl.col("group") + pl.col("job")).alias("Group"),
    ],
    ids=["itself", "recoded", "finer"],
)
def test_a_sensitive_column_left_in_x_is_no_feature_of_a_blind_rule(data, column):
    X = data.X.hstack(data.frame.select(column))
    fitted = GroupBlindClassifier().fit(X, data.y, **data.s)
    assert fitted.features_ == data.X.columns
    clean = GroupBlindClassifier().fit(data.X, data.y, **data.s)
    assert fitted.decide(data.X, sensitive_features=["unknown"]).equals(clean.decide(data.X))


def test_rows_left_out_unseen_values_and_trivial_rules_are_warned_of(data):
    groups = np.append([None] * 3, data.groups[3:])
    with pytest.warns(UserWarning, match="3 rows have no group"):
        fitted = ThresholdClassifier().fit(data.X, data.y, sensitive_features=groups)
    with pytest.warns(UserWarning, match="Row 1: .* 'pilot' in 'job'"):
        fitted.predict(data.X.with_columns(job=pl.lit("pilot")), **data.s)
    with pytest.warns(UserWarning, match=r"approves (99|100)\..*selection_rate"):
        fitted.fit(data.X, np.arange(1000) % 50 > 0, **data.s)


def with_cell(values, row, value):
    return [value if at == row else own for at, own in enumerate(values)]


BAD_FITS = {
    "`favorable='yes'`": lambda d: {"y": d.frame["repaid"]},
    "holds '1', '2'. Say which": lambda d: {"y": d.y + 1},
    "Only binary": lambda d: {"y": d.frame["job"]},
    "one class": lambda d: {"y": np.ones(1000)},
    "`y` holds nothing": lambda d: {"y": [None] * len(d.y)},
    "`y` has 999 rows, and `X` has 1,000": lambda d: {"y": d.y[1:]},
    "`sensitive_features` has 999 rows": lambda d: {"sensitive_features": d.groups[1:]},
    "Pass each row's group": lambda d: {"sensitive_features": None},
    "`sensitive_features` must be a data frame": lambda d: {"sensitive_features": "group"},
    "`X` must be a data frame": lambda d: {"X": np.zeros((1000, 2, 2))},
    "two columns 'a'": lambda d: {"X": pd.DataFrame(d.numbers, columns=["a", "a"])},
    "one value per row": lambda d: {"X": {"a": d.y, "b": d.y[1:]}},
    "'day' must hold numbers": lambda d: {"X": d.X.with_columns(day=pl.date(2020, 1, 1))},
    "Row 3: 'x0' holds 'inf'": lambda d: {"X": with_cell(d.numbers[:, 0], 2, np.inf)},
    r"numbers as text, beside '\?'": lambda d: {"X": with_cell(d.numbers[:, 0], 2, "?")},
    "250,000,000 cells": lambda d: {"X": sparse.csr_array((1000, 300_000))},
}


@pytest.mark.parametrize("message", BAD_FITS)
def test_bad_input_to_a_fit_is_refused_with_its_cause(data, message):
    arguments = {"X": data.X, "y": data.y, **data.s} | BAD_FITS[message](data)
    with pytest.raises(InputError, match=message):
        ThresholdClassifier().fit(**arguments)


BAD_CALLS = {
    "no column 'debt'": lambda d: {"X": d.X.drop("debt")},
    "X has 2 features.* expecting 3": lambda d: {"X": d.numbers},
    "Row 2: The group 'group = c'": lambda d: {"sensitive_features": with_cell(d.groups, 1, "c")},
    "Row 2: 'group' is missing": lambda d: {"sensitive_features": with_cell(d.groups, 1, None)},
    "the columns of the fit: 'group'": lambda d: {"sensitive_features": d.numbers},
    "Pass each row's group": lambda d: {"sensitive_features": None},
    "`y` holds 'no'": lambda d: {"y": d.frame["repaid"]},
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_input_to_a_fitted_estimator_is_refused_with_its_cause(data, message):
    arguments = {"X": data.X, "y": data.y, **data.s}
    fitted = ThresholdClassifier(calibration="training").fit(**arguments)
    with pytest.raises(InputError, match=message):
        fitted.score(**arguments | BAD_CALLS[message](data))


@pytest.mark.parametrize(
    ("parameters", "field"),
    [
        ({"favorable": "approved"}, "favorable"),
        ({"sensitive": "jobs"}, "sensitive"),
        ({"sensitive": "job"}, "sensitive_features"),
        ({"categorical": [3]}, "categorical"),
        ({"reference": "c"}, "reference"),
        ({"reference": ("a", "b")}, "reference"),
        ({"prefit": True}, "prefit"),
        ({"learner": "forest"}, "learner"),
        ({"learner": 3}, "learner"),
        ({"learner": "score"}, "score_column"),
        ({"score_column": "income"}, "score_column"),
        ({"ties": "lottery"}, "ids"),
        ({"tolerance": 2}, "tolerance"),
    ],
)
def test_a_bad_parameter_is_named(data, parameters, field):
    with pytest.raises(InputError) as refusal:
        ThresholdClassifier(**parameters).fit(data.X, data.y, **data.s)
    assert refusal.value.field == field
