"""Each format against its own library's outputs and contributions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from tests.support.imports import borrowers, import_job, imported, records_of, warning_codes
from tests.support.server import ok, refused

X, Y, TABLE = borrowers()
NUMBERS = X[["debt ratio", "income"]]
SMALL = {"n_estimators": 15, "n_jobs": 1}
LIGHT = SMALL | {"verbose": -1, "min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1}


def saved(model, folder, suffix="json"):
    model.save_model(folder / f"model.{suffix}")
    return (folder / f"model.{suffix}").read_bytes()


def served(api, name, content, expected, table=TABLE, **spec):
    """The predictions for every row, once the import has found the same outputs itself."""
    spec = {"name": name, "selection_rate": 0.6, "check_column": "own"} | spec
    imported(api, content, table.assign(own=expected), **spec)
    found = api.predict(name, records_of(table))
    assert [each["output"] for each in found] == pytest.approx(expected, abs=1e-6, rel=1e-6)
    return found


def check_reasons(api, name, contributions):
    """Lower outputs are the favorable ones, so each contribution changes its sign."""
    found = api.predict(name, records_of(TABLE[:20]), explain=True)
    for each, expected in zip(found, contributions, strict=False):
        own = {reason["feature"]: reason["contribution"] for reason in each["reasons"]}
        assert [-own[column] for column in X] == pytest.approx(expected[:-1], abs=1e-6)
        assert each["base_value"] == pytest.approx(-expected[-1], abs=1e-5)
        assert each["base_value"] + sum(own.values()) == pytest.approx(each["score"], abs=1e-12)


@pytest.fixture(scope="module")
def boosted():
    return xgboost.XGBClassifier(enable_categorical=True, max_cat_to_onehot=1, **SMALL).fit(X, Y)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_xgboost_with_categories_and_missing_values(api, name, boosted, tmp_path, suffix):
    expected = boosted.predict_proba(X)[:, 1]
    found = served(api, name, saved(boosted, tmp_path, suffix), expected)
    assert [each["probability"] for each in found] == pytest.approx(1 - expected, abs=1e-6)
    rows = xgboost.DMatrix(X, enable_categorical=True)
    check_reasons(api, name, boosted.get_booster().predict(rows, pred_contribs=True))
    alone = [api.predict(name, [record])[0]["score"] for record in records_of(TABLE[:5])]
    assert alone == [each["score"] for each in found[:5]]


def test_an_import_keeps_its_own_handling_of_new_gaps_and_values(api, name, boosted, tmp_path):
    imported(api, saved(boosted, tmp_path), TABLE, name=name, cutoff=0.3)
    gaps = X[:1].assign(**{"debt ratio": np.nan})
    gaps.loc[0, "region"] = np.nan
    [found] = api.predict(name, [records_of(gaps)[0] | {"region": "Mars"}])
    assert found["output"] == pytest.approx(boosted.predict_proba(gaps)[0, 1], abs=1e-6)
    assert warning_codes(found) == {"unexpected_missing", "unseen_category"}
    assert api.predict(name, [records_of(gaps)[0] | {"income": 1e90}])[0]["output"] > 0


@pytest.mark.parametrize("higher", [True, False])
def test_an_output_equal_to_the_cutoff_is_favorable(api, name, boosted, tmp_path, higher):
    own = boosted.predict_proba(X)[:, 1]
    spec = {"name": name, "higher_is_favorable": higher, "cutoff": float(str(own[7]))}
    imported(api, saved(boosted, tmp_path), TABLE, **spec)
    found = api.predict(name, records_of(TABLE))
    assert [each["favorable"] for each in found] == list(own >= own[7] if higher else own <= own[7])
    assert all(each["favorable"] == (each["score"] + each["bias"] >= 0) for each in found)


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "count:poisson"},
        {"booster": "dart", "rate_drop": 0.3},
        {"tree_method": "exact", "gamma": 1.0},
        {"early_stopping_rounds": 2, "learning_rate": 0.9},
    ],
    ids=str,
)
def test_other_xgboost_models(api, name, tmp_path, options):
    model = xgboost.XGBRegressor(**SMALL, **options)
    model.fit(NUMBERS[:200], Y[:200], eval_set=[(NUMBERS[200:], Y[200:])], verbose=False)
    served(api, name, saved(model, tmp_path), model.predict(NUMBERS))


def test_category_names_that_xgboost_cuts_short(api, name, tmp_path):
    frame = X.assign(region=X["region"].cat.rename_categories({"Nord": "Nörd"}))
    model = xgboost.XGBClassifier(enable_categorical=True, **SMALL).fit(frame, Y)
    table = TABLE.assign(region=frame["region"])
    served(api, name, saved(model, tmp_path), model.predict_proba(frame)[:, 1], table)


def test_a_file_without_names_needs_features_and_categories(api, name):
    codes = np.column_stack([X["income"], X["region"].cat.codes.replace(-1, np.nan)])
    rows = xgboost.DMatrix(codes, Y, feature_types=["q", "c"], enable_categorical=True)
    booster = xgboost.train({"objective": "binary:logistic", "nthread": 1}, rows, 5)
    content, spec = bytes(booster.save_raw()), {"name": name, "cutoff": 0.5}
    assert import_job(api, content, TABLE, **spec)["error"]["code"] == "unnamed_inputs"
    given = {"features": ["income", "region"]}
    assert import_job(api, content, TABLE, **spec, **given)["error"]["code"] == "unnamed_categories"
    given["categories"] = {"Region": list(X["region"].cat.categories)}
    served(api, name, content, booster.predict(rows), **given)


@pytest.mark.parametrize(
    "options",
    [{}, {"sigmoid": 2.0}, {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}],
    ids=str,
)
def test_lightgbm_with_categories_and_missing_values(api, name, options):
    model = lightgbm.LGBMClassifier(**LIGHT, **options).fit(X, Y)
    text = model.booster_.model_to_string().replace("\n", "\r\n" if options else "\n")
    served(api, name, text, model.predict_proba(X)[:, 1])
    if not options:
        check_reasons(api, name, model.predict(X, pred_contrib=True))


def test_a_pipeline_as_onnx(api, name):
    frame = X[["debt ratio", "income", "region", "grade", "term"]].astype(
        {"debt ratio": "float32", "income": "float32", "grade": object, "term": "int64"}
    )
    frame["region"] = X["region"].astype(object).fillna("").astype(object)
    pipeline = make_pipeline(
        make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), ["debt ratio", "income"]),
            (OneHotEncoder(handle_unknown="ignore"), ["region", "grade", "term"]),
        ),
        LogisticRegression(),
    ).fit(frame, Y)
    content = to_onnx(pipeline, frame[:1]).SerializeToString()
    # The dataset lacks a category that the model knows.
    kept = (frame["region"] != "east").to_numpy()
    served(api, name, content, pipeline.predict_proba(frame)[kept, 1], TABLE[kept])
    new = pd.concat([frame[~kept][:1], frame[:1].assign(region="Mars")])
    found = api.predict(name, records_of(new))
    assert [e["output"] for e in found] == pytest.approx(pipeline.predict_proba(new)[:, 1], 1e-5)
    assert list(map(warning_codes, found)) == [set(), {"unseen_category"}]
    replay = ok(api.get(f"/v1/decisions/{found[0]['decision_id']}/replay"))
    assert (replay["matches"], replay["reasons"]) == (True, None)

    path, records = f"/v1/models/{name}/predict", records_of(new)
    assert "ONNX" in refused(
        api.post(path, json={"records": records, "explain": True}), 422, "no_reasons"
    )
    lacking = {"records": [records[0] | {"term": None}]}
    assert "'term'" in refused(api.post(path, json=lacking), 422, "cannot_score")


@pytest.mark.parametrize("kind", [RandomForestClassifier, GradientBoostingRegressor])
def test_onnx_with_one_unnamed_tensor(api, name, kind):
    rows = X[["debt ratio", "insured"]].to_numpy("float32")
    model = kind(n_estimators=5, random_state=0).fit(rows, Y)
    classifies = kind is RandomForestClassifier
    graph = to_onnx(model, rows[:1], options={"zipmap": False} if classifies else None)
    expected = model.predict_proba(rows)[:, 1] if classifies else model.predict(rows)
    served(api, name, graph.SerializeToString(), expected, features=["debt ratio", "insured"])


def test_the_export_that_errors_advise_works_for_doubles(api, name):
    rows = X[["debt ratio"]]
    model = LogisticRegression().fit(rows, Y)
    served(api, name, to_onnx(model, rows[:1]).SerializeToString(), model.predict_proba(rows)[:, 1])


def test_margins_in_the_place_of_probabilities_are_not_called_so(api, name):
    rows = X[["debt ratio"]].astype("float32")
    model = LinearSVC().fit(rows, Y)
    content = to_onnx(model, rows[:1]).SerializeToString()
    found = served(
        api, name, content, model.decision_function(rows), cutoff=-0.1, selection_rate=None
    )
    assert {each["probability"] for each in found} == {None}


POINTS = """Feature,From,To,Value,Points
,,,,0.1
age,18,30,,0.7
age,30,inf,,20
age,,,-9,-4
Home,,,own,5
home,,,rent,0
home,,,,1
"""


def test_a_scorecard_by_hand(api, name):
    table = pd.DataFrame({"age": [18, 30, -9, 29.9] * 5, "home": ["rent", "OWN", None, "own"] * 5})
    table["sex"] = [*"FM"] * 10
    spec = {"name": name, "higher_is_favorable": True, "cutoff": 0.8}
    card = imported(api, POINTS, table, **spec)
    assert (card["measured"]["selection_rate"], card["measured"]["impact_ratio"]) == (0.75, 0.5)
    found = api.predict(name, records_of(table[:4]), explain=True)
    assert [each["output"] for each in found] == [0.8, 25.1, -2.9, 5.8]
    assert [each["decision"] for each in found[:3]] == ["favorable", "favorable", "unfavorable"]
    # The mean points are 4.35 for age and 2.75 for home.
    reasons = [(each["feature"], each["contribution"]) for each in found[2]["reasons"]]
    assert reasons == [("age", pytest.approx(-8.35)), ("home", pytest.approx(-1.75))]
    assert api.predict(name, records_of(table[2:3]))[0]["score"] == -2.9

    for age, words in [(17, "17 in 'age'"), (None, "an empty cell in 'age'")]:
        answer = api.post(f"/v1/models/{name}/predict", json={"records": [{"age": age, "home": 1}]})
        assert words in refused(answer, 422, "cannot_score")
    dataset = api.upload("age,home\n17,own\n40,own\n")["id"]
    batch = api.run_job(f"/v1/models/{name}/batches", dataset_id=dataset, explain=True).text
    assert "no row for 17" in batch.splitlines()[1]
    assert batch.splitlines()[2].endswith(",25.1")


def test_points_with_three_decimals(api, name):
    card = "feature,from,to,value,points\nterm,,24,,12.345\nterm,24,,,1.125\n"
    served(api, name, card, np.where(X["term"] == 12, 12.345, 1.125))
