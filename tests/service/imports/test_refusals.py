"""A file or a request that cannot be used gets a clear error, and stores nothing."""

import gzip
import io
import json
import pickle
import re

import joblib
import lightgbm
import onnx
import pytest
import xgboost
from onnx import parser
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

from fairness.scorers.imported import engine
from tests.support.imports import borrowers, import_job, imported, post_import
from tests.support.in_process import Service
from tests.support.server import ok, refused

X, Y, TABLE = borrowers(120)
NUMBERS, CLASSES = X[["debt ratio"]], X["grade"].cat.codes
HEAD = "feature,from,to,value,points\n"
POINTS = HEAD + "debt ratio,,0.4,,1\ndebt ratio,0.4,,,0\n"


def as_xgboost(outcomes=Y, kind="json", frame=X):
    model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1)
    return bytes(model.fit(frame, outcomes).get_booster().save_raw(kind))


def as_lightgbm(outcomes=Y):
    model = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1)
    return model.fit(X, outcomes).booster_.model_to_string()


def as_onnx(outcomes=Y):
    model = LogisticRegression().fit(NUMBERS, outcomes)
    return to_onnx(model, NUMBERS[:1]).SerializeToString()


def with_tree(key, value):
    model = json.loads(as_xgboost())
    model["learner"]["gradient_booster"]["model"]["trees"][1][key][0] = value
    return json.dumps(model)


def graph(body, *, external=False):
    model = parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17, "acme": 1]>'
        f"g (float[N, 1] debt_ratio) => (float[N, 1] y) <float[1] w = {{2}}> {{ {body} }}"
    )
    if external:
        model.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
        model.graph.initializer[0].external_data.add(key="location", value="weights.bin")
    return model.SerializeToString()


def half(content):
    return content[: len(content) // 2]


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(TABLE.to_csv(index=False))["id"]


def assert_nothing_stored(server, name):
    refused(server.api.get(f"/v1/models/{name}"), 404, "model_not_found")
    assert not [*(server.data_dir / "imports").iterdir()]


BAD_FILES = {
    "cut JSON": (lambda: half(as_xgboost()), "invalid_model"),
    "cut UBJSON": (lambda: half(as_xgboost(kind="ubj")), "invalid_model"),
    "a loop in a tree": (lambda: with_tree("left_children", 0), "invalid_model"),
    "a split on no input": (lambda: with_tree("split_indices", 99), "invalid_model"),
    "cut text": (lambda: half(as_lightgbm()), "invalid_model"),
    "a branch to nowhere": (
        lambda: re.sub(r"left_child=\S+", "left_child=77", as_lightgbm()),
        "invalid_model",
    ),
    "cut ONNX": (lambda: half(as_onnx()), "invalid_model"),
    "XGBoost's classes": (lambda: as_xgboost(CLASSES), "multi_class_model"),
    "LightGBM's classes": (lambda: as_lightgbm(CLASSES), "multi_class_model"),
    "ONNX's classes": (lambda: as_onnx(CLASSES), "multi_class_model"),
    "a custom operator": (lambda: graph("y = acme.Run(debt_ratio)"), "unsupported_model"),
    "external data": (lambda: graph("y = Mul(debt_ratio, w)", external=True), "unsupported_model"),
    "a size from an input": (
        lambda: graph("n = Cast<to=7>(debt_ratio) y = Expand(w, n)"),
        "unsupported_model",
    ),
    "an absent input": (lambda: as_xgboost(frame=X.add_prefix("x")), "missing_input"),
    "the applicants": (TABLE.to_csv, "unknown_model_format"),
    "a picture": (lambda: b"\x89PNG\r\n\x1a\n" + bytes(99), "unknown_model_format"),
    "an overlap": (lambda: POINTS + "debt ratio,0.3,0.5,,2\n", "invalid_scorecard"),
    "two bases": (lambda: POINTS + ",,,,1\n,,,,2\n", "invalid_scorecard"),
    "no points": (lambda: POINTS + "term,,,12,\n", "invalid_scorecard"),
    "a value twice": (lambda: POINTS + "term,,,12,1\nterm,,,12.0,2\n", "invalid_scorecard"),
    "a gap in the ranges": (lambda: HEAD + "debt ratio,,0.4,,1\n", "cannot_score"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_fails_its_job(server, name, dataset, case):
    make, code = BAD_FILES[case]
    error = import_job(server.api, make(), dataset, name=name, cutoff=0.5)["error"]
    assert error["code"] == code, error
    assert_nothing_stored(server, name)


def dumped(**options):
    joblib.dump({}, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(pickle.dumps(LogisticRegression(), protocol) for protocol in (0, 1, 5)),
        *(dumped(compress=kind) for kind in (0, 3, "bz2", "xz")),
        gzip.compress(pickle.dumps({}), mtime=0),
    ],
    ids=range(8),
)
def test_a_pickle_is_refused_unread(server, name, dataset, content):
    answer = post_import(server.api, content, name=name, dataset_id=dataset, cutoff=0.5)
    assert 'save_model("model.json")' in refused(answer, 422, "pickle_refused")
    assert_nothing_stored(server, name)


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ({"higher_is_favorable": None}, "invalid_request"),
        ({"cutoff": None}, "invalid_request"),
        ({"selection_rate": 0.5}, "invalid_request"),
        ({"target": "defaulted"}, "invalid_request"),
        ({"method": "thresholds", "constraint": "equal_opportunity"}, "invalid_request"),
        ({"tolerance": 0.1}, "option_not_applicable"),
        ({"check_column": "pd"}, "unknown_column"),
        ({"check_column": "region"}, "not_a_number"),
        ({"target": "defaulted", "favorable": "no"}, "label_not_found"),
    ],
    ids=str,
)
def test_a_bad_request_is_refused_at_once(server, name, dataset, spec, code):
    spec = {"name": name, "dataset_id": dataset, "cutoff": 0.5} | spec
    refused(post_import(server.api, POINTS, **spec), 422, code)
    assert_nothing_stored(server, name)


def test_outputs_that_differ_fail_with_their_rows(server, name):
    own = (TABLE["debt ratio"] < 0.4) + 9e-6
    own[4] += 1e-5
    spec = {"name": name, "cutoff": 1, "check_column": "own"}
    error = import_job(server.api, POINTS, TABLE.assign(own=own), **spec)["error"]
    assert error["code"] == "scores_differ"
    assert re.search("In 1 of 120 rows.* row 5 has", error["detail"])
    assert_nothing_stored(server, name)


def test_a_probability_has_no_cutoff_of_twelve(api, name, dataset):
    assert (
        import_job(api, as_lightgbm(), dataset, name=name, cutoff=12)["error"]["field"] == "cutoff"
    )


def test_a_missing_package_is_named_with_its_command(api, name, dataset, monkeypatch):
    content = as_xgboost()
    imported(api, content, dataset, name=name, cutoff=0.5)
    monkeypatch.setattr(engine, "_installed", lambda module: module != "xgboost")
    answer = post_import(api, content, name=name, dataset_id=dataset, cutoff=0.5)
    assert refused(answer, 422, "missing_package").endswith("pip install xgboost-cpu")
    answer = api.post(f"/v1/models/{name}/predict", json={"records": [{}]})
    assert refused(answer, 503, "missing_package").endswith("pip install xgboost-cpu")


def test_the_operators_limits(tmp_path):
    with Service(tmp_path, allow_group_aware=False, max_model_bytes=200) as service:
        api = service.api
        spec = {"name": "m", "cutoff": 1}
        dataset = api.upload(TABLE.to_csv(index=False))["id"]
        refused(post_import(api, POINTS * 9, dataset_id=dataset, **spec), 413, "model_too_large")
        answer = post_import(api, POINTS, dataset_id=dataset, method="thresholds", **spec)
        refused(answer, 403, "group_aware_not_allowed")
        job = import_job(api, POINTS + "Sex,,,F,0\nSex,,,M,1\n", dataset, **spec)
        assert job["error"]["code"] == "group_aware_not_allowed"
        assert ok(api.get("/v1/models"))["items"] == []
