from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.schedules import running
from service.schedules.periods import period_around
from service.storage.records import JobRecord
from tests.support.console import Client
from tests.support.history import log_at, poorer_women
from tests.support.in_process import Service, run_command
from tests.support.receiver import Receiver, waiting_messages
from tests.support.server import ok, refused

PATH = "/v1/models/loans/schedule"
JANUARY, FEBRUARY, MARCH, APRIL, MAY = (datetime(2024, m, 1, tzinfo=UTC) for m in range(1, 6))
TICK, HOUR = timedelta.resolution, timedelta(hours=1)
MONTHLY = {"period": "month", "since": "2024-01-15"}


@pytest.fixture
def clock(monkeypatch):
    """Set the time as schedules see it. It begins before any period has ended."""

    def set_to(moment):
        for module in ("running", "catalog"):
            monkeypatch.setattr(f"service.schedules.{module}.now", lambda: moment)

    set_to(JANUARY + HOUR)
    return set_to


@pytest.fixture
def service(prefitted, loans, clock):
    """400 decisions in January, none in February, and 600 in March that go against women."""
    with Receiver() as receiver, Service(prefitted.copy(), **receiver.settings) as own:
        log_at(own.store, "loans", JANUARY - TICK, loans.head(7))
        log_at(own.store, "loans", JANUARY, loans.head(399))
        log_at(own.store, "loans", FEBRUARY - TICK, loans.head(1))
        log_at(own.store, "loans", MARCH, poorer_women(loans.head(600)))
        yield own


@pytest.fixture
def at(service, clock):
    """Do a worker's chore at a moment, and return each period's month and status."""

    def chore(moment):
        clock(moment)
        running.start_due_audits(service.store)
        periods = service.api.get(PATH).json().get("periods", [])
        return {int(each["since"][5:7]): each["status"] for each in periods}

    return chore


def audited_rows(api):
    return sorted(audit["analyzed"] for audit in ok(api.get("/v1/audits"))["items"])


@given(
    st.datetimes(datetime(1970, 1, 5), datetime(2200, 1, 1)),  # noqa: DTZ001
    st.sampled_from(["day", "week", "month", "quarter", "year"]),
)
def test_periods_are_those_of_pandas(moment, period):
    expected = pd.Period(moment, period[0].upper())
    assert period_around(moment, period) == (expected.start_time, (expected + 1).start_time)


def test_missed_periods_are_each_audited_once(service, at):
    api = service.api
    assert (
        ok(api.put(PATH, json={"period": "month", "audit": {"confidence": 0.9}}))["periods"] == []
    )
    assert at(FEBRUARY) == {}  # decisions may still be on their way into the log
    done = {3: "succeeded", 2: "no_decisions", 1: "succeeded"}
    assert at(APRIL + HOUR) == at(APRIL + 2 * HOUR) == done
    ok(api.delete(PATH), 204)
    refused(api.get(PATH), 404, "schedule_not_found")
    march, *_ = ok(api.put(PATH, json=MONTHLY))["periods"]
    assert audited_rows(api) == [400, 600]

    audit = ok(api.get(f"/v1/audits/{march['audit_id']}"))
    assert audit["confidence"] == 0.9
    high = sum(finding["severity"] == "high" for finding in audit["findings"])
    ok(api.post("/v1/audits", json={"model": "loans"}, headers={"Prefer": "respond-async"}), 202)
    assert waiting_messages(service, "audit.high_finding") == [
        {
            "audit_id": audit["id"],
            "model": "loans",
            "since": "2024-03-01T00:00:00Z",
            "until": "2024-04-01T00:00:00Z",
            "high_findings": high,
        }
    ]


def test_a_high_finding_shows_wherever_its_period_does(service, at, prefitted):
    api, console = service.api, Client(service.url)
    ok(api.put(PATH, json=MONTHLY))
    at(FEBRUARY + HOUR)
    assert "high finding" not in console.open("/").text
    at(APRIL + HOUR)
    march, *others = ok(api.get(PATH))["periods"]
    findings = ok(api.get(f"/v1/audits/{march['audit_id']}"))["findings"]
    high = sum(each["severity"] == "high" for each in findings)
    assert [each["high_findings"] for each in (march, *others)] == [high, None, 0]
    assert "Audit of 1 Mar 2024 to 31 Mar 2024" in console.open("/").text
    assert f"{high} high finding" in console.open("/models/loans/schedule").text
    assert f"\t{high} high" in service.cli("schedule", "show", "loans", "--url", service.url).stdout

    api.fit(name="loans", **prefitted.request)
    used, unused = (api.get(f"/v1/models/loans/versions/{n}/report").text for n in (1, 2))
    assert "in 2 of the model's scheduled periods. Audited with no high finding: 1." in used
    assert f"High findings: {high}, in audit {march['audit_id']}" in used
    assert "None covers its decisions" in unused


def test_a_period_without_an_audit_shows_and_can_be_tried_again(service, at):
    api, console = service.api, Client(service.url)
    ok(api.put(PATH, json=MONTHLY | {"audit": {"sensitive": "race"}}))
    assert at(FEBRUARY + HOUR) == {1: "failed"}
    assert "'race'" in console.open("/models/loans/schedule").text
    assert "No audit of 1 Jan 2024 to 31 Jan 2024" in console.open("/").text
    assert len(waiting_messages(service, "job.failed")) == 1
    ok(api.put(PATH, json=MONTHLY))
    assert "No audit of" not in console.open("/").text
    assert at(MARCH + HOUR) == {2: "no_decisions", 1: "succeeded"}
    assert "No audit of 1 Feb 2024 to 29 Feb 2024" in console.open("/").text


def test_a_new_period_leaves_out_no_day_and_waits_for_a_batch(service, at, clock):
    ok(service.api.put(PATH, json=MONTHLY))
    batch = JobRecord(kind="batch", model="loans", request={}, created_by="x", created_at=JANUARY)
    with service.store.database.writing() as session:
        session.add(batch)
    clock(APRIL + HOUR)
    assert ok(service.api.put(PATH, json={"period": "quarter"}))["periods"] == []
    ok(service.api.post(f"/v1/jobs/{batch.id}/cancel"))
    assert at(APRIL + HOUR) == {1: "succeeded"}
    assert audited_rows(service.api) == [1_000]


def test_a_deleted_model_is_audited_up_to_its_last_decision(service, at):
    ok(service.api.put(PATH, json=MONTHLY))
    ok(service.api.delete("/v1/models/loans"), 204)
    assert at(MARCH + HOUR) == {2: "no_decisions", 1: "succeeded"}
    assert "Audited" in Client(service.url).open("/models/loans/schedule").text
    at(MAY + HOUR)
    assert audited_rows(service.api) == [400, 600]
    refused(service.api.get(PATH), 404, "schedule_not_found")
    refused(service.api.put(PATH, json=MONTHLY), 404, "model_not_found")


def test_a_restore_carries_on_where_the_backup_was(service, at, clock, tmp_path):
    ok(service.api.put(PATH, json=MONTHLY))
    at(FEBRUARY + HOUR)
    assert service.cli("backup", tmp_path / "b.zip").returncode == 0
    assert (
        run_command("restore", tmp_path / "b.zip", "--data-dir", tmp_path / "data").returncode == 0
    )
    clock(APRIL + HOUR)
    with Service(tmp_path) as restored:
        running.start_due_audits(restored.store)
        assert audited_rows(restored.api) == [400, 600]


def test_a_backlog_leaves_room_in_the_queue(prefitted, loans, clock):
    clock(MAY + HOUR)
    with Service(prefitted.copy(), no_worker=True) as idle:
        for month in (JANUARY, FEBRUARY, MARCH, APRIL):
            log_at(idle.store, "loans", month, loans.head(1))
        schedule = ok(idle.api.put(PATH, json=MONTHLY))
        assert [each["status"] for each in schedule["periods"]] == ["queued"] * 2
        assert "It is due" in Client(idle.url).open("/models/loans/schedule").text


def test_what_could_never_work_is_refused_and_what_expired_is_said(prefitted, loans, clock):
    clock(FEBRUARY + HOUR)  # 30 days hold this month, but not the next
    with Service(prefitted.copy(), retention_days=30) as brief:
        for body, field in (
            ({"period": "month"}, "period"),
            ({"period": "day", "since": "2020-01-01"}, "since"),
            ({"period": "day", "audit": {"confidence": 7}}, "confidence"),
            ({"period": "day", "audit": {"model": "other"}}, "audit"),
        ):
            assert f"{field}`" in ok(brief.api.put(PATH, json=body), 422)["detail"]
        refused(brief.api.get(PATH), 404, "schedule_not_found")
        log_at(brief.store, "loans", datetime.now(UTC), loans.head(50))
        [note] = brief.api.audit(model="loans", since="2024-01-01")["source"]["notes"]
        assert "had expired" in note


def test_the_command_line_and_the_console(service, clock):
    def command(*arguments):
        done = service.cli("schedule", *arguments, "--url", service.url)
        assert done.returncode == 0, done.stderr
        return done.stdout

    clock(MARCH + HOUR)
    command("set", "loans", "month", "--since", "2024-01-31", "--reference", "sex=Female")
    shown = pl.read_csv(command("show", "loans").encode(), separator="\t", has_header=False)
    assert shown[:, 2].to_list() == ["next", "no_decisions", "succeeded"]

    form = Client(service.url).open("/models/loans/schedule").follow("Change schedule")
    assert form.send({"confidence": "7"}).faulty == ["confidence"]
    page = form.send({"period": "week", "min_impact_ratio": "0.9"})
    assert "The next is 26 Feb 2024 to 3 Mar 2024" in page.text
    kept = {"reference": {"sex": "Female"}, "min_impact_ratio": 0.9}
    assert ok(service.api.get(PATH))["audit"] == kept
    assert "No audits are scheduled" in page.send().text
    command("set", "loans", "year")
    command("delete", "loans")
    refused(service.api.get(PATH), 404, "schedule_not_found")
