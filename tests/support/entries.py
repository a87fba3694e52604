"""A batch makes its entries from columns, and `predict` from records. They must be the same."""

import json

import polars as pl
from sqlalchemy import select

from service.storage.records import DecisionRecord
from tests.support.installation import LOANS, assert_consistent, records_of
from tests.support.server import ok

ODD_NAME = '^a "*" name$'
ODD_TEXTS = ['a "quote" \\', "tab\there\nand a line", "Zoë 😀", "bell\a", "\\N", None]
ODD_NUMBERS = [1e16, 1e-7, 0.1 + 0.2, -0.0, 1e9, None]
OWN = {"id", "created_at", "source", "origin"}


def entries(server, name, source):
    query = select(DecisionRecord.__table__).filter_by(model=name, source=source)
    with records_of(server) as session:
        rows = session.execute(query.order_by(DecisionRecord.id)).mappings().all()
    parsed = ("inputs", "explanation")
    return [
        {k: json.loads(v) if v and k in parsed else v for k, v in row.items() if k not in OWN}
        for row in rows
    ]


def check_batch_logs_as_predict_does(server, loans, name, options, asked):
    api = server.api
    past = loans.with_columns(pl.Series(ODD_NAME, ["x", "y"] * (loans.height // 2)))
    api.fit(name=name, dataset_id=api.upload(past.head(600))["id"], **LOANS, **options)
    ok(api.put(f"/v1/models/{name}/review", json={"share": 0.2}))
    new = past.tail(80).with_columns(pl.col("income").cast(pl.Float64))
    for row, (text, number) in enumerate(zip(ODD_TEXTS, ODD_NUMBERS, strict=True)):
        new[row, ODD_NAME], new[row + 3, "income"], new[row + 5, "applicant_id"] = (
            text,
            number,
            text,
        )
    asked = {"id_column": "applicant_id", **asked}
    new.write_parquet(path := server.folder / f"{name}.parquet")
    api.run_job(f"/v1/models/{name}/batches", dataset_id=api.upload(path)["id"], **asked)
    api.predict(name, new.to_dicts(), **asked)

    logged = entries(server, name, "batch")
    assert logged == entries(server, name, "predict")
    assert {entry["review"] for entry in logged} == {True, None}
    assert [entry["inputs"][ODD_NAME] for entry in logged[:6]] == ODD_TEXTS
    assert_consistent(server)
