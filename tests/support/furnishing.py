"""A demo with a key for each role, and one of everything made from hostile text."""

import polars as pl

from service.access.keys import create_key
from service.demo.setup import set_up_demo
from service.web.roles import Role
from tests.support.in_process import Service
from tests.support.server import ok

HOSTILE = "<img src=x onerror=alert(1)>\"'{{7*7}}"


def furnish(folder, loans):
    """Return the stopped service, with its `keys`."""
    with Service(folder, api_key="an admin's key; with=signs") as service:
        set_up_demo(service.store)
        service.keys = {role: create_key(service.store, role, role)[1] for role in Role}
        _make_one_of_everything(service.api, loans.head(600))
    return service


def _make_one_of_everything(api, loans):
    def spoiled(column):
        return (pl.col(column) + HOSTILE).alias(column + HOSTILE)

    frame = loans.select(*map(spoiled, ("applicant_id", "sex", "housing", "approved")), "income")
    ids, sex, housing, target, _ = frame.columns
    file = {"dataset_id": api.upload(frame, f"{HOSTILE}.csv")["id"]}
    task = file | {"favorable": f"yes{HOSTILE}", "sensitive": sex}
    api.audit(**task, decision=target, strata=housing, controls=[housing, "income"], id_column=ids)
    api.fit(name="hostile", target=target, **task)
    api.run_job("/v1/models/hostile/recalibrations", **file)
    api.run_job("/v1/comparisons", target=target, methods=["thresholds"], tolerances=[0], **task)
    api.run_job("/v1/searches", target=target, incumbent={"model": "hostile"}, max_fits=3, **task)
    api.run_job("/v1/models/hostile/batches", **file, id_column=ids)
    api.run_job("/v1/models/hostile/versions/2/backtests", **file)
    api.run_job("/v1/models/hostile/outcome-files", **file, id_column=ids, truth=target)
    ok(api.put("/v1/models/hostile/schedule", json={"period": "year", "since": "2025-01-01"}))
    seats = file | {"id_column": ids, "seats": 1, "per": housing}
    ok(api.post("/v1/models/hostile/selections", json=seats), 201)
    ok(api.post("/v1/erasures", json={"applicant_id": frame[ids][-1], "model": "hostile"}))
