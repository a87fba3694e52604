"""An applicant whose id and values are unique, sent through every route that stores anything."""

import polars as pl

from tests.support.installation import LOANS
from tests.support.server import ok

WHO, NOTE, PURPOSE, UNREADABLE = "planted-4f9c1e", "note-77d0b2", "purpose-a81c55", "income-0be3d7"
INCOME = "73519.37"
PLANTED = (WHO, NOTE, PURPOSE, UNREADABLE, INCOME)
IDS = {"id_column": "applicant_id"}


def with_planted(loans, **values):
    rows = loans.head(150).cast(pl.String).with_columns(note=pl.lit("none"))
    for column, value in ({"applicant_id": WHO, "income": INCOME, "note": NOTE} | values).items():
        rows[3, column] = value
    return rows


def plant(api, loans):
    """The service has the model `loans`."""
    rows, model = (
        with_planted(loans, purpose=PURPOSE, sex="Female", approved="no"),
        "/v1/models/loans",
    )
    record = rows.row(3, named=True)
    body = {"records": [record, record], "explain": True, **IDS}
    answer = ok(api.post(f"{model}/predict", json=body, headers={"Idempotency-Key": WHO}))
    reviews = f"/v1/decisions/{answer['predictions'][0]['decision_id']}/reviews"
    assert api.post(reviews, json={"favorable": False, "reason": NOTE}).is_success
    tensors = [
        {"name": name, "datatype": "BYTES", "shape": [1], "data": [value]}
        for name, value in record.items()
    ]
    ok(api.post("/v2/models/loans/infer", json={"inputs": tensors, "parameters": IDS}))
    file = {"dataset_id": api.upload(rows)["id"], **IDS}
    api.fit(name="loans", dataset_id=file["dataset_id"], **LOANS)
    faulty = pl.concat([with_planted(loans, income=UNREADABLE), rows[3]])
    faulty_file = {"dataset_id": api.upload(faulty)["id"], **IDS}
    jobs = [
        ok(api.post(f"{model}/batches", json=each | {"explain": True, "notices": True}), 202)
        for each in (file, faulty_file)
    ]
    assert [api.wait(job)["status"] for job in jobs] == ["succeeded"] * 2
    seats = ok(api.post(f"{model}/selections", json=file | {"seats": 140}), 201)
    ok(api.post(f"/v1/selections/{seats['id']}/declines", json={"ids": [WHO]}))
    outcome = {"applicant_id": WHO, "outcome": "yes"}
    ok(api.post(f"{model}/outcomes", json={"outcomes": [outcome]}))
    api.run_job(f"{model}/outcome-files", **file, truth="approved")
    unmatched = ok(api.post(f"{model}/outcome-files", json=file | {"truth": "note"}), 202)
    assert api.wait(unmatched)["error"]["code"] == "unmatched_rows"
    audit = {"decision": "approved", "favorable": "yes", "sensitive": LOANS["sensitive"]}
    paired = api.audit(**file, **audit, controls=["income"], reference={"sex": "Male"})
    assert WHO in api.get(f"/v1/audits/{paired['id']}/pairs").text
    api.audit(records=rows.to_dicts(), **audit, **IDS)
    api.audit(model="loans")
    for source in ({}, {"dataset_id": faulty_file["dataset_id"]}):
        api.run_job(f"{model}/versions/1/backtests", **source)
    repeated = api.post("/v1/audits", json=faulty_file | audit, headers={"Prefer": "respond-async"})
    assert WHO in api.wait(ok(repeated, 202))["error"]["detail"]


def traces(data_dir):
    """Each planted value that a file holds, with the file. Parquet is unpacked too."""
    found = set()
    for path in data_dir.rglob("*"):
        if path.is_file():
            content = path.read_bytes()
            if path.suffix == ".parquet":
                content += pl.read_parquet(content).write_csv().encode()
            found |= {(value, path.name) for value in PLANTED if value.encode() in content}
    return found
