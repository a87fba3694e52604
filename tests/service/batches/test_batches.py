import polars as pl
import pytest

from tests.support.server import ok, refused

pytestmark = pytest.mark.usefixtures("loans_model")

BATCHES = "/v1/models/loans/batches"


def test_a_batch_keeps_every_row_in_order_and_matches_predict(api, loans):
    rows = loans.head(400).cast(pl.String).with_columns(decision=pl.lit("=cmd()"))
    rows[5, "income"], rows[7, "sex"], rows[9, "purpose"] = "lots", "Other", "yacht"
    rows[0, "applicant_id"] = "batched"
    request = {"dataset_id": api.upload(rows)["id"], "id_column": "applicant_id", "explain": True}
    job = api.wait(ok(api.post(BATCHES, json=request), 202))
    result = pl.read_parquet(api.get(job["result_url"], params={"format": "parquet"}).content)

    assert result[:, : rows.width].equals(rows)
    assert result["error"].is_not_null().arg_true().to_list() == [5, 7]
    assert "'lots'" in result["error"][5]
    assert "Other" in result["error"][7]
    assert "'yacht'" in result["warning"][9]
    assert result[[5, 7], ["decision_id", "favorable", "score"]].null_count().row(0) == (2, 2, 2)

    good = result.filter(pl.col("error").is_null())
    answers = api.predict("loans", good[:, : rows.width].to_dicts(), explain=True)
    assert good.select("evenhand_decision", "score", "bias").rows() == [
        (a["decision"], a["score"], a["bias"]) for a in answers
    ]
    against = [[r["feature"] for r in a["reasons"] if r["contribution"] < 0] for a in answers]
    assert {len(own) for own in against} >= {1, 2, 3, 4}
    assert good.select("^reason_.$").rows() == [(*own, *[None] * 4)[:4] for own in against]
    assert good["contribution_4"].is_null().equals(good["reason_4"].is_null())
    batch = ok(api.get(f"/v1/batches/{job['id']}"))
    assert (batch["decided"], batch["failed"], batch["warned"]) == (398, 2, 1)
    assert batch["favorable"] == sum(answer["favorable"] for answer in answers)

    as_csv = pl.read_csv(api.get(job["result_url"]).content)
    assert as_csv["score"].equals(result["score"])
    assert as_csv["decision"][0] == "'=cmd()"

    entry = ok(api.get(f"/v1/decisions/{good['decision_id'][0]}"))
    assert (entry["source"], entry["applicant_id"]) == ("batch", "batched")
    assert ok(api.get(f"/v1/decisions/{entry['id']}/replay"))["matches"]
    assert ok(api.post("/v1/erasures", json={"applicant_id": "batched"}))["batches"] == [job["id"]]
    ok(api.delete(f"/v1/batches/{job['id']}"), 204)
    refused(api.get(job["result_url"]), 404, "batch_not_found")


def test_a_dataset_that_lacks_a_feature_is_refused_at_once(api, loans):
    dataset = api.upload(loans.head(20).rename({"income": "incomes"}))
    response = api.post(BATCHES, json={"dataset_id": dataset["id"]})
    assert "'income'" in refused(response, 422, "unknown_column")


@pytest.mark.parametrize(("path", "more"), [("batches", {}), ("selections", {"seats": 1})])
def test_an_id_is_never_changed_by_being_a_feature_too(api, loans, path, more):
    dataset = api.upload(loans.head(2).with_columns(income=pl.Series(["52000", "007"])))
    request = {"dataset_id": dataset["id"], "id_column": "income", **more}
    response = api.post(f"/v1/models/loans/{path}", json=request)
    assert "'007'" in refused(response, 422, "id_is_a_feature")
