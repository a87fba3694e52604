"""Changes, backtests and the model document, through the API, the console and the command line."""

import json
from collections import Counter
from html import unescape
from unittest.mock import patch

import polars as pl
import pytest

from service.models.catalog import load_version
from service.storage.records import BacktestRecord, VersionRecord
from service.validation.grids import coefficients
from tests.support.console import Client
from tests.support.imports import SCORECARD, imported, warning_codes
from tests.support.installation import LOANS, submit
from tests.support.server import ok, refused

PATH = "/v1/models/loans/versions"
IDS = {"id_column": "applicant_id"}


@pytest.fixture(scope="module")
def recent(api, loans, loans_request):
    """Version 1 is live and has decided these. Version 2 is blind, and 3 knows no men."""
    api.fit(name="loans", method="baseline", **loans_request)
    others = loans.head(400).with_columns(pl.col("sex").replace("Male", "Other"))
    api.fit(name="loans", dataset_id=api.upload(others)["id"], **LOANS)
    rows = loans.tail(300)
    api.predict("loans", rows.to_dicts(), **IDS)
    return rows


def by_hand(api, rows):
    """Each group's count of each pair of answers, from trials of the two versions."""
    old, new = (api.predict("loans", rows.to_dicts(), version=n, trial=True) for n in (1, 2))
    return Counter(
        (sex, a["favorable"], b["favorable"])
        for sex, a, b in zip(rows["sex"], old, new, strict=True)
    )


def check_swaps(found, counts):
    for place, sex in enumerate(("Female", "Male")):
        swap, both = found["groups"][place], counts[sex, True, True]
        gained, lost = counts[sex, False, True], counts[sex, True, False]
        rows = both + gained + lost + counts[sex, False, False]
        assert gained + lost
        assert swap == {"group": {"sex": sex}, "rows": rows, "gained": gained, "lost": lost} | {
            "against_rate": (both + lost) / rows,
            "rate": (both + gained) / rows,
            "undecided": 0,
        }
        for audit, more in (("audit", gained), ("against_audit", lost)):
            [group] = (g for g in found[audit]["tables"][0]["groups"] if g["group"]["sex"] == sex)
            assert (group["rows"], group["favorable"]) == (rows, both + more)


def left_out(found):
    assert found["rows"] == found["compared"] + sum(each["rows"] for each in found["left_out"])
    return {(each["reason"], each["version"]): each["rows"] for each in found["left_out"]}


def test_a_backtest_of_the_log_and_what_it_leaves_out(server, api, recent):
    file = {"dataset_id": api.upload(recent.head(20))["id"]}
    ok(api.post("/v1/models/loans/selections", json=file | IDS | {"seats": 3}), 201)
    batch = api.wait(submit(api, "/v1/models/loans/batches", **file))
    api.post(f"/v1/batches/{batch['id']}/void", json={"reason": "A slip."}).raise_for_status()
    gone, ungrouped, *_ = recent["applicant_id"].tail(2)
    ok(api.post("/v1/erasures", json={"applicant_id": gone}))
    ok(api.post("/v1/erasures", json={"applicant_id": ungrouped, "scope": "sensitive"}))
    counts = by_hand(api, recent.head(298))
    latest = ok(api.get("/v1/models/loans/decisions"))

    found = ok(api.run_job(f"{PATH}/2/backtests"))
    check_swaps(found, counts)
    skipped = {("trial", None): 596, ("voided", None): 20, ("selection", None): 20}
    assert left_out(found) == skipped | {("no_group", 1): 1, ("erased", None): 1}
    assert "rows_undecided" in warning_codes(found)
    ok(api.post("/v1/erasures", json={"applicant_id": "nobody"}))
    dated = ok(api.run_job(f"{PATH}/2/backtests", since="2020-01-01"))
    assert left_out(dated) == skipped | {("no_group", 1): 1}
    assert "Up to 1 row of this period went in erasures" in str(dated["warnings"])
    assert ok(api.get("/v1/models/loans/decisions")) == latest
    assert found in ok(api.get(f"{PATH}/2/backtests"))["items"]
    with server.store.database.reading() as session:
        stored = json.dumps(session.get(BacktestRecord, found["id"]).result)
    assert not any(each in stored for each in recent["applicant_id"])

    job = api.wait(submit(api, f"{PATH}/2/backtests", until="2020-01-01"))
    assert job["error"]["code"] == "no_rows"
    again = Client(server.url).open(f"/jobs/{job['id']}").follow("Start again")
    assert (again.fields["version"], again.fields["until"]) == (["2"], ["2019-12-31"])
    assert "Who gains and who loses" in again.send({"until": ""}).text


def test_a_backtest_of_a_file(server, api, recent, tmp_path, loans_request):
    spoiled = recent.head(1).with_columns(income=pl.lit("a secret"), sex=pl.lit(None, str))
    pl.concat([recent.cast({"income": str}), spoiled]).write_csv(file := tmp_path / "recent.csv")
    command = "models", "backtest", "loans", 2, file, "--url", server.url
    printed = server.cli(*command, "--json").stdout
    found = json.loads(printed)
    check_swaps(found, by_hand(api, recent))
    assert left_out(found) == {("refused", 2): 1}
    assert "secret" not in printed
    assert "300 of 301 rows" in server.cli(*command).stdout
    own = ok(api.run_job(f"{PATH}/2/backtests", dataset_id=loans_request["dataset_id"]))
    assert "own_rows" in warning_codes(own)


def test_a_file_that_lost_a_row_to_an_erasure_is_still_the_versions_own(api, name, loans):
    rows = loans.head(300).with_columns(pl.col("applicant_id") + name)
    file = {"dataset_id": api.upload(rows)["id"]}
    api.fit(name=name, **file, **LOANS | IDS)
    ok(api.post("/v1/erasures", json={"applicant_id": rows["applicant_id"][0], "datasets": True}))
    found = ok(api.run_job(f"/v1/models/{name}/versions/1/backtests", **file))
    assert (found["rows"], left_out(found)) == (300, {("erased", None): 1})
    assert "own_rows" in warning_codes(found)
    # Against itself, "nobody loses" would say nothing.
    assert (found["against"], found["groups"][0]["lost"]) == (None, None)
    lacking = {"dataset_id": api.upload(rows.drop("income"))["id"]}
    answer = api.post(f"/v1/models/{name}/versions/1/backtests", json=lacking)
    assert (answer.status_code, "'income'" in answer.text) == (422, True)
    backwards = {"since": "2026-02-01", "until": "2026-01-01"}
    answer = api.post(f"/v1/models/{name}/versions/1/backtests", json=backwards)
    assert (answer.status_code, "must be before" in answer.text) == (422, True)


def test_a_page_decides_only_the_latest_of_a_large_call(server, api, name, loans, loans_request):
    for _ in range(2):
        api.fit(name=name, **loans_request)
    api.predict(name, loans.head(50).to_dicts())
    with patch("service.validation.backtests.RECENT_ROWS", 20):
        page = Client(server.url).open(f"/models/{name}/versions/2/history")
    assert "20 of 20 rows" in page.text


def test_a_group_that_the_challenger_refuses_is_not_lost_from_sight(api, recent):
    found = ok(api.run_job(f"{PATH}/3/backtests", dataset_id=api.upload(recent)["id"]))
    men = (recent["sex"] == "Male").sum()
    assert left_out(found) == {("refused", 3): men}
    assert [found["groups"][1][key] for key in ("rows", "rate", "undecided")] == [0, None, men]
    assert warning_codes(found) >= {"breaks_callers", "rows_undecided"}
    assert f"{men} of the {men} applicants whose sex is" in str(found["warnings"])


def test_an_input_that_was_never_logged_is_not_taken_as_empty(api, name, loans, loans_request):
    api.fit(name=name, exclude=["income"], **loans_request)
    api.predict(name, loans.head(5).to_dicts())
    api.fit(name=name, **loans_request)
    job = api.wait(submit(api, f"/v1/models/{name}/versions/2/backtests"))
    assert "5. Version 2 reads an input that the log does not hold" in job["error"]["detail"]


def test_changes_and_the_warning_of_a_promotion(server, api, name, loans_request):
    path = f"/v1/models/{name}"
    api.fit(name=name, method="baseline", **loans_request)
    card = api.fit(name=name, promote=True, **loans_request)
    assert "needs a known value of 'sex'" in card["warnings"][0]["message"]
    found = ok(api.get(f"{path}/versions/1/changes"))
    assert (found["against"], found["breaks_callers"], found["figures_comparable"]) == (
        2,
        False,
        True,
    )
    assert {"name": "method", "before": "thresholds", "after": "baseline"} in found["settings"]
    assert found["figures"][0]["before"] == card["held_out"]["cvs"]
    told = server.cli("models", "changes", name, 2, "--against", 1, "--url", server.url)
    assert "Version 2 breaks callers of version 1" in told.stdout
    refused(api.get(f"{path}/versions/1/changes?against=9"), 404, "version_not_found")

    file = {"dataset_id": loans_request["dataset_id"]}
    assert "breaks_callers" not in warning_codes(ok(api.run_job(f"{path}/recalibrations", **file)))
    for version, breaks in ((1, False), (3, True)):
        answer = ok(api.put(f"{path}/live", json={"version": version}))
        assert ("breaks_callers" in warning_codes(answer)) == breaks


def test_a_scorecard_that_lost_a_row_breaks_callers(api, name, loans_request):
    spec = {"name": name, "higher_is_favorable": True, "cutoff": 70, "promote": True}
    cards = SCORECARD, SCORECARD.replace(",25", ",26"), SCORECARD.replace("income,,,,-5\n", "")
    made = [imported(api, each, loans_request["dataset_id"], **spec) for each in cards]
    assert ["breaks_callers" in warning_codes(each) for each in made] == [False, False, True]
    assert "'income' now refuses an empty value" in made[2]["warnings"][0]["message"]
    page = api.get(f"/v1/models/{name}/versions/3/report").text
    assert "None of the rows that it was measured on has an outcome" in page


def test_the_console_asks_before_it_breaks_callers(server, api, name, loans, loans_request):
    api.fit(name=name, method="baseline", **loans_request)
    api.predict(name, loans.head(60).to_dicts())
    fit = {"target": "approved", "favorable.approved.yes": "favorable", "sensitive": "sex"}
    form = Client(server.url).open(f"/fits/new/{loans_request['dataset_id']}")
    page = form.send(fit | {"name": name, "promote": "1", "method": "thresholds"})
    assert page.answer.url.path == f"/models/{name}/versions/2/promote"
    assert "would break callers of version 1" in page.text
    assert "60 of 60 rows, against version 1" in page.text
    assert page.send({"reason": "Parity."}).faulty == ["breaks"]
    assert ok(api.get(f"/v1/models/{name}"))["version"] == 1
    assert "now live" in page.send({"reason": "Parity.", "breaks": "1"}).text
    assert ok(api.get(f"/v1/models/{name}/versions/2/history"))["items"][-1]["note"] == "Parity."


def test_a_validator_is_told_of_a_gap_that_the_card_takes_for_granted(
    server, api, name, loans_request
):
    card = api.fit(name=name, method="baseline", **loans_request)
    assert "low_impact_ratio" not in warning_codes(card)
    api.fit(name=name, **loans_request)
    rates = [each["held_out_rate"] for each in card["groups"]]
    told = f"lowest impact ratio is {min(rates) / max(rates):.2f}, which is under four fifths"
    versions = f"/models/{name}/versions"
    api.run_job(f"/v1{versions}/1/backtests", dataset_id=loans_request["dataset_id"])
    page = Client(server.url).open(f"{versions}/1/approve").text
    # With no other version beside it, the page still has its figures.
    assert f"{card['held_out']['accuracy']:.1%}" in page
    assert told in page
    assert "high finding" in page
    assert told in api.get(f"/v1{versions}/1/report").text
    assert "under four fifths" not in api.get(f"/v1{versions}/2/report").text


def test_the_documents_coefficients_add_up_to_the_served_scores(server, api, recent):
    terms = coefficients(load_version(server.store, "loans", 1)[1]).rows
    records = recent.head(60).to_dicts()
    records[0] |= {"income": None, "housing": "a boat", "purpose": None}

    def amount(row, record):
        value = record.get(row["name"])
        if row["term"].startswith("Per unit above"):
            center = float(row["term"].split()[-1].replace(",", ""))
            return 0 if value is None else value - center
        named = {None: "Empty", "a boat": "Any other value"}.get(value, value)
        return row["name"] == "Intercept" or row["term"] == named

    for record, served in zip(records, api.predict("loans", records, trial=True), strict=True):
        own = (row for row in terms if row["group"] in ("All", record["sex"]))
        total = sum(row["value"] * amount(row, record) for row in own)
        assert total == pytest.approx(served["score"], abs=1e-4)


def test_the_model_document(server, api, recent, loans_request, loans_model, tmp_path):
    api.run_job("/v1/searches", **loans_request, incumbent={"model": "loans"}, max_fits=1)
    api.run_job(f"{PATH}/1/backtests", against=2)
    server.cli("models", "report", "loans", 1, file := tmp_path / "v1.html", "--url", server.url)
    page = unescape(file.read_text())
    for each in loans_model["groups"]:
        assert f">{each['ranking']['auc']:.3f}" in page
    for text in (
        loans_model["dataset"]["sha256"],
        *("Not approved", "Per unit above", "Calibration by band", "against version 2"),
        *("was recommended", "Promoted by local. It is the first version.", "Alerts, by week"),
    ):
        assert text in page

    with server.store.database.writing() as session:
        record = session.get(VersionRecord, ("loans", 3))
        old = {key: own for key, own in record.card.items() if key not in ("ranking", "importance")}
        record.card = old | {"groups": [each | {"ranking": None} for each in old["groups"]]}
    page = api.get(f"{PATH}/3/report", params={"format": "html"}).text
    assert page.count("not measured when this version was made") == 2
    assert "It has made no real decision" in page
