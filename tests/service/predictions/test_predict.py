import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import ok, refused

pytestmark = pytest.mark.usefixtures("loans_model")

PREDICT = "/v1/models/loans/predict"


@pytest.fixture
def record(loans):
    return loans.row(0, named=True)


def test_each_group_gets_its_cards_bias(api, loans, loans_model):
    biases = {group["group"]["sex"]: group["bias"] for group in loans_model["groups"]}
    records = loans.head(300).to_dicts()
    for record, answer in zip(records, api.predict("loans", records), strict=True):
        assert answer["bias"] == biases[record["sex"]]
        assert answer["favorable"] == (answer["score"] + answer["bias"] >= 0)
        assert answer["decision"] == ("yes" if answer["favorable"] else "no")


def test_scores_are_the_same_together_reversed_and_alone(api, loans):
    records = loans.head(40).to_dicts()
    together = [p["score"] for p in api.predict("loans", records)]
    assert [p["score"] for p in api.predict("loans", records[::-1])] == together[::-1]
    assert [api.predict("loans", [record])[0]["score"] for record in records] == together


def test_spelling_does_not_change_a_score(api, record):
    respelled = {f" {key.upper()}": f" {value} ".upper() for key, value in record.items()}
    first, second = api.predict("loans", [record, respelled | {"extra": [1]}])
    assert (first["score"], first["bias"]) == (second["score"], second["bias"])


def test_reasons_add_up_to_the_margin_worst_first(api, loans):
    for answer in api.predict("loans", loans.head(50).to_dicts(), explain=True):
        contributions = [reason["contribution"] for reason in answer["reasons"]]
        assert contributions == sorted(contributions)
        assert answer["base_value"] + sum(contributions) == pytest.approx(answer["score"])


def test_an_unexpected_null_and_an_unseen_category_are_warned_of(api, record):
    missing, unseen = api.predict(
        "loans", [record | {"income": None}, record | {"purpose": "yacht"}]
    )
    assert [(w["code"], w["feature"]) for w in missing["warnings"]] == [
        ("unexpected_missing", "income")
    ]
    assert "'yacht'" in unseen["warnings"][0]["message"]


@pytest.mark.parametrize(
    ("change", "code", "named"),
    [
        ({"sex": "Other"}, "unknown_group", "sex = Female"),
        ({"sex": None}, "missing_group", "'sex'"),
        ({"income": "lots"}, "invalid_number", "'lots'"),
        ({"income": float("inf")}, "invalid_number", "'income'"),
        ({"income": 10**400}, "invalid_number", "'income'"),
        ({"income": True}, "invalid_number", "'income'"),
        ({"purpose": {"a": 1}}, "invalid_value", "'purpose'"),
    ],
)
def test_one_bad_record_refuses_the_call_and_logs_nothing(api, record, change, code, named):
    latest = ok(api.get("/v1/models/loans/decisions", params={"limit": 1}))
    body = json.dumps({"records": [record, record | change]})
    detail = refused(api.post(PREDICT, content=body), 422, code)
    assert "Record 2" in detail
    assert named in detail
    assert ok(api.get("/v1/models/loans/decisions", params={"limit": 1})) == latest


def test_an_absent_feature_is_an_error(api, record):
    del record["income"]
    response = api.post(PREDICT, json={"records": [record]})
    assert response.status_code == 422
    assert "'income'" in response.json()["detail"]


def test_retries_get_the_first_answer_and_make_one_decision(api, record):
    applicant, headers = uuid.uuid4().hex, {"Idempotency-Key": uuid.uuid4().hex}
    records = [record | {"applicant_id": applicant, "purpose": p} for p in ("car", "yacht")]
    body = {"records": records, "id_column": "applicant_id", "explain": True}
    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(lambda _: ok(api.post(PREDICT, json=body, headers=headers)), range(16))
        )
    assert all(answer == answers[0] for answer in answers)
    logged = ok(api.get("/v1/models/loans/decisions", params={"applicant_id": applicant}))
    assert len(logged["items"]) == 2

    other = api.post(PREDICT, json={"records": [record]}, headers=headers)
    refused(other, 409, "idempotency_key_reused")


def test_a_retry_outlives_its_model(api, name, loans_request, record):
    api.fit(name=name, **loans_request)
    request = {"json": {"records": [record]}, "headers": {"Idempotency-Key": "once"}}
    first = ok(api.post(f"/v1/models/{name}/predict", **request))
    ok(api.delete(f"/v1/models/{name}"), 204)
    assert ok(api.post(f"/v1/models/{name}/predict", **request)) == first
