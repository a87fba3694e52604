"""A model's life: fitted, tried, used, recalibrated, rolled back and deleted."""

import io

import polars as pl
import pytest
from playwright.sync_api import expect

from service.demo.population import loan_applications
from tests.support.server import ok


def describe_task(person, loans):
    person.upload(loans)
    person.fill({"Outcome column": "approved"})
    person.mark("yes")
    person.tick("sensitive", "sex")


def logged(api, name, **search):
    return ok(api.get(f"/v1/models/{name}/decisions", params=search))["items"]


def test_fit_try_recalibrate_roll_back_and_delete(person, api, loans, name):
    person.open("/fits/new")
    describe_task(person, loans)
    person.fill({"Model name": name})
    person.press("Fit model")
    expect(person.page.get_by_role("alert")).to_contain_text("whether a decision may use")
    person.unfold("Other methods")
    person.tick("method", "reject_option")
    person.fill({"Probability threshold (tau)": "0.7"})
    person.page.get_by_label("Yes: a cut for each group").check()
    expect(person.field("Probability threshold (tau)")).to_have_count(0)
    expect(person.field("Model name")).to_have_value(name)
    person.press("Fit model")
    person.sees("Version 1, live")
    card = ok(api.get(f"/v1/models/{name}"))
    expect(person.stat("Accuracy").first).to_have_text(f"{card['held_out']['accuracy']:.1%}")
    for group, row in zip(
        card["groups"], person.page.locator(".rates .strip").all()[1:], strict=True
    ):
        expect(row).to_contain_text(f"Before {group['baseline_rate']:.1%}")
        expect(row).to_contain_text(f"After {group['held_out_rate']:.1%}")

    person.press("Try one applicant")
    applicant = {"sex": "Female", "income": "90000", "debt_ratio": "0.1", "housing": "own"}
    person.fill(applicant)
    person.press("Try")
    person.sees("Result of the trial")
    person.sees("This is a trial, not a decision")
    person.check_page()
    assert logged(api, name) == []
    assert ok(api.get(f"/v1/models/{name}/monitor"))["overall"] is None
    [real] = api.predict(name, [dict.fromkeys(card["spec"]["features"]) | applicant])
    expect(person.stat("Score").first).to_have_text(f"{real['score']:.3f}")

    person.press("Versions")
    person.press("Recalibrate")
    person.upload(loan_applications(500, seed=5))
    person.fill({"Share to approve": "30%"})
    person.press("Recalibrate")
    person.sees("Version 2, not live")
    person.sees("Scorer trained on")
    assert ok(api.get(f"/v1/models/{name}/versions/2"))["spec"]["selection_rate"] == 0.3
    for action, live in (("Make live", 2), ("Roll back", 1)):
        person.press(action)
        person.sees(f"Let version {live}")
        person.press(action)
        person.sees(f"Version {live}, live")
        assert ok(api.get(f"/v1/models/{name}"))["version"] == live

    person.press("Delete")
    person.press("Delete version")
    person.sees("It has been deleted")
    assert len(ok(api.get(f"/v1/models/{name}/versions"))["items"]) == 1
    person.press("Delete model")
    person.sees("This is final")
    person.press("Delete model")
    person.sees("It has been deleted")
    assert api.get(f"/v1/models/{name}").status_code == 404

    person.open(f"/decisions/{real['decision_id']}")
    person.sees("It cannot be replayed")
    person.open(f"/files/{card['dataset']['id']}")
    person.press("Delete")
    person.press("Delete file")
    person.sees("It has been deleted")
    assert api.get(f"/v1/datasets/{card['dataset']['id']}").status_code == 404


def test_a_compared_point_becomes_a_model_that_decides_and_fills_seats(person, api, loans, name):
    person.open("/comparisons/new")
    describe_task(person, loans)
    person.unfold("Methods and gaps", "How many to approve")
    person.tick("methods", "baseline", "thresholds")
    person.fill({"Gaps allowed": "0, 10%", "Share to approve": "40%"})
    person.unfold("What may only help")
    person.fill({"Direction of income": "higher", "Direction of housing": "order"})
    person.fill({"Place of rent in housing": "1", "Place of own in housing": "2"})
    person.press("Compare")
    expect(person.page.locator(".plot .mark")).to_have_count(3)
    shares = person.page.locator("tbody tr td:nth-of-type(2)").all_inner_texts()
    assert [float(share.strip("%")) for share in shares] == pytest.approx([40] * 3, abs=3)
    person.tick("candidate", 2)
    person.fill({"Model name": name})
    person.press("Fit the chosen one")
    person.sees("Version 1, live")
    spec = ok(api.get(f"/v1/models/{name}"))["spec"]
    assert (spec["method"], spec["tolerance"]) == ("thresholds", 0.1)
    assert spec["directions"] == {"income": "higher", "housing": ["rent", "own"]}

    applicants = loan_applications(200, seed=7).drop("approved")
    unknown_group = applicants.tail(1).with_columns(applicant_id=pl.lit("X"), sex=pl.lit("?"))
    person.press("Batches")
    person.press("New batch")
    person.upload(pl.concat([applicants, unknown_group]))
    person.page.get_by_label("Add the reasons").check()
    person.press("Decide")
    person.sees("No decision was made for 1 row")
    decided = pl.read_csv(io.BytesIO(person.download("Download CSV")))
    assert (decided.height, decided["favorable"].count()) == (201, 200)
    assert decided.filter(favorable=False)["reason_1"].is_not_null().all()
    expect(person.stat("Favorable").first).to_have_text(str(decided["favorable"].sum()))

    person.open(f"/models/{name}/seats/new")
    person.upload(applicants)
    person.fill({"Column of programmes": "housing", "Seats in own": "7", "Seats in rent": "12"})
    person.press("Fill seats")
    person.sees("19 offers for 19 seats")
    person.press("Record the offers")
    offers = pl.read_csv(io.BytesIO(person.download("Download offers and waitlist")))
    selected = offers.filter(status="selected")["programme"].value_counts()
    assert (offers.height, dict(selected.rows())) == (200, {"own": 7, "rent": 12})

    person.open(f"/models/{name}")
    person.press("Audit its decisions")
    person.sees("400 of 400")

    poorer = pl.col("income") // pl.when(sex="Female").then(4).otherwise(1)
    api.predict(name, loans.with_columns(poorer).to_dicts())
    person.open(f"/models/{name}/monitor")
    alerts = ok(api.get(f"/v1/models/{name}/monitor"))["alerts"]
    person.sees(f"version 1. {alerts[0]['message']}")
    expect(person.page.locator(".tall .mark.alert")).to_have_count(1)


def test_find_replay_and_erase_a_decision(person, api, loans, loans_model, name):
    record = loans.row(0, named=True) | {"applicant_id": name}
    [made] = api.predict("loans", [record], id_column="applicant_id")
    person.open("/models/loans/monitor")
    person.press("Find a decision")
    person.fill({"Applicant id": name})
    person.press("Search")
    person.page.wait_for_url("**/decisions?kept=*")
    person.page.locator("tbody").get_by_role("link").click()
    person.sees("The replay matches")
    person.page.go_back()
    expect(person.field("Applicant id")).to_have_value(name)
    person.page.locator("tbody").get_by_role("link").click()
    person.sees("The replay matches")
    assert person.page.url.endswith(made["decision_id"])
    assert name not in person.page.title()

    person.press("Erase this applicant")
    person.tick("scope", "all")
    person.press("Continue")
    person.sees(f"Erase every decision of applicant {name}?")
    assert len(logged(api, "loans", applicant_id=name)) == 1
    person.press("Erase")
    person.sees("Erased from 1 decision")
    assert logged(api, "loans", applicant_id=name) == []
    assert not any(name in address for address in person.screens)


def test_a_fit_without_javascript(visit, server, loans_request, name):
    person = visit(server, java_script_enabled=False)
    person.open(f"/fits/new/{loans_request['dataset_id']}")
    person.field("Outcome column").select_option("approved")
    person.tick("sensitive", "sex")
    person.tick("method", "group_blind")
    person.field("Model name").fill(name)
    person.press("Fit model")
    person.sees("Mark which values of 'approved' are favorable")
    person.mark("yes")
    person.press("Fit model")
    person.sees("No decision reads sex")
