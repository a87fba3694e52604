"""Controls, amounts, pairs and Local Law 144's summary, by each way in."""

import io
import json

import openpyxl
import polars as pl
import pytest

from fairness import audit_decisions
from tests.support.audits import TALLIED, tallied_by_sex
from tests.support.console import Client
from tests.support.in_process import run_command
from tests.support.server import ok, refused
from tests.support.treatment import DECIDED, LL144, SHARES, estimated_log, lending_log

LOG = lending_log(400, penalty=1, shares=(0.5, 0.3, 0.2)).with_columns(id="pair-" + pl.col("id"))
ASKED = {"sensitive": "race", "controls": ["score", "product"], "id_column": "id"}


@pytest.fixture(scope="module")
def file(api):
    return {"dataset_id": api.upload(LOG)["id"]}


def all_pairs(api, audit):
    return ok(api.get(f"/v1/audits/{audit['id']}/pairs", params={"limit": 1000}))["items"]


def test_pairs_are_kept_apart_from_the_audit_and_erased_with_either_applicant(api, file):
    audit = api.audit(**file, **ASKED, **DECIDED)
    address, pairs = f"/v1/audits/{audit['id']}", all_pairs(api, audit)
    expected = audit_decisions(LOG, **ASKED, **DECIDED).pairs
    assert [p["declined"]["id"] for p in pairs] == [p.declined.id for p in expected]
    assert ok(api.get(address)) == audit
    assert "pair-" not in json.dumps(audit)
    book = openpyxl.load_workbook(io.BytesIO(api.get(f"{address}/report?format=xlsx").content))
    assert book["Files to review"].max_row == 1 + len(pairs)

    gone = {pairs[0]["declined"]["id"], pairs[-1]["approved"]["id"]}
    assert f"{pairs[0]['declined']['id']}<" in api.get(f"{address}/report").text
    for who in gone:
        ok(api.post("/v1/erasures", json={"applicant_id": who}))
    left = [p for p in pairs if not gone & {p["declined"]["id"], p["approved"]["id"]}]
    assert all_pairs(api, audit) == left
    assert not any(f"{who}<" in api.get(f"{address}/report").text for who in gone)


def test_an_audit_of_amounts_is_stored_and_shown_without_rates(server, api, file):
    audit = api.audit(**file, **ASKED, amount="fee", higher_is_favorable=False)
    address = f"/audits/{audit['id']}"
    assert ok(api.get(f"/v1{address}")) == audit
    assert {group["rate"] for group in audit["tables"][0]["groups"]} == {None}
    refused(api.get(f"/v1{address}/pairs"), 422, "no_pairs")
    refused(api.get(f"/v1{address}/report?layout=ll144"), 422, "layout_not_applicable")
    page = Client(server.url).open(address)
    assert "Adjusted difference" in page.text
    assert "Impact ratio" not in page.text


def test_a_code_among_amounts_is_a_finding_until_it_is_listed(api):
    log = LOG.with_columns(fee=pl.when(pl.col("score") > 1.5).then(1111).otherwise("fee"))
    asked = {"dataset_id": api.upload(log)["id"], "sensitive": "race", "amount": "fee"}
    audit = api.audit(**asked)
    assert ok(api.get(f"/v1/audits/{audit['id']}")) == audit
    assert ("possibly_missing", "high") in [(f["code"], f["severity"]) for f in audit["findings"]]
    for missing in ([1111], {"fee": ["1111"]}):
        findings = api.audit(**asked, missing=missing)["findings"]
        assert "possibly_missing" not in [finding["code"] for finding in findings]


def test_the_console_keeps_pools_and_their_reference(server, api, file):
    pool = {"race": {"Others": ["b", "c"]}}
    audit = api.audit(**file, **ASKED, **DECIDED, pool=pool, reference={"race": "Others"})
    form = Client(server.url).open(f"/audits/{audit['id']}").follow("Audit again with changes")
    again = ok(api.get("/v1" + form.send().answer.url.path))
    assert (again["request"]["pool"], again["tables"]) == (pool, audit["tables"])


def test_the_summary_to_publish(server, api):
    audit = api.audit(records=tallied_by_sex(LL144, "race"), sensitive=["sex", "race"], **TALLIED)
    asked = "layout=ll144&distribution_date=2025-02-03&data_source=<b>Ours"
    page = api.get(f"/v1/audits/{audit['id']}/report?{asked}").text
    assert all(text in page for text in ("0.979", "0.789", "2025-02-03", "&lt;b&gt;Ours"))
    assert (
        Client(server.url).get(f"/audits/{audit['id']}/report.html?{asked}&auditor=").text == page
    )
    refused(api.get(f"/v1/audits/{audit['id']}/report?format=xlsx&{asked}"), 422, "invalid_option")


def test_the_summary_names_the_categories_that_the_request_took_out(api):
    asked = {"pool": {"race": {"Others": ["Black", "Asian"]}}, "unknown": {"race": ["Hispanic"]}}
    asked["missing"] = {"race": ["White"]}
    log = tallied_by_sex(LL144, "race")
    audit = api.audit(records=log, sensitive=["sex", "race"], **TALLIED, **asked)
    page = api.get(f"/v1/audits/{audit['id']}/report?layout=ll144").text
    assert "race: Others: Black, Asian" in page
    assert "race: Hispanic" in page
    assert "race: White" in page


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.write_csv("log.csv")
    usual = ["--decision", "approved", "--favorable", "1"]
    more = "--sensitive race --controls score,product --id-column id --pool race=Others=B,C"
    done = run_command("audit", "log.csv", *usual, *more.split(), "--pairs", "pairs.json", "--json")
    assert "pair-" not in done.stdout
    assert json.loads((tmp_path / "pairs.json").read_text())[0]["declined"]["group"] == {
        "race": "Others"
    }
    more = "--sensitive race,product --report page.html --layout ll144 --auditor Acme"
    run_command("audit", "log.csv", *usual, *more.split())
    assert "Acme" in (tmp_path / "page.html").read_text()

    done = run_command(
        "audit", "log.csv", *["--sensitive", "race", "--amount", "fee", "--fail-below", "1"]
    )
    assert (done.returncode, "an --amount has none" in done.stderr) == (2, True)

    estimated_log(5000)[0].write_csv("log.csv")
    more = f"--group-probabilities {','.join(SHARES)} --fail-below 0.8"
    done = run_command("audit", "log.csv", *usual, *more.split())
    assert (done.returncode, "linear estimator" in done.stderr) == (1, True)
