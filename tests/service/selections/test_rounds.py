"""Trials, voiding and declines."""

import json
import re
from datetime import timedelta

import polars as pl
import pytest

from service.access.keys import create_key
from service.decisions.erasure import erase_before
from service.kit.ids import now
from service.web.roles import Role
from tests.support.console import Client
from tests.support.in_process import Service
from tests.support.installation import assert_consistent
from tests.support.server import Api, ok, refused

MODEL = "/v1/models/loans"


@pytest.fixture
def own(prefitted):
    with Service(prefitted.copy()) as service:
        yield service


@pytest.fixture
def file(own, loans):
    return {"dataset_id": own.api.upload(loans.head(60))["id"], "id_column": "applicant_id"}


def fill(api, file, **request):
    return ok(api.post(f"{MODEL}/selections", json=file | request), 201)


def decline(api, selection, *ids, **request):
    return api.post(f"/v1/selections/{selection['id']}/declines", json={"ids": ids, **request})


def entry(api, applicant):
    return ok(api.get(f"{MODEL}/decisions", params={"applicant_id": applicant}))["items"][0]


def counted(api):
    overall = ok(api.get(f"{MODEL}/monitor"))["overall"]
    return overall and (overall["rows"], overall["favorable"])


def test_only_real_decisions_count(own, file, loans):
    api, records = own.api, loans.head(2).to_dicts()
    [tried, _] = api.predict("loans", records, trial=True)
    assert ok(api.get(f"/v1/decisions/{tried['decision_id']}"))["trial"]
    api.run_job(f"{MODEL}/batches", **file, trial=True)
    assert fill(api, file, seats=5, trial=True)["trial"]
    assert counted(api) is None
    assert "evenhand_decisions_total{" not in api.get("/metrics").text
    refused(api.post("/v1/audits", json={"model": "loans"}), 422, "no_rows")

    mistake = fill(api, file, seats=50)
    api.run_job(f"{MODEL}/batches", **file)
    batch = ok(api.get(f"{MODEL}/batches"))["items"][0]["id"]
    fill(api, file, seats=20)
    assert counted(api)[0] == 180
    api.delete(f"/v1/batches/{batch}")
    assert own.cli("void", "batch", batch, "--reason", "Old", "--url", own.url).returncode == 0
    void = f"/v1/selections/{mistake['id']}/void"
    refused(api.post(void, json={"reason": " "}), 422, "invalid_request")
    for reason in ("Too many seats", "Again"):
        assert ok(api.post(void, json={"reason": reason}))["reason"] == "Too many seats"
    refused(decline(api, mistake), 409, "selection_voided")
    names = {each["id"]: each["source"]["name"] for each in ok(api.get("/v1/audits"))["items"]}
    assert [*names.values()] == ["data.csv", "data.csv (voided)", "data.csv (trial)"]
    audit = ok(api.get(f"/v1/audits/{mistake['audit_id']}"))
    assert audit["source"]["name"] == "data.csv (voided)"

    assert counted(api) == (60, 20)
    source = api.audit(model="loans")["source"]
    assert source["rows"] == 60
    assert "242 of the logged decisions" in source["notes"][0]
    outcome = {"applicant_id": records[0]["applicant_id"], "outcome": "yes"}
    assert ok(api.post(f"{MODEL}/outcomes", json={"outcomes": [outcome]}))["decisions"] == 1
    assert_consistent(own)
    other = Api(own.url, create_key(own.store, "other", Role.PREDICTOR)[1])
    refused(other.post(void, json={"reason": "Mine"}), 403, "forbidden")


def test_a_trial_is_no_retry_of_a_real_decision_and_v2_takes_one(own, loans):
    [record], key = loans.head(1).cast(pl.String).to_dicts(), {"Idempotency-Key": "once"}
    ok(own.api.post(f"{MODEL}/predict", json={"records": [record], "trial": True}, headers=key))
    real = own.api.post(f"{MODEL}/predict", json={"records": [record]}, headers=key)
    refused(real, 409, "idempotency_key_reused")
    ok(own.api.put(f"{MODEL}/review", json={"share": 1}))
    inputs = [
        {"name": k, "datatype": "BYTES", "shape": [1], "data": [v]} for k, v in record.items()
    ]
    body = {"inputs": inputs, "parameters": {"trial": True}, "outputs": [{"name": "review"}]}
    assert ok(own.api.post("/v2/models/loans/infer", json=body))["outputs"][0]["data"] == [True]
    assert counted(own.api) is None


def test_retention_reaches_the_groups_of_trials(own, loans):
    [tried] = own.api.predict("loans", loans.head(1).to_dicts(), trial=True)
    erase_before(own.store, now() + timedelta(seconds=1), only_sensitive=True)
    assert ok(own.api.get(f"/v1/decisions/{tried['decision_id']}"))["group"] is None


def test_declines_give_the_offers_that_as_many_more_seats_would(own, file):
    api, per = own.api, {"per": "housing"}
    larger = fill(api, file, seats={"own": 5, "rent": 3}, trial=True, **per)
    first = fill(api, file, seats=3, **per)
    owners = first["programmes"][0]
    gone, waiting = owners["selected"][:2], owners["waitlist"]
    seat = {"selection_id": first["id"], "programme": "own"}
    assert entry(api, waiting[2])["seat"] == seat | {"status": "waitlisted", "place": 3}

    refused(decline(api, first, gone[0], waiting[0]), 422, "no_offer")
    after = ok(decline(api, first, *gone))
    assert (after["offered"], after["declined"], after["filled"]) == (waiting[:2], gone, 6)
    assert {*after["selected"], *gone} == {*larger["selected"]}
    assert ok(decline(api, first, *gone))["offered"] == []
    found = [entry(api, each) for each in (gone[0], waiting[0], waiting[2])]
    assert [(e["seat"]["status"], e["seat"]["place"], e["decision"]) for e in found] == [
        ("declined", None, "yes"),
        ("offered", None, "yes"),
        ("waitlisted", 1, "no"),
    ]
    replay = ok(api.get(f"/v1/decisions/{found[2]['id']}/replay"))
    assert (replay["matches"], replay["score_only"], replay["favorable"]) == (True, True, False)
    assert counted(api) == (60, 8)
    assert_consistent(own)

    ok(api.post("/v1/erasures", json={"applicant_id": waiting[0]}))
    [listed, _] = ok(api.get(f"{MODEL}/selections"))["items"]
    assert listed["filled"] == 5
    assert listed["warnings"][0]["message"].startswith("1 seat is free in 'own'.")
    assert ok(decline(api, first))["offered"] == [waiting[2]]


def test_tied_applicants_move_up_together_or_by_lottery(own, loans):
    alike = pl.concat([loans.head(1)] * 7).with_columns(
        applicant_id=pl.Series([*"ABCDEFG"]), income=pl.Series([9e4, 8e4, 5e4, 5e4, 3e4, 3e4, 3e4])
    )
    dataset = own.api.upload(alike)["id"]
    form = Client(own.url).open(f"/models/loans/seats/new/{dataset}")
    preview = form.send({"id_column": "applicant_id", "seats": "3"})
    assert "2 offers for 3 seats" in preview.text
    assert "are tied" in preview.text
    assert counted(own.api) is None
    page = preview.send({"confirmed": "1"})
    [selection] = ok(own.api.get(f"{MODEL}/selections"))["items"]

    assert "2 new offers" in page.follow("Record declines").send({"ids": "A\r\n"}).text
    after = ok(decline(own.api, selection, "B"))
    assert (sorted(after["selected"]), after["warnings"][0]["code"]) == (["C", "D"], "seats_free")
    drawn = own.cli("seats", "decline", selection["id"], "--ties", "lottery", "--url", own.url)
    assert drawn.stdout.split() == after["waitlist"][:1]
    assert "The reason: Wrong year" in page.follow("Void").send({"reason": "Wrong year"}).text
    assert counted(own.api) is None


def test_an_applicant_with_two_offers_declines_one(own, loans):
    twice = loans.head(2).with_columns(applicant_id=pl.lit("A"), course=pl.Series(["Law", "Art"]))
    options = (
        "--per",
        "course",
        "--seats",
        "Law=1",
        "--seats",
        "Art=1",
        "--json",
        "--url",
        own.url,
    )
    file = ("--dataset-id", own.api.upload(twice)["id"], "--id-column", "applicant_id")
    selection = json.loads(own.cli("seats", "fill", "loans", *file, *options).stdout)
    refused(decline(own.api, selection, "A"), 422, "several_offers")
    ok(decline(own.api, selection, "A", programme="law"))
    shown = own.cli("seats", "show", selection["id"], "--url", own.url).stdout
    statuses = pl.read_csv(shown.encode()).select("programme", "status")
    assert dict(statuses.iter_rows()) == {"Law": "declined", "Art": "selected"}


def test_an_applicants_page_gives_the_final_word_and_marks_what_is_not_real(own, file):
    last = fill(own.api, file, seats=1, trial=True)["waitlist"][-1]
    review = {"favorable": True, "reason": "Appeal"}
    ok(own.api.post(f"/v1/decisions/{entry(own.api, last)['id']}/reviews", json=review), 201)
    page = Client(own.url).open("/applicants").send({"applicant_id": last})
    words = re.sub("<[^>]+>", " ", page.text).split()
    assert "Favorable Reviewed Offered Trial" in " ".join(words)


def test_a_selections_audit_does_not_pass_for_one_of_offers_that_a_review_changed(own, file):
    made, review = fill(own.api, file, seats=1), {"favorable": True, "reason": "Appeal"}
    last = entry(own.api, made["waitlist"][-1])
    ok(own.api.post(f"/v1/decisions/{last['id']}/reviews", json=review), 201)
    assert "Audit of the first offers" in Client(own.url).open(f"/seats/{made['id']}").text
