"""Schemathesis over every operation: no 500, and no answer outside the schema.

Generated ids and columns would all be refused at the door. So most cases start from a request
that works, and take only a field or two from the generated one. FUZZ_EXAMPLES asks for more.
"""

import json
import os
from collections import Counter

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)
from sqlalchemy import update

from service.runtime.app import FEATURES
from service.storage.records import VersionRecord
from tests.support.imports import SCORECARD
from tests.support.in_process import Service
from tests.support.installation import LOANS, submit
from tests.support.server import Server, ok

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "25"))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


class Installation:
    """One of everything, and a request that works for each operation that has a body."""

    def __init__(self, api, loans):
        self.api, self._csv = api, loans.head(400).write_csv()
        data = {"dataset_id": api.upload(self._csv)["id"]}
        seats = data | {"id_column": "applicant_id", "seats": 20}
        fit = data | LOANS | {"name": "loans"}
        comparison = data | LOANS | {"methods": ["baseline"]}
        jobs = [submit(api, "/v1/models", **fit) for _ in range(2)]
        assert [api.wait(job)["status"] for job in jobs] == ["succeeded"] * 2
        compared = submit(api, "/v1/comparisons", **comparison)
        search = data | LOANS | {"incumbent": {"model": "loans"}, "max_fits": 1}
        searched = submit(api, "/v1/searches", **search)
        batch = api.wait(submit(api, "/v1/models/loans/batches", **data))
        records = loans.head(2).to_dicts()
        [decided, _] = api.predict("loans", records, id_column="applicant_id")
        selection = ok(api.post("/v1/models/loans/selections", json=seats), 201)
        learned = data | {"id_column": "applicant_id", "truth": "approved"}
        attached = api.wait(submit(api, "/v1/models/loans/outcome-files", **learned))
        audit = data | {"decision": "approved", "favorable": "yes", "sensitive": "sex"}
        self.ids = data | {
            "file_id": attached["id"],
            "name": "loans",
            "version": 2,
            "backtest_id": api.wait(submit(api, "/v1/models/loans/versions/2/backtests"))["id"],
            "batch_id": batch["id"],
            "comparison_id": api.wait(compared)["id"],
            "search_id": api.wait(searched)["id"],
            "selection_id": selection["id"],
            "erasure_id": ok(api.post("/v1/erasures", json={"applicant_id": "nobody"}))["id"],
            "audit_id": api.audit(**audit, controls="income", id_column="applicant_id")["id"],
            "decision_id": decided["decision_id"],
        }
        tensors = [
            {"name": name, "datatype": "BYTES", "shape": [1], "data": [value]}
            for name, value in records[0].items()
        ]
        scorecard = {"name": "card", "sensitive": "sex", "higher_is_favorable": True, "cutoff": 60}
        census = api.upload("name,white,black,api,native,multiple,hispanic\nMale,1,0,0,0,0,0\n")
        ok(api.put("/v1/models/loans/schedule", json={"period": "year"}))
        self._bodies = {
            "estimates": {"surname": "sex", "area": "sex"}
            | dict.fromkeys(("surname_table", "area_table"), census["id"]),
            "datasets": {"file": self._csv.encode()},
            "models": fit,
            "imports": {"file": SCORECARD.encode(), "spec": json.dumps(data | scorecard)},
            "live": {"version": 1, "reason": "A rollback."},
            "approvals": {"note": "Checked."},
            "predict": {"records": records},
            "infer": {"inputs": tensors},
            "backtests": {},
            "batches": data,
            "recalibrations": data,
            "reasons": {"income": {"code": "R1", "text": "Income is low"}},
            "schedule": {"period": "month"},
            "review": {"share": 0.05},
            "reviews": {"favorable": True, "reason": "The payslips show more."},
            "outcome-files": learned,
            "selections": seats,
            "declines": {"ids": selection["selected"][-1:]},
            "void": {"reason": "A first try."},
            "comparisons": comparison,
            "searches": search,
            "adoptions": {"candidate": 1, "name": "adopted"},
            "audits": audit,
            "outcomes": {"outcomes": [{"decision_id": decided["decision_id"], "outcome": "no"}]},
            "search": {"applicant_id": records[0]["applicant_id"]},
            "erasures": {"applicant_id": records[1]["applicant_id"]},
        }

    def queue_a_job(self):
        self.ids["job_id"] = submit(self.api, "/v1/models", **self._bodies["models"])["id"]

    def cancel_jobs(self):
        for job in ok(self.api.get("/v1/jobs", params={"limit": 1000}))["items"]:
            if job["status"] == "queued":
                ok(self.api.post(f"/v1/jobs/{job['id']}/cancel"))

    def ground(self, case, choose):
        """Make a generated case a working one, but for the fields that `choose` keeps."""
        case.path_parameters = {name: self.ids[name] for name in case.path_parameters or {}}
        case.query = choose(case.query or {})
        if case.operation.body:
            generated = case.body if isinstance(case.body, dict) else {}
            case.body = self._bodies[case.path.rpartition("/")[2]] | choose(generated)
            case.media_type = case.operation.body[0].media_type


@st.composite
def cases(draw, operation, installation):
    mode = draw(st.sampled_from([GenerationMode.POSITIVE] * 2 + [GenerationMode.NEGATIVE]))
    takes_input = operation.body or operation.query
    case = draw(operation.as_strategy(mode if takes_input else GenerationMode.POSITIVE))
    kept = draw(st.sampled_from([0, 1, 1, 1, 2, 2, 2, None]))
    if kept is not None:
        installation.ground(case, lambda own: dict(draw(st.permutations([*own.items()]))[:kept]))
    # No worker is running, so a wait for a job would last as long as it says.
    case.query = {name: value for name, value in (case.query or {}).items() if name != "wait"}
    return case


def fuzz(operation, installation, url):
    statuses = Counter()

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(cases(operation, installation))
    def check(case):
        statuses[case.call_and_validate(url, checks=CHECKS).status_code] += 1

    check()
    return statuses


def favouring_options(document):
    """Generated bodies hold little but required fields, so let any field stand alone."""
    for name, schema in document["components"]["schemas"].items():
        if name.endswith("Request"):
            schema.pop("required", None)
            schema["minProperties"] = 1
    return schemathesis.openapi.from_dict(document)


def operations():
    """Deletes come last, and a model's after its version's."""
    routes = (route for feature in FEATURES for route in feature.router.routes)
    found = [(m, route.path) for route in routes if route.include_in_schema for m in route.methods]
    return sorted(found, key=lambda each: (each[0] == "DELETE", -len(each[1])))


@pytest.fixture(scope="module")
def target(postgres, tmp_path_factory, loans):
    """On PostgreSQL, which refuses text and numbers that SQLite would take."""
    folder = tmp_path_factory.mktemp("fuzzed")
    settings = {"database_url": postgres.new_database(), "max_queued_jobs": 10**4}
    with Server(folder, "--no-worker", **settings) as server:
        with Service(folder, **settings) as inline:
            installation = Installation(inline.api, loans)
            with inline.store.database.writing() as session:  # so that the caller may approve
                session.execute(update(VersionRecord).values(maker_id="ada", maker_owner="ada"))
        installation.api = server.api
        installation.queue_a_job()
        yield server, installation, favouring_options(ok(server.api.get("/openapi.json")))


def test_every_operation_is_fuzzed(target):
    documented = (result.ok() for result in target[2].get_all_operations())
    assert {(each.method.upper(), each.path) for each in documented} == {*operations()}


@pytest.mark.parametrize(("method", "path"), operations())
def test_no_request_gets_a_500_or_an_answer_outside_the_schema(target, method, path):
    server, installation, schema = target
    if method == "DELETE":
        installation.cancel_jobs()
        server.api.put("/v1/models/loans/live", json={"version": 1})
    statuses = fuzz(schema[path][method], installation, server.url)
    assert min(statuses) < 300, f"it never reached its logic: {statuses}"
