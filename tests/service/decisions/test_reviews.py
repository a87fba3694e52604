import polars as pl
import pytest
from sqlalchemy import event

from service.demo.population import loan_applications
from tests.support.console import Client
from tests.support.in_process import Service
from tests.support.installation import assert_consistent
from tests.support.server import ok, refused

MODEL = "/v1/models/loans"


@pytest.fixture
def own(prefitted):
    with Service(prefitted.copy()) as service:
        yield service


def review(api, decision_id, favorable, reason="Seen the payslips"):
    body = {"favorable": favorable, "reason": reason}
    return ok(api.post(f"/v1/decisions/{decision_id}/reviews", json=body), 201)


def queue(api, **query):
    found = ok(api.get("/v1/reviews", params={"limit": 1000, **query}))
    return [each["id"] for each in found["items"]]


def test_the_nearest_share_and_the_warned_wait_for_a_person(own):
    api, new = own.api, loan_applications(1_000, seed=7)
    records = new.to_dicts()
    odd = records[0] | {"income": 10**9}
    assert not api.predict("loans", [odd])[0]["review"]
    refused(api.put(f"{MODEL}/review", json={"share": 5}), 422, "invalid_request")
    assert "About 10" in Client(own.url).open("/models/loans/review").send({"share": "10%"}).text

    found = api.predict("loans", [odd, *records])
    plain = sorted((abs(p["score"] + p["bias"]), p["review"]) for p in found if not p["warnings"])
    sent = [flag for _, flag in plain]
    assert sent == sorted(sent, reverse=True)
    assert 70 <= sum(sent) <= 130  # three standard errors
    assert found[0]["review"]
    assert api.predict("loans", [odd], trial=True)[0]["review"]
    waiting = [p["decision_id"] for p in found if p["review"]]
    assert queue(api) == queue(api, model="loans") == waiting

    answer = api.run_job(f"{MODEL}/batches", dataset_id=api.upload(new.head(50))["id"])
    assert pl.read_csv(answer.content)["review"].to_list() == [p["review"] for p in found[1:51]]
    [batch] = ok(api.get(f"{MODEL}/batches"))["items"]
    assert len(queue(api)) == len(waiting) + batch["for_review"]
    ok(api.post(f"/v1/batches/{batch['id']}/void", json={"reason": "A test"}))
    own.cli("reviews", "decide", waiting[0], "favorable", "--reason", "Rich", "--url", own.url)
    listed = own.cli("reviews", "list", "loans", "--url", own.url).stdout
    assert [line.split()[0] for line in listed.splitlines()] == waiting[1:]
    own.cli("reviews", "share", "loans", "off", "--url", own.url)
    assert not api.predict("loans", [odd])[0]["review"]


def test_the_queue_does_not_scan_the_log(own):
    engine, asked = own.store.database.engine, []
    event.listen(engine, "before_cursor_execute", lambda *given: asked.append(given[2:4]))
    queue(own.api, model="loans")
    statement, values = next(each for each in asked if "FROM decisions" in each[0])
    with engine.connect() as connection:
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", values).all()
    assert "ix_decisions_awaiting_review" in str(plan)


def test_audits_and_the_monitor_count_the_final_word(own, loans):
    api, records = own.api, loans.head(120).to_dicts()
    decided = list(zip(records, api.predict("loans", records), strict=True))
    before = ok(api.get(f"{MODEL}/monitor"))["overall"]

    def ids(sex, favorable):
        return [
            p["decision_id"] for r, p in decided if (r["sex"], p["favorable"]) == (sex, favorable)
        ]

    for each in ids("Male", False)[:15]:
        review(api, each, True)
    refusal, reconsidered = ids("Female", True)[:2]
    page = Client(own.url).open(f"/reviews/{refusal}")
    assert "is recorded" in page.send({"word": "unfavorable", "reason": "No payslip"}).text
    review(api, reconsidered, False)
    assert [r["favorable"] for r in review(api, reconsidered, True)["reviews"]] == [False, True]

    entry = ok(api.get(f"/v1/decisions/{refusal}"))
    assert (entry["decision"], entry["final_decision"]) == ("yes", "no")
    assert ok(api.get(f"/v1/decisions/{refusal}/replay"))["matches"]
    notices = [ok(api.get(f"/v1/decisions/{i}/notice")) for i in (refusal, ids("Male", False)[0])]
    assert [[r["text"] for r in each["reasons"]] for each in notices] == [["No payslip"], []]

    after = ok(api.get(f"{MODEL}/monitor"))["overall"]
    assert after["favorable"] == before["favorable"] + 14
    assert after["score_drift"] == before["score_drift"]
    assert after["overrides"] == [
        {"group": {"sex": "Female"}, "reviewed": 2, "to_favorable": 0, "to_unfavorable": 1},
        {"group": {"sex": "Male"}, "reviewed": 15, "to_favorable": 15, "to_unfavorable": 0},
    ]
    audit = api.audit(model="loans")
    groups = {each["group"]["sex"]: each for each in audit["tables"][0]["groups"]}
    assert sum(each["favorable"] for each in groups.values()) == after["favorable"]
    assert groups["Male"]["overrides"]["to_favorable"] == 15 / len(ids("Male", False))
    assert groups["Female"]["overrides"]["to_unfavorable"] == 1 / len(ids("Female", True))
    assert "override_gap" in {each["code"] for each in audit["findings"]}
    assert_consistent(own)


def test_a_withdrawn_offer_frees_its_seat_for_good(own, loans):
    api = own.api
    request = {"dataset_id": api.upload(loans.head(9))["id"], "id_column": "applicant_id"}
    seats = ok(api.post(f"{MODEL}/selections", json=request | {"seats": 2}), 201)
    ranked = ok(api.get(f"{MODEL}/decisions"))["items"][::-1]
    assert review(api, ranked[0]["id"], False)["seat"]["status"] == "withdrawn"
    review(api, ranked[2]["id"], False)
    after = ok(api.post(f"/v1/selections/{seats['id']}/declines", json={"ids": []}))
    assert after["selected"] == [seats["selected"][1], seats["waitlist"][0]]
    assert_consistent(own)
