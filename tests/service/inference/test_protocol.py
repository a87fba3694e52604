import pytest

from tests.support.server import ok


def tensor(name, data, datatype="FP64", **changes):
    return {"name": name, "datatype": datatype, "shape": [len(data)], "data": data} | changes


def tensors(frame):
    return [
        tensor(column.name, column.to_list(), "FP64" if column.dtype.is_numeric() else "BYTES")
        for column in frame
    ]


def outputs(answer):
    return {output["name"]: output["data"] for output in answer["outputs"]}


def test_each_version_takes_the_tensors_that_its_metadata_lists(api, loans, loans_request, name):
    api.fit(name=name, ties="lottery", id_column="applicant_id", **loans_request)
    api.fit(name=name, method="baseline", features=["income"], **loans_request)
    assert ok(api.get(f"/v2/models/{name}"))["versions"] == ["1", "2"]
    listed = {}
    for version in (1, 2):
        url = f"/v2/models/{name}/versions/{version}"
        assert ok(api.get(f"{url}/ready")) == {"name": name, "ready": True}
        listed[version] = {each["name"] for each in ok(api.get(url))["inputs"]}
        applicants = loans.head(5).select(listed[version])
        answer = ok(api.post(f"{url}/infer", json={"inputs": tensors(applicants)}))
        assert answer.keys() == {"model_name", "model_version", "outputs"}
        assert (answer["model_name"], answer["model_version"]) == (name, str(version))
        native = api.predict(name, applicants.to_dicts(), version=version)
        assert outputs(answer)["score"] == [prediction["score"] for prediction in native]
    assert listed == {1: set(loans.columns) - {"approved"}, 2: {"income"}}
    absent = api.get(f"/v2/models/{name}/versions/3/ready")
    assert ok(absent, 404) == {"error": f"Model '{name}' has no version 3."}


def test_column_vectors_empty_text_warnings_and_retries(api, loans, loans_model, name):
    applicants = loans.head(3).drop("purpose")
    inputs = [each | {"shape": [3, 1]} for each in tensors(applicants)]
    inputs.append(tensor("purpose", [[""], [None], ["yacht"]], "BYTES", shape=[3, 1]))
    first, again = (
        ok(api.post("/v2/models/loans/infer", json={"inputs": inputs}, headers=headers))
        for headers in [{"Idempotency-Key": name}] * 2
    )
    purposes = zip(applicants.to_dicts(), (None, None, "yacht"), strict=True)
    native = api.predict("loans", [record | {"purpose": purpose} for record, purpose in purposes])
    assert outputs(first)["score"] == [prediction["score"] for prediction in native]
    assert first["parameters"]["warning"].startswith("Record 1: 'purpose' is empty")
    assert first["parameters"]["warning"].endswith("Records with a warning: 3.")
    assert first["parameters"]["warning_codes"] == "unexpected_missing,unseen_category"
    assert again == first


@pytest.mark.parametrize(
    ("extra", "fields", "status", "words"),
    [
        (tensor("income", [1, 2]), {}, 422, "'income' is given twice"),
        (tensor("x", [1, 2, 3]), {}, 422, "'x' has 3 rows, and 'applicant_id' has 2"),
        (tensor("x", [1, 2, 3, 4], shape=[2, 2]), {}, 422, "one tensor for each column"),
        (tensor("x", [1, 2], shape=[3]), {}, 422, "the shape '[3]' and 2 items"),
        (tensor("x", [1, 2], "FLOAT"), {}, 422, "'FP64'"),
        (tensor("x", [1, 2]), {"outputs": [{"name": "odds"}]}, 422, "no output 'odds'"),
        (tensor("x", [1, 2]), {"inputs": [tensor("x", [])]}, 422, "at least one"),
        (tensor("x", [1, 2]), {"inputs": [tensor("x", [1] * 10_001)]}, 413, "MAX_RECORDS"),
    ],
)
def test_a_refusal_has_the_protocols_shape_and_logs_nothing(
    api, loans, loans_model, extra, fields, status, words
):
    def latest():
        return ok(api.get("/v1/models/loans/decisions", params={"limit": 1}))["items"]

    before, body = latest(), {"inputs": [*tensors(loans.head(2)), extra]} | fields
    answer = ok(api.post("/v2/models/loans/infer", json=body), status)
    assert list(answer) == ["error"]
    assert words in answer["error"]
    assert latest() == before


def test_readiness_says_live_too(api):
    assert ok(api.get("/v2/health/ready")) == {"live": True, "ready": True}
