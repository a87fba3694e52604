import hashlib
import io
import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict

import openpyxl
import polars as pl
import pytest

from fairness import audit_decisions
from tests.support.audits import EEOC, MIDDLING, X_OR_BLANK, one_per_person, tallied_groups
from tests.support.server import ok, refused
from tests.support.tables import workbook

PEOPLE = one_per_person(tallied_groups(EEOC))
USUAL = {"decision": "outcome", "favorable": "yes", "sensitive": "race"}


def by_value(audit):
    return {" ".join(g["group"].values()): g for g in audit["tables"][0]["groups"]}


def test_a_dataset_and_its_records_give_the_librarys_result(api):
    dataset = api.upload(pl.DataFrame(PEOPLE))
    expected = json.loads(json.dumps(asdict(audit_decisions(PEOPLE, **USUAL))))
    assert expected.pop("pairs") == []  # they have a route of their own
    for source in ({"dataset_id": dataset["id"]}, {"records": PEOPLE}):
        audit = api.audit(**source, **USUAL)
        assert {key: audit[key] for key in expected} == expected
        assert by_value(audit)["Black"]["impact_ratio"] == 0.5


def test_a_stored_audit_never_changes_and_outlives_its_dataset(api):
    content = pl.DataFrame(PEOPLE).write_csv().encode()
    dataset = api.upload(content, "hiring.csv")
    created = api.post("/v1/audits", json={"dataset_id": dataset["id"], **USUAL})
    address = created.headers["location"]
    reports = [f"{address}/report?format={kind}" for kind in ("html", "xlsx")]
    before = [api.get(report).content for report in reports]

    ok(api.delete(f"/v1/datasets/{dataset['id']}"), 204)
    assert api.get(address).content == created.content
    assert [api.get(report).content for report in reports] == before
    assert created.json()["source"]["sha256"] == hashlib.sha256(content).hexdigest()
    assert created.json()["request"] == {"dataset_id": dataset["id"], **USUAL}


def test_inline_records_are_not_stored(server, api):
    records = [
        person | {"name": "Quillfeather", "id": f"ID-{n}-X"} for n, person in enumerate(PEOPLE)
    ]
    audit = api.audit(records=records, id_column="id", **USUAL)
    assert (audit["source"]["rows"], len(audit["source"]["sha256"])) == (120, 64)
    stored = b"".join(path.read_bytes() for path in server.data_dir.glob("evenhand.db*"))
    assert audit["source"]["sha256"].encode() in stored
    assert b"Quillfeather" not in stored
    assert b"ID-7-X" not in stored


def test_every_option_reaches_a_file_as_a_spreadsheet_saved_it(api):
    export = (
        "Age;Score;Branch;Repaid;Date;People\n"
        "25;0,9;North;yes;13/01/2026;3\n"
        "30;0,2;North;no;14/01/2026;1\n"
        "45,5;0,8;North;yes;02/02/2026;1\n"
        "70;0,1;North;yes;03/02/2026;3\n"
        "999;0,1;South;;03/02/2026;1\n"
    )
    audit = api.audit(
        dataset_id=api.upload(export)["id"],
        sensitive="age",
        bins={"age": [40]},
        unknown={"age": 999},
        reference={"age": "under 40"},
        score="score",
        cutoff=0.5,
        higher_is_favorable=True,
        truth="repaid",
        truth_favorable="yes",
        strata="branch",
        time="date",
        period="month",
        count="people",
        min_share=0.02,
        min_impact_ratio=0.3,
        confidence=0.9,
    )
    [table], older = audit["tables"], by_value(audit)["40 and over"]
    assert (table["unknown"], older["impact_ratio"], older["below_min_ratio"]) == (1, 1 / 3, False)
    assert (older["true_positive_rate"], older["stratified"]["cvs"]) == (0.25, 0.5)
    assert older["mean_score"] == pytest.approx(0.275)
    assert [period["period"] for period in table["trend"]] == ["2026-01", "2026-02"]


def test_estimated_counts_stay_fractional_when_read_back(api):
    records = [{"p": 0.9, "outcome": "no"}, {"p": 0.6, "outcome": "yes"}]
    audit = api.audit(records=records, group_probabilities="p", decision="outcome", favorable="yes")
    assert by_value(ok(api.get(f"/v1/audits/{audit['id']}")))["p"]["rows"] == 1.5


def test_audits_are_listed_newest_first(api):
    first, second = (api.audit(records=records, **USUAL) for records in (PEOPLE, PEOPLE[:60]))
    page = ok(api.get("/v1/audits", params={"limit": 1}))
    [newest] = page["items"]
    [older] = ok(api.get("/v1/audits", params={"limit": 1, "cursor": page["next_cursor"]}))["items"]
    assert (newest["id"], newest["below_min_ratio"]) == (second["id"], None)
    assert (older["id"], older["lowest_impact_ratio"]) == (first["id"], 0.5)
    assert older["findings"] == {"high": 2, "medium": 0, "note": 0}


def test_a_models_own_log(api, loans, loans_request, name):
    api.fit(name=name, **loans_request)
    assert "no logged decision" in refused(
        api.post("/v1/audits", json={"model": name}), 422, "no_rows"
    )
    applicants = loans.head(300)
    early = api.predict(name, applicants[:200].to_dicts())
    late = api.predict(name, applicants[200:].to_dicts())
    decided = applicants.with_columns(granted=pl.Series(p["favorable"] for p in early + late))
    women = decided.filter(sex="Female")

    audit = api.audit(model=name)
    found = by_value(audit)["Female"]
    assert (found["rows"], found["favorable"]) == (women.height, women["granted"].sum())
    assert (audit["request"]["favorable"], found["true_positive_rate"]) == ("yes", None)

    boundary = ok(api.get(f"/v1/decisions/{late[0]['decision_id']}"))["created_at"]
    assert api.audit(model=name, since=boundary)["rows"]["total"] == 100
    assert api.audit(model=name, until=boundary, version=1)["rows"]["total"] == 200
    refused(api.post("/v1/audits", json={"model": name, "version": 2}), 422, "no_rows")

    outcomes = [
        {"decision_id": prediction["decision_id"], "outcome": outcome}
        for prediction, outcome in zip(early, applicants[:200]["approved"], strict=True)
    ]
    ok(api.post(f"/v1/models/{name}/outcomes", json={"outcomes": outcomes}))
    ok(api.delete(f"/v1/models/{name}"), 204)
    audit = api.audit(model=name, time="created_at", period="day", strata="version")
    deserving = decided[:200].filter(sex="Female", approved="yes")
    assert by_value(audit)["Female"]["true_positive_rate"] == deserving["granted"].mean()
    assert (audit["rows"]["missing_truth"], audit["rows"]["missing_time"]) == (100, 0)


@pytest.mark.parametrize(
    ("body", "status", "code", "says"),
    [
        (USUAL, 422, "invalid_request", "exactly one"),
        ({"records": PEOPLE, "model": "loans"}, 422, "invalid_request", "exactly one"),
        ({"records": PEOPLE, "version": 1, **USUAL}, 422, "invalid_request", "`model`"),
        ({"records": PEOPLE, "stratum": "x", **USUAL}, 422, "invalid_request", "`stratum`"),
        ({"records": [], **USUAL}, 422, "no_rows", "no records"),
        ({"records": [{"race": {"a": 1}, "outcome": 1}], **USUAL}, 422, "invalid_log", "'race'"),
        ({"records": [{"race": "\ud800", "outcome": 1}], **USUAL}, 422, None, ""),
        ({"records": [{"\ud800": 1}], **USUAL}, 422, None, ""),
        ({"records": PEOPLE, **USUAL, "favorable": "hired"}, 422, "label_not_found", "'no', 'yes'"),
        ({"records": PEOPLE, **USUAL, "sensitive": "rase"}, 422, "unknown_column", "'race'"),
        ({"dataset_id": "absent", **USUAL}, 404, "dataset_not_found", "'absent'"),
        ({"model": "absent"}, 404, "model_not_found", "'absent'"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(api, body, status, code, says):
    before = ok(api.get("/v1/audits"))
    response = api.post("/v1/audits", content=json.dumps(body))
    assert says in refused(response, status, code or response.json()["code"])
    assert ok(api.get("/v1/audits")) == before


def test_reports_download_and_are_the_same_when_drawn_at_once(api):
    address = f"/v1/audits/{api.audit(records=PEOPLE, **USUAL)['id']}/report"
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda _: api.get(address), range(4)))
    assert len({page.text for page in pages}) == 1
    assert pages[0].headers["content-type"] == "text/html; charset=utf-8"
    workbook = api.get(address, params={"format": "xlsx"})
    assert ".xlsx" in workbook.headers["content-disposition"]
    assert "Groups" in openpyxl.load_workbook(io.BytesIO(workbook.content)).sheetnames
    refused(api.get(address, params={"format": "pdf"}), 422, "invalid_request")
    refused(api.get("/v1/audits/absent/report"), 404, "audit_not_found")


def test_a_tally_with_merged_groups(api):
    sheet = [["race", "outcome", "n"], ["White", "yes", 48], [None, "no", 32]]
    sheet += [["Black", "yes", 12], [None, "no", 28]]
    dataset = api.upload(workbook(["A2:A3", "A4:A5"], Log=sheet))
    audit = api.audit(dataset_id=dataset["id"], count="n", **USUAL)
    assert audit["headline"]["impact_ratio"] == 0.5
    assert "Merged cells" in audit["source"]["notes"][0]


def test_blanks_can_be_unfavorable(api):
    request = USUAL | {"dataset_id": api.upload(X_OR_BLANK)["id"], "decision": "hired"}
    request["favorable"] = "x"
    dropped = api.audit(**request)
    assert (dropped["headline"], dropped["tables"][0]["reference"]) == (None, None)
    report = api.get(f"/v1/audits/{dropped['id']}/report")
    assert "so there is no ratio" in report.text
    assert api.audit(**request, unfavorable="")["headline"]["impact_ratio"] == 0.5


@pytest.mark.parametrize("stored_without_headline", [False, True])
def test_every_view_has_the_same_headline(api, server, stored_without_headline):
    made = api.audit(
        records=tallied_groups(MIDDLING), count="n", reference={"race": "White"}, **USUAL
    )
    if stored_without_headline:
        store_as_first_release(server, made["id"])
    path = f"/v1/audits/{made['id']}"
    assert ok(api.get(path)) == made
    [listed] = [each for each in ok(api.get("/v1/audits"))["items"] if each["id"] == made["id"]]
    assert (listed["lowest_impact_ratio"], listed["below_min_ratio"]) == (41 / 62, True)
    assert listed["headline"] == made["headline"]
    for page in (f"{path}/report", "/audits", f"/audits/{made['id']}"):
        assert re.search(r">0\.66<.{0,80}Black against Asian", api.get(page).text, re.S), page
    book = openpyxl.load_workbook(io.BytesIO(api.get(f"{path}/report?format=xlsx").content))
    assert list(book["Overview"].values)[1][3:6] == (
        pytest.approx(41 / 62),
        "Black against Asian",
        1,
    )


def store_as_first_release(server, audit_id):
    """That release had no headline, and no finding on a pair without the reference."""
    with closing(sqlite3.connect(server.data_dir / "evenhand.db")) as database, database:
        database.execute(
            """UPDATE audits SET
            result = json_remove(result, '$.headline', '$.tables[0].headline', '$.findings[0]'),
            summary = json_set(json_remove(summary, '$.headline'), '$.lowest_impact_ratio', 0.82,
                '$.below_min_ratio', json('false'))
            WHERE id = ?""",
            [audit_id],
        )
