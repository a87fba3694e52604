import json
import sqlite3
from contextlib import closing, contextmanager
from types import SimpleNamespace

import polars as pl
import pytest

from service.applicants.places import log
from service.batches import scoring
from service.jobs.attempts import Attempt
from service.jobs.kinds import run_task
from service.runtime.housekeeping import keep_house
from service.storage.records import BatchRecord
from tests.support.console import Client
from tests.support.in_process import Service, run_command
from tests.support.installation import assert_consistent, logged_ids, submit
from tests.support.planting import IDS, INCOME, NOTE, PLANTED, WHO, plant, traces, with_planted
from tests.support.server import ok, refused

BATCHES = "/v1/models/loans/batches"


class Killed(BaseException):
    """Ends the work as `kill -9` does: nothing catches it."""


@pytest.fixture
def own(prefitted):
    with Service(prefitted.copy()) as service:
        yield service


@pytest.fixture
def rows(loans, name):
    """Twelve applicants whom no other test has. The fourth has the id `name`."""
    ids = [name if row == 3 else f"{name}/{row}" for row in range(12)]
    return loans.head(12).cast(pl.String).with_columns(applicant_id=pl.Series(ids))


def erase(api, applicant_id, **options):
    return ok(api.post("/v1/erasures", json={"applicant_id": applicant_id, **options}))


def search(api, applicant_id, **options):
    answer = ok(api.post("/v1/applicants/search", json={"applicant_id": applicant_id, **options}))
    return {each["model"]: each for each in answer["models"]}


def run_batch(api, rows, **options):
    return api.wait(submit(api, BATCHES, dataset_id=api.upload(rows)["id"], **options))["id"]


def file_of(api, batch_id):
    answer = api.get(f"/v1/batches/{batch_id}/decisions", params={"format": "parquet"})
    return pl.read_parquet(answer.content)


def left(receipt):
    return {(each["code"], each["id"]) for each in receipt["remaining"]}


def test_a_planted_applicant_is_exported_and_then_in_no_byte(own, loans):
    plant(own.api, loans)
    assert len(search(own.api, WHO)[None]["audits"]) == 1
    assert {value for value, _ in traces(own.data_dir)} == {*PLANTED}
    held = search(own.api, WHO)["loans"]
    assert len(held["decisions"]) == 2 + 1 + 2 + 1  # predict, infer, batches, the selection
    assert [len(each["rows"]) for each in held["batches"]] == [1, 2]
    assert [len(each["rows"]) for each in held["datasets"]] == [1, 2]
    assert held["datasets"][0]["rows"][0]["note"] == NOTE
    assert held["selections"][0]["rows"][0]["applicant_id"] == WHO
    assert not any(other in json.dumps(held) for other in loans["applicant_id"].head(150))

    preview = erase(own.api, WHO, datasets=True, preview=True)
    assert (preview["id"], search(own.api, WHO)["loans"]) == (None, held)
    receipt = erase(own.api, WHO, datasets=True)
    assert (receipt["models"], receipt["decisions"]) == (preview["models"], 6)
    assert traces(own.data_dir) == set()
    assert search(own.api, WHO) == {}
    assert_consistent(own)


def test_a_receipt_for_one_model_lists_what_it_skipped(own, loans):
    plant(own.api, loans)
    unused = own.api.upload(with_planted(loans, note="unused"))["id"]
    no_id, without = (own.api.upload(f"{column}\nx\n")["id"] for column in ("ref", "applicant_id"))
    held = search(own.api, WHO)[None]
    assert ([each["id"] for each in held["datasets"]], len(held["audits"])) == ([unused], 1)
    receipt = erase(own.api, WHO, model="loans", datasets=True)
    skipped = {each for code, each in left(receipt) if code == "skipped"}
    assert skipped == {unused, held["audits"][0]["id"], held["jobs"][0]["id"]}
    assert search(own.api, WHO)[None]["datasets"] == held["datasets"]
    assert {("no_id", no_id), ("other_models", None)} <= left(receipt)
    assert not any(each in json.dumps(receipt) for each in (without, WHO))


def test_another_models_applicant_with_the_same_id_stays(server, api, loans_request, rows, name):
    api.fit(name=name, **loans_request)
    [mine, _] = [api.predict(model, rows[3].to_dicts(), **IDS)[0] for model in (name, "loans")]
    run_batch(api, rows, **IDS)
    counts = {e["model"]: e["decisions"] for e in erase(api, name, preview=True)["models"]}
    assert counts == {"loans": 2, name: 1}
    before = search(api, name, model="loans")
    page = Client(server.url).open("/applicants").send({"applicant_id": name})
    assert "More than one model has this id" in page.text
    assert name not in str(page.answer.url)
    export = page.client.submit("/applicants/export", applicant_id=name, model="loans")
    assert export.json()["models"] == [before["loans"]]

    decision = Client(server.url).open(f"/decisions/{mine['decision_id']}")
    form = decision.send()
    assert form.fields["model"] == [name]
    preview = form.send({"scope": "all", "datasets": "1"})
    assert ("Erase" in preview.text, "loans" in preview.text) == (True, False)
    assert set(search(api, name)) == {"loans", name}
    receipt = preview.send({"confirmed": 1})
    assert "Erased from 1 decision" in Client(server.url).open(receipt.answer.url.path).text
    assert search(api, name) == before


def test_rows_leave_every_batch_and_the_receipt_stays(api, rows, name):
    faulty = rows.clone()
    faulty[3, "income"] = "lots"
    ids = [run_batch(api, rows, **IDS), run_batch(api, faulty, **IDS)]
    no_id = run_batch(api, rows)
    before = [file_of(api, each) for each in ids]

    receipt = erase(api, name)
    assert (receipt["batches"], receipt["decisions"]) == (ids, 1)
    for batch_id, file in zip(ids, before, strict=True):
        rest = file.filter(pl.col("applicant_id") != name)
        assert file_of(api, batch_id).equals(rest)
        batch = ok(api.get(f"/v1/batches/{batch_id}"))
        assert (batch["decided"], batch["failed"], batch["erased"]) == (11, 0, 1)
        assert batch["favorable"] == rest["favorable"].sum()
    assert ("no_id", no_id) in left(receipt)
    assert sum(code == "kept" for code, _ in left(receipt)) == 3  # the uploads
    assert ok(api.get(f"/v1/erasures/{receipt['id']}")) == receipt
    assert name not in json.dumps(receipt)


def test_a_batch_of_the_first_release_and_a_lost_file(own, rows, name):
    rows[3, "income"] = "lots"
    old, lost = (run_batch(own.api, rows, id_column="Applicant_ID") for _ in range(2))
    with own.store.database.writing() as session:
        record = session.get(BatchRecord, old)
        newer = ("id_column", "sensitive", "erased")
        record.result = {key: value for key, value in record.result.items() if key not in newer}
        own.store.volume.remove(session.get(BatchRecord, lost).file)
    assert ("unreadable", lost) in left(erase(own.api, name, scope="sensitive"))
    assert file_of(own.api, old)["sex"].is_null().arg_true().to_list() == [3]


def test_a_dataset_says_that_it_changed_and_is_read_as_before(api, name):
    text = f"ref,day,age\n{name},13/02/2020,1\nb,01/02/2020,{name}\nc,02/02/2020,3\n"
    upload = api.upload(text)
    assert ("no_id", upload["id"]) in left(erase(api, name, datasets=True))
    api.audit(
        dataset_id=upload["id"],
        decision="age",
        favorable=["1", name],
        sensitive="day",
        id_column="ref",
    )
    erase(api, name, datasets=True)
    changed = ok(api.get(f"/v1/datasets/{upload['id']}"))
    assert (changed["rows"], changed["erased_rows"]) == (2, 1)
    assert changed["upload_sha256"] == upload["sha256"] != changed["sha256"]
    assert "erased" in changed["notes"][-1]
    assert "13/02" not in json.dumps(changed)
    assert (changed["columns"][1]["type"], changed["columns"][1]["problem"]) == ("datetime", None)


def test_the_last_row_takes_its_dataset_with_it(api, rows, name):
    batch_id = run_batch(api, rows[3], **IDS)
    dataset_id = ok(api.get(f"/v1/batches/{batch_id}"))["dataset"]["id"]
    erase(api, name, datasets=True)
    refused(api.get(f"/v1/datasets/{dataset_id}"), 404, "dataset_not_found")
    assert pl.read_csv(api.get(f"/v1/batches/{batch_id}/decisions").content).shape[0] == 0


def test_only_the_group_leaves_a_batch_and_the_page_says_what_stays(server, api, rows, name):
    batch_id = run_batch(api, rows, explain=True, **IDS)
    before = file_of(api, batch_id)
    receipt = erase(api, name, scope="sensitive")
    after = file_of(api, batch_id)
    assert after[3].select("sex", "bias", "reason_1").row(0) == (None, None, None)
    assert after.select("score", "income").equals(before.select("score", "income"))
    assert after[4:].equals(before[4:])
    for address in ("/erasures", f"/erasures/{receipt['id']}"):
        assert "blind to the group works out its reasons" in Client(server.url).open(address).text
    both = {"applicant_id": name, "scope": "sensitive", "datasets": True}
    refused(api.post("/v1/erasures", json=both), 422, "invalid_request")


@pytest.fixture
def running(prefitted, loans, monkeypatch):
    """A batch, and a way to run an attempt that calls `meanwhile` after its first 50 rows."""
    monkeypatch.setattr(scoring, "ROWS_PER_COMMIT", 50)
    rows = with_planted(loans)
    rows[120, "applicant_id"] = WHO
    with Service(prefitted.copy(), no_worker=True) as service:
        job = submit(service.api, BATCHES, dataset_id=service.api.upload(rows)["id"], **IDS)

        def attempt(meanwhile=None):
            pending, database = [meanwhile] if meanwhile else [], service.store.database
            bulk_writing = database.bulk_writing

            @contextmanager
            def then_meanwhile():
                with bulk_writing() as session:
                    yield session
                if pending:
                    pending.pop()()

            with monkeypatch.context() as patch:
                patch.setattr(database, "bulk_writing", then_meanwhile)
                run_task(Attempt.begin(service.store, job["id"]))

        yield SimpleNamespace(**vars(service), service=service, id=job["id"], attempt=attempt)


def test_an_erasure_during_a_batch_reaches_its_file_and_its_later_rows(running):
    running.attempt(lambda: erase(running.api, WHO, datasets=True))
    assert file_of(running.api, running.id).height == len(logged_ids(running)) == 148
    assert ok(running.api.get(f"/v1/batches/{running.id}"))["decided"] == 148
    assert traces(running.data_dir) == set()
    assert_consistent(running)


@pytest.mark.parametrize("datasets", [False, True])
def test_a_retried_batch_keeps_an_erasure_and_an_outcome(running, loans, datasets):
    other = loans["applicant_id"][10]

    def meanwhile():
        erase(running.api, WHO, datasets=datasets)
        outcomes = [{"applicant_id": other, "outcome": "yes"}]
        ok(running.api.post("/v1/models/loans/outcomes", json={"outcomes": outcomes}))
        raise Killed

    with pytest.raises(Killed):
        running.attempt(meanwhile)
    running.attempt()
    file = file_of(running.api, running.id)
    assert (file.height, set(file["decision_id"])) == (148, logged_ids(running))
    assert INCOME not in file["income"]
    [entry] = search(running.api, other)["loans"]["decisions"]
    assert entry["outcome_favorable"] is True
    assert file.filter(decision_id=entry["id"])["applicant_id"].item() == other
    assert_consistent(running)


def test_a_paused_attempt_cannot_remove_its_successors_decisions(running):
    paused = Attempt.begin(running.store, running.id)
    running.attempt()
    run_task(paused)
    assert set(file_of(running.api, running.id)["decision_id"]) == logged_ids(running)
    assert len(logged_ids(running)) == 150


def test_an_interrupted_erasure_is_finished_and_recorded(own, rows, monkeypatch):
    batch_id = run_batch(own.api, rows, **IDS)

    def first_five(store, chosen, **options):
        with store.database.writing() as session:
            log.erase_entries(session, sorted(logged_ids(own))[:5], **options)
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(log, "erase_where", first_five)
        request = {"model": "loans", "scope": "sensitive"}
        assert own.api.post("/v1/erasures", json=request).status_code == 503
    assert ok(own.api.get("/v1/erasures"))["items"][0]["status"] == "unfinished"
    [later] = own.api.predict("loans", rows[0].to_dicts())

    keep_house(own.store)
    [receipt] = ok(own.api.get("/v1/erasures"))["items"]
    assert (receipt["status"], receipt["decisions"]) == ("finished", 12)
    assert logged_ids(own, log.Logged.sensitive.is_not(None)) == {later["decision_id"]}
    assert file_of(own.api, batch_id)["sex"].count() == 0
    assert ok(own.api.get("/v1/activity"))["items"][0]["subject"] == "12 decisions (sensitive)"
    assert_consistent(own)


def test_an_erasure_as_a_job_and_by_command(server, api, rows, name):
    api.predict("loans", rows[3:5].to_dicts(), **IDS)
    prefer = {"Prefer": "respond-async"}
    job = api.wait(ok(api.post("/v1/erasures", json={"applicant_id": name}, headers=prefer), 202))
    assert ok(api.get(job["result_url"]))["decisions"] == 1

    def command(*arguments):
        return run_command("applicants", *arguments, "--url", server.url).stdout

    assert "To erase (all)" in command("erase", f"{name}/4", "--preview")
    assert len(json.loads(command("search", f"{name}/4"))["models"][0]["decisions"]) == 1
    receipt = json.loads(command("erase", f"{name}/4", "--model", "loans", "--json"))
    assert "loans, decisions, The log: 1" in command("receipt", receipt["id"])


def test_an_erased_offer_frees_its_seat(server, api, rows):
    request = {"dataset_id": api.upload(rows)["id"], "seats": 6, **IDS}
    made = ok(api.post("/v1/models/loans/selections", json=request), 201)
    erase(api, made["selected"][0])
    path = f"/v1/selections/{made['id']}"
    assert ok(api.get(path))["filled"] == made["filled"] - 1
    download = pl.read_csv(api.get(f"{path}/decisions").content)
    assert download.filter(status="selected").height == made["filled"] - 1
    assert set(download["seats_free"]) == {1}
    assert "1 seat is free" in Client(server.url).open(f"/seats/{made['id']}").text


def test_the_batch_form_asks_which_of_two_columns_is_the_id(server, api, rows):
    two = rows.with_columns(account_no=pl.col("applicant_id") + "x")
    form = Client(server.url).open(f"/models/loans/batches/new/{api.upload(two)['id']}")
    asked = form.send()
    assert asked.faulty == ["id_column"]
    assert asked.send({"no_id": "1"}).answer.url.path.startswith("/batches/")


def test_a_long_read_delays_only_the_overwriting(own, loans, monkeypatch):
    own.api.predict("loans", with_planted(loans)[3].to_dicts(), **IDS)
    statements, connect = [], sqlite3.connect

    def spied(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    with closing(connect(own.data_dir / "evenhand.db")) as backup, monkeypatch.context() as patch:
        backup.execute("BEGIN").execute("SELECT count(*) FROM decisions").fetchall()
        patch.setattr(sqlite3, "connect", spied)
        receipt = erase(own.api, WHO)
    # Only a passive checkpoint lets predictions be written meanwhile.
    assert {each for each in statements if "checkpoint" in each} == {"PRAGMA wal_checkpoint"}
    assert ("journal", None) in left(receipt)
    assert traces(own.data_dir)
    keep_house(own.store)
    assert ("journal", None) not in left(ok(own.api.get(f"/v1/erasures/{receipt['id']}")))
    assert traces(own.data_dir) == set()


def test_a_file_that_is_named_after_the_applicant_stays_off_the_receipt(own, rows):
    rows[3, "applicant_id"] = "1"
    for file in ("form_1.csv", "round 11.csv"):
        own.api.run_job(BATCHES, dataset_id=own.api.upload(rows, file)["id"], **IDS)
    receipt = erase(own.api, "1")
    assert [e["name"] for e in receipt["erased"]] == ["form_[id].csv", "round 11.csv", "The log"]
    assert receipt["remaining"][0]["message"] == "The dataset 'form_[id].csv' keeps their rows: 1."
    assert ("named", None) in left(receipt)
    assert ("named", None) not in left(erase(own.api, rows["applicant_id"][0]))


def test_a_receipt_says_that_seats_filled_by_group_keep_it(own, rows, name):
    file, made = {"dataset_id": own.api.upload(rows)["id"], **IDS}, {}
    for per in ("sex", "housing"):
        request = file | {"per": per, "seats": dict.fromkeys(rows[per], 1)}
        made[per] = ok(own.api.post("/v1/models/loans/selections", json=request), 201)["id"]
    for whose in (name, None):
        remaining = erase(own.api, whose, model="loans", scope="sensitive")["remaining"]
        assert [each["id"] for each in remaining if each["place"] == "selections"] == [made["sex"]]
