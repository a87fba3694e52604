"""Attaching outcomes and groups from a file, to the log of a model that never saw the groups."""

import polars as pl
import pytest

from service.jobs.attempts import Attempt
from service.jobs.kinds import run_task
from tests.support.console import Client
from tests.support.imports import SCORECARD, imported
from tests.support.server import ok, refused

COLUMNS = {"id_column": "Id", "truth": "Repaid", "group": {"sex": "Gender"}}


@pytest.fixture
def decided(api, name, loans_request):
    """The decision id of each applicant."""
    task = {key: loans_request[key] for key in ("target", "favorable")}
    spec = {"name": name, "higher_is_favorable": True, "cutoff": 70}
    imported(api, SCORECARD, loans_request["dataset_id"], **spec, **task)
    records = [{"key": key, "income": 1, "housing": "own"} for key in "ABCDEFG"]
    found = api.predict(name, records, id_column="key")
    return {key: each["decision_id"] for key, each in zip("ABCDEFG", found, strict=True)}


def upload(api, rows):
    return api.upload(f"Id;Repaid;Gender\n{rows}")["id"]


def attach(api, name, dataset_id, columns=COLUMNS, **options):
    body = {"dataset_id": dataset_id, **columns, **options}
    job = api.wait(ok(api.post(f"/v1/models/{name}/outcome-files", json=body), 202))
    return job, ok(api.get(f"/v1/outcome-files/{job['id']}"))


def unmatched(api, job):
    found = api.get(f"/v1/outcome-files/{job['id']}/unmatched").content
    return pl.read_csv(found).select("row", "id", "code").rows()


def learned(api, decision_id):
    logged = ok(api.get(f"/v1/decisions/{decision_id}"))
    return logged["outcome_favorable"], logged["group"] and logged["group"]["sex"]


def test_every_unmatched_row_is_reported_and_partial_attaches_the_rest(api, name, decided):
    rows = " A ;YES;female\nZ;;\nB;;Male\nY9;no;\nC;maybe;Male\nD;yes;\nD;no;\n;no;\nE;no;F\n"
    file = upload(api, f"{rows}A;yes;FEMALE\nB;;\n")
    job, report = attach(api, name, file)
    assert (job["status"], job["error"]["code"]) == ("failed", "unmatched_rows")
    assert "Y9" not in str([job, report])
    assert not report["attached"]
    assert {learned(api, each) for each in decided.values()} == {(None, None)}
    expected = [
        (4, "Y9", "unknown_decision"),
        (5, "C", "unlisted_label"),
        (6, "D", "duplicate_id"),
        (7, "D", "duplicate_id"),
        (8, None, "missing_id"),
        (9, "E", "new_group"),
    ]
    assert unmatched(api, job) == expected

    job, report = attach(api, name, file, partial=True)
    assert [report[n] for n in ("matched", "unmatched", "blank", "repeated")] == [2, 6, 2, 1]
    found = [learned(api, decided[key]) for key in "ABCDE"]
    assert found == [(True, "Female"), (None, "Male"), *[(None, None)] * 3]
    assert unmatched(api, job) == expected

    # The rows have moved, so their numbers would now give other people's ids.
    ok(api.post("/v1/erasures", json={"applicant_id": "Y9", "datasets": True}))
    assert unmatched(api, job) == [(row, None, code) for row, _, code in expected]


def test_groups_are_corrected_only_when_asked(server, api, name, decided):
    attach(api, name, upload(api, "A;;F\n"), accept_new_groups=True)
    flags = ("--id-column", "Id", "--group", "sex=Gender", "--url", server.url)
    command = ("outcomes", name, "--dataset-id", upload(api, "A;;Female\n"), *flags)
    done = server.cli(*command)
    assert done.returncode == 1
    assert pl.read_csv(done.stdout.encode()).row(0)[:3] == (1, "A", "group_differs")
    assert learned(api, decided["A"]) == (None, "F")
    assert server.cli(*command, "--replace").returncode == 0
    assert learned(api, decided["A"]) == (None, "Female")


def test_a_batchs_own_download_is_taken_with_its_undecided_row(api, name, decided):
    rows = "key,income,housing,repaid\nP,1,own,yes\nQ,much,own,no\nR,1,own,no\n"
    batch = {"dataset_id": api.upload(rows)["id"], "id_column": "key"}
    file = api.upload(api.run_job(f"/v1/models/{name}/batches", **batch).content)["id"]
    for ids in ({"decision_id_column": "decision_id"}, {"id_column": "key"}):
        job, report = attach(api, name, file, ids, truth="repaid")
        assert (job["status"], report["decisions"], report["undecided"]) == ("succeeded", 2, 1)


def test_a_fault_in_the_last_of_many_rows_attaches_none(api, name, decided):
    file = upload(api, "A;yes;\n" + "Z;;\n" * 10_000 + "B;no;\nA;no;\nC;perhaps;\n")
    job, _ = attach(api, name, file)
    assert [row for row, *_ in unmatched(api, job)] == [1, 10_003, 10_004]
    assert learned(api, decided["B"]) == (None, None)
    attach(api, name, file, partial=True)
    assert [learned(api, decided[key])[0] for key in "AB"] == [None, False]


def test_the_console_lists_the_rows_and_offers_to_attach_the_rest(server, api, name, decided):
    file = upload(api, "A;yes;Male\nnobody;no;Male\n")
    for changes, code in (
        ({"truth": "Gender"}, "column_reused"),
        ({"group": {"race": "Gender"}}, "unknown_column"),
        ({"id_column": None}, "invalid_request"),
    ):
        body = COLUMNS | changes | {"dataset_id": file}
        refused(api.post(f"/v1/models/{name}/outcome-files", json=body), 422, code)
    form = Client(server.url).open(f"/models/{name}/outcomes/{file}")
    report = form.send({"id_column": "Id", "truth": "Repaid", "group.sex": "Gender"})
    assert "Nothing was attached" in report.text
    assert "nobody" in report.text
    assert "Attached to 1 decision" in report.follow("Attach the rest").send().text
    assert learned(api, decided["A"]) == (True, "Male")


def test_a_group_that_is_erased_while_the_job_waits_stays_erased(
    server, api, name, decided, monkeypatch
):
    body = COLUMNS | {"dataset_id": upload(api, "A;yes;Male\nB;yes;Male\n"), "partial": True}
    with monkeypatch.context() as patch:
        patch.setattr(server, "run_job", lambda _: None)
        job = ok(api.post(f"/v1/models/{name}/outcome-files", json=body), 202)
    ok(api.post("/v1/erasures", json={"applicant_id": "A", "model": name, "scope": "sensitive"}))
    run_task(Attempt.begin(server.store, job["id"]))
    assert [learned(api, decided[key])[1] for key in "AB"] == [None, "Male"]
    assert unmatched(api, job) == [(1, "A", "group_erased")]
