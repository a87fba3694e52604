"""Alerts outside the monitor's own page."""

from datetime import timedelta

import pytest
from sqlalchemy import event, insert, select

from service.kit.ids import now
from service.monitoring import alerts
from service.storage.records import AlertCountRecord, DecisionCountRecord, ModelRecord
from tests.support.console import Client
from tests.support.history import log_at, midnight, poorer_women
from tests.support.in_process import Service
from tests.support.receiver import Receiver, waiting_messages


@pytest.fixture
def service(prefitted, loans):
    """Its model had a gap three days ago."""
    with Receiver() as receiver, Service(prefitted.copy(), **receiver.settings) as own:
        log_at(own.store, "loans", midnight(5), loans.head(300))
        log_at(own.store, "loans", midnight(3), poorer_women(loans.tail(1_000)))
        yield own


def test_an_alert_is_told_once(service, loans, monkeypatch):
    def gaps_told(days_later):
        moment = now() + timedelta(days=days_later)
        monkeypatch.setattr(alerts, "now", lambda: moment)
        alerts.watch_models(service.store)
        told = waiting_messages(service, "monitor.alert")
        return [each for each in told if each["code"] == "rate_gap"]

    since, until = (f"{midnight(days):%Y-%m-%d}T00:00:00Z" for days in (3, 2))
    first = {"model": "loans", "version": 1, "code": "rate_gap", "since": since, "until": until}
    assert gaps_told(0) == gaps_told(0.01) == gaps_told(1) == [first]
    log_at(service.store, "loans", midnight(1), poorer_women(loans.tail(1_000)))
    assert len(gaps_told(1.01)) == 2
    assert [len(gaps_told(days)) for days in range(2, 10)] == [2] * 8


def test_alerts_show_on_the_overview_and_the_models_page(service):
    overview = Client(service.url).open("/")
    assert "Rate gap" in overview.text
    assert "for sex = Female and" in overview.follow("loans").text
    key = service.cli("keys", "create", "--name", "p", "--role", "predictor").stdout.strip()
    overview = Client(service.url, key).open("/")
    assert "Rate gap" not in overview.text
    assert "from the monitor" not in overview.follow("loans").text


def test_500_models_cost_a_reader_no_more_queries_than_one(service, monkeypatch):
    database, console, statements = service.store.database, Client(service.url), []
    event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    def read():
        statements.clear()
        texts = service.api.get("/metrics").text, console.open("/").text
        return *texts, sum("model" in statement for statement in statements)

    alerts.watch_models(service.store)
    *_, with_one = read()
    with database.writing() as session:
        for table in (ModelRecord, DecisionCountRecord, AlertCountRecord):
            row = session.execute(select(table.__table__).limit(1)).one()._asdict()
            key = "name" if table is ModelRecord else "model"
            session.execute(insert(table), [row | {key: f"m{n}"} for n in range(499)])
    metrics, overview, with_500 = read()
    assert with_500 == with_one
    assert metrics.count('{code="rate_gap",model=') == overview.count("Rate gap") == 500
    assert 'code="unchecked",model="loans"} 0' in metrics

    # With no worker, what there is no time to check must not pass for checked.
    monkeypatch.setattr(alerts, "now", lambda: now() + timedelta(minutes=10))
    monkeypatch.setattr(alerts, "_READER_SECONDS", 0)
    metrics, overview, _ = read()
    assert 'code="unchecked",model="loans"} 1' in metrics
    assert "and 495 more" in overview
