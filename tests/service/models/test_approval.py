"""Nothing goes live, or decides, on one person's word."""

import json
import re
import shutil

import pytest
from sqlalchemy import select, update

from service.access.keys import create_key, revoke_key
from service.runtime.app import FEATURES
from service.storage.records import DecisionRecord, ModelRecord, VersionRecord
from service.web.roles import Role
from tests.support.console import Client
from tests.support.imports import SCORECARD
from tests.support.in_process import Service
from tests.support.installation import LOANS, submit
from tests.support.receiver import Receiver, waiting_messages
from tests.support.server import Api, ok, refused

# Every route that takes a change is here or in `attempts`, so a new one must be thought about.
HARMLESS = """
/v1/datasets /v1/datasets/*/estimates /v1/jobs/*/cancel /v1/comparisons /v1/searches /v1/audits
/v1/batches/*/void /v1/selections/*/void /v1/decisions/*/reviews /v1/applicants/search /v1/erasures
/v1/models/*/outcomes /v1/models/*/outcome-files /v1/models/*/reasons /v1/models/*/review
/v1/models/*/versions/*/backtests /v1/models/*/schedule
/v1/datasets/* /v1/batches/* /v1/models/* /v1/models/*/versions/*
/sign-in /sign-out /files /files/*/delete /jobs/*/cancel /estimates/new /estimates/new/*
/applicants /applicants/export /erasures /decisions /audits/new /audits/new/* /models/*/audit
/fits/new /imports/new /comparisons/new /comparisons/new/* /searches/new /searches/new/*
/models/*/recalibrations/new /models/*/batches/new /models/*/seats/new /models/*/versions/*/try
/batches/*/delete /batches/*/void /seats/*/void /reviews /reviews/* /models/*/reasons
/models/*/review /models/*/outcomes /models/*/outcomes/* /models/*/delete
/models/*/versions/*/delete /models/*/backtest /models/*/backtests/new /models/*/backtests/new/*
/models/*/schedule/edit /models/*/schedule/delete
""".split()  # noqa: SIM905
SCORES = {"sensitive": "sex", "higher_is_favorable": True, "cutoff": 60}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory, loans):
    """Before the setting, Ada made versions 1 and 2 of `loans`, and 2 replaced 1."""
    with Service(tmp_path_factory.mktemp("earlier")) as service:
        keys = {
            name: create_key(service.store, name, role, owner)[1]
            for name, role, owner in [
                ("ada", Role.ADMIN, "Ada@bank.example"),
                ("pipeline", Role.ADMIN, " ada@BANK.example "),
                ("ben", Role.APPROVER, None),
            ]
        }
        api = Api(service.url, keys["ada"])
        file = {"dataset_id": api.upload(loans.head(400))["id"]}
        fit = file | LOANS
        api.fit(name="loans", **fit)
        seats = file | {"id_column": "applicant_id", "seats": 5}
        selection = ok(api.post("/v1/models/loans/selections", json=seats), 201)
        api.fit(name="loans", promote=True, **fit)
        search = submit(api, "/v1/searches", **fit, incumbent={"model": "loans"}, max_fits=1)
        comparison = submit(api, "/v1/comparisons", **fit, methods=["baseline"])
    with Service(service.folder, no_worker=True) as idle:
        api = Api(idle.url, keys["ada"])
        queued = [
            submit(api, "/v1/models/loans/batches", version=1, **file),
            submit(api, "/v1/models", name="loans", promote=True, **fit),
        ]
    return service.folder, keys, file, selection, search["id"], comparison["id"], queued


@pytest.fixture
def strict(earlier, tmp_path):
    folder, keys, file, *_ = earlier
    copy = shutil.copytree(folder, tmp_path / "copy")
    with Receiver() as hook, Service(copy, require_approval=True, **hook.settings) as service:
        service.keys, service.file = keys, file
        service.ada, service.ben = (Api(service.url, keys[name]) for name in ("ada", "ben"))
        yield service


def attempts(earlier, record):
    """Each route's address and body, aimed at version 1 or at a new version."""
    _, _, file, selection, search, comparison, _ = earlier
    one, live = {"version": 1}, {"name": "loans", "promote": True}
    dataset, model = file["dataset_id"], "/models/loans"
    seats = one | {"id_column": "applicant_id", "seats": 5}
    tensors = [
        {"name": name, "datatype": "BYTES", "shape": [1], "data": [value]}
        for name, value in record.items()
    ]
    declines = {"ids": selection["selected"][:1]}
    fit_form = {"target": "approved", "sensitive": "sex", "method": "thresholds"}
    fit_form |= {"favorable.approved.yes": "favorable"}
    return {
        "/v1/models": file | LOANS | live,
        "/v1/imports": {"spec": json.dumps(file | SCORES | live)},
        f"/v1/searches/{search}/adoptions": live | {"candidate": 1},
        f"/v1{model}/recalibrations": file | {"promote": True},
        f"/v1{model}/live": one,
        f"/v1{model}/versions/1/approvals": {},
        f"/v1{model}/predict": one | {"records": [record]},
        f"/v1{model}/batches": file | one,
        f"/v1{model}/selections": file | seats,
        f"/v1/selections/{selection['id']}/declines": declines,
        "/v2/models/waiting/infer": {"inputs": tensors},
        f"/v2{model}/versions/1/infer": {"inputs": tensors},
        f"/fits/new/{dataset}": fit_form | live,
        f"/imports/new/{dataset}": SCORES | live | {"higher_is_favorable": "true"},
        f"/comparisons/{comparison}/fit": live | {"candidate": 1, "name": "first"},
        f"/searches/{search}/adopt": live | {"candidate": 1},
        f"{model}/recalibrations/new/{dataset}": {"promote": True},
        f"{model}/versions/1/promote": {},
        f"{model}/versions/1/approve": {},
        f"{model}/batches/new/{dataset}": one | {"id_column": "applicant_id"},
        f"{model}/seats/new/{dataset}": seats,
        f"/seats/{selection['id']}/declines": declines,
    }


def standing(service):
    """What is live, what is approved, and every logged decision."""
    queries = (
        select(ModelRecord.name, ModelRecord.live_version).where(ModelRecord.live_version > 0),
        select(VersionRecord.name, VersionRecord.version).where(VersionRecord.approved),
        select(DecisionRecord.id, DecisionRecord.favorable).where(DecisionRecord.trial.is_(None)),
    )
    with service.store.database.reading() as session:
        return [set(session.execute(query)) for query in queries]


def test_every_route_is_tried_or_known_to_be_harmless(earlier):
    routes = {
        re.sub(r"{\w+}", "*", route.path)
        for feature in FEATURES
        for route in feature.router.routes
        if route.methods & {"POST", "PUT", "PATCH", "DELETE"}
    }
    tried = {re.sub(r"[0-9a-f]{32}|loans|waiting|\b1\b", "*", a) for a in attempts(earlier, {})}
    assert routes - {*HARMLESS} == tried


@pytest.mark.parametrize("key", ["ada", "pipeline"])
def test_one_person_gets_through_no_route(strict, earlier, loans, key):
    record = loans.row(0, named=True)
    strict.ada.fit(name="waiting", **strict.file, **LOANS)
    api, console = Api(strict.url, strict.keys[key]), Client(strict.url, strict.keys[key])
    # A trial leaves the version in memory, where the next call must not find it open.
    assert api.predict("loans", [record], version=1, trial=True)
    before, token = standing(strict), console.token()
    for address, body in attempts(earlier, record).items():
        files = {"file": ("card.csv", SCORECARD)} if "/imports" in address else None
        if address.startswith(("/v1", "/v2")):
            content = {"data": body, "files": files} if files else {"json": body}
            answer = api.request("PUT" if address.endswith("live") else "POST", address, **content)
        else:
            form = body | {"token": token, "confirmed": 1}
            answer = console.post(address, data=form, files=files, follow_redirects=True)
        status, words = (403, "same person") if "/approv" in address else (409, "is not approved")
        if "/comparisons" in address:  # it cannot ask to go live, but a first version would
            status, words = 200, "Version 1, not live"
        assert (answer.status_code, words in answer.text) == (status, True), (address, answer.text)
    assert standing(strict) == before


def test_jobs_queued_before_the_setting_obey_it(strict, earlier):
    batch, fit = earlier[-1]
    live, _, decisions = standing(strict)
    for job in (batch, fit):
        strict.run_job(job["id"])
    assert strict.ada.wait(batch)["error"]["code"] == "not_approved"
    assert strict.ada.wait(fit)["stage"] == "Done. It awaits approval"
    assert standing(strict)[::2] == [live, decisions]


def test_a_worker_without_the_setting_promotes_nothing(strict):
    with Service(strict.folder, require_approval=True, no_worker=True) as idle:
        api = Api(idle.url, strict.keys["ada"])
        job = submit(api, "/v1/models", name="new", **strict.file, **LOANS)
    with Service(strict.folder) as lax:
        lax.run_job(job["id"])
    assert ok(strict.ada.get("/v1/models/new"))["live"] is False


def test_a_first_version_waits_for_approval_and_then_for_promotion(strict, loans):
    ada, path, records = strict.ada, "/v1/models/new", loans.head(1).to_dicts()
    card = ada.fit(name="new", **strict.file, **LOANS)
    assert (card["live"], card["approved"]) == (False, False)
    assert card in ok(ada.get("/v1/models"))["items"]
    assert waiting_messages(strict, "version.awaits_approval") == [{"model": "new", "version": 1}]
    refused(ada.post(f"{path}/predict", json={"records": records}), 409, "not_approved")
    trial = strict.file | {"version": 1, "trial": True}
    ada.run_job(f"{path}/batches", **trial)
    ok(ada.post(f"{path}/selections", json=trial | {"id_column": "applicant_id", "seats": 5}), 201)

    ok(strict.ben.post(f"{path}/versions/1/approvals", json={"note": "Validated."}), 201)
    refused(ada.post(f"{path}/predict", json={"records": records}), 409, "no_live_version")
    ok(ada.put(f"{path}/live", json={"version": 1, "reason": "The pilot begins."}))
    assert ada.predict("new", records)
    history = ok(ada.get(f"{path}/versions/1/history"))["items"]
    assert [(e["action"], e["created_by"], e["owner"], e["note"]) for e in history] == [
        ("made", "ada", "ada@bank.example", None),
        ("approved", "ben", "ben", "Validated."),
        ("promoted", "ada", "ada@bank.example", "The pilot begins."),
    ]

    ok(ada.delete(path), 204)
    again = ada.fit(name="new", **strict.file, **LOANS)
    assert (again["version"], again["live"], again["approved"]) == (2, False, False)


def test_an_unapproved_live_version_serves_until_it_is_replaced(strict, earlier, loans):
    ada, path, records = strict.ada, "/v1/models/loans", loans.head(1).to_dicts()
    [decided] = ada.predict("loans", records)
    console = Client(strict.url, strict.keys["ada"])
    assert "Not approved" in console.open("/models/loans").text
    approving = Client(strict.url, strict.keys["ben"]).open("/models/loans/versions/1/approve")
    assert "Your approval is recorded" in approving.send({"note": "Fine."}).text
    promoting = console.open("/models/loans/versions/1/promote")
    assert "is not approved, and cannot come back" in promoting.text
    promoting.send({"reason": "Fewer complaints."})

    old = {"version": 2}
    refused(ada.post(f"{path}/predict", json=old | {"records": records}), 409, "not_approved")
    refused(ada.put(f"{path}/live", json=old), 409, "not_approved")
    refused(ada.post(f"{path}/recalibrations", json=old | strict.file), 409, "not_approved")
    assert ok(ada.get(f"/v1/decisions/{decided['decision_id']}/replay"))["matches"]
    selection = earlier[3]
    declines = {"ids": selection["selected"][:1]}
    assert ok(ada.post(f"/v1/selections/{selection['id']}/declines", json=declines))["offered"]
    told = strict.cli(
        "models", "history", "loans", 2, "--url", strict.url, "--key", strict.keys["ben"]
    )
    assert "Replaced with version 1 by ada. Fewer complaints." in told.stdout


def test_an_approver_is_led_to_what_waits(strict):
    def waiting(key):
        page = Client(strict.url, key).get("/").text
        return re.findall(r'/models/(\w+)/versions/(\d)/approve"', page)

    for name in ("loans", "new"):
        strict.ada.fit(name=name, **strict.file, **LOANS)
    ben = strict.keys["ben"]
    assert waiting(ben) == [("new", "1"), ("loans", "3"), ("loans", "2")]
    assert waiting(create_key(strict.store, "teller", Role.PREDICTOR)[1]) == []
    console = Client(strict.url, ben)
    assert "/versions/1/approve" in console.get("/models/loans/versions").text
    console.open("/").follow("loans, version 3").send({"note": "Fine."})
    assert waiting(ben) == [("new", "1"), ("loans", "2")]


def test_deleting_a_version_does_not_free_its_seats(strict, earlier):
    ok(strict.ada.post(f"/v1/jobs/{earlier[-1][0]['id']}/cancel"))
    ok(strict.ada.delete("/v1/models/loans/versions/1"), 204)
    selection = earlier[3]
    declines = {"ids": selection["selected"][:1]}
    answer = strict.ada.post(f"/v1/selections/{selection['id']}/declines", json=declines)
    refused(answer, 409, "not_approved")


def test_an_older_versions_maker_is_whoever_bore_its_name(strict):
    with strict.store.database.writing() as session:
        session.execute(update(VersionRecord).values(maker_id=None, maker_owner=None))
    revoke_key(strict.store, "ada")
    keys = [strict.keys["pipeline"]] + [
        create_key(strict.store, name, Role.APPROVER, owner)[1]
        for name, owner in [("ada", "a newcomer"), ("other", "ADA")]
    ]
    approve = "models", "approve", "loans", 1, "--url", strict.url, "--key"
    for key in keys:
        assert "same person" in strict.cli(*approve, key).stderr
    assert "Approved by ben" in strict.cli(*approve, strict.keys["ben"]).stdout
