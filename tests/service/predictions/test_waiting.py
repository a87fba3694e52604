"""Single predictions are answered while other work is held up."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from fastapi import FastAPI

from service.audits import catalog
from service.decisions import writer
from service.predictions import deciding, lanes
from tests.support.in_process import Service
from tests.support.server import eventually, ok, refused

PREDICT = "/v1/models/loans/predict"


@contextmanager
def held(monkeypatch, module, name, when=lambda *_: True):
    """Calls of that function wait until the block ends. Yields a pool, and the calls so far."""
    work, release, calls = getattr(module, name), threading.Event(), []

    def waiting(*given):
        if when(*given):
            calls.append(given)
            assert release.wait(60)
        return work(*given)

    monkeypatch.setattr(module, name, waiting)
    with ThreadPoolExecutor(50) as pool:
        try:
            yield pool, calls
        finally:
            release.set()


def test_heavy_calls_queue_apart(api, loans, monkeypatch):
    records, many = loans.head(11).to_dicts(), loans.head(501)
    tensors = [
        {"name": each.name, "datatype": "BYTES", "shape": [501], "data": each.to_list()}
        for each in many
    ]
    calls = [(PREDICT, {"records": records, "explain": True})] * 40
    calls += [
        (PREDICT, {"records": many.to_dicts()}),
        ("/v2/models/loans/infer", {"inputs": tensors}),
    ]
    is_large = lambda _, request, __: len(request.records) > 10  # noqa: E731
    with held(monkeypatch, deciding, "_decide", is_large) as (pool, begun):
        heavy = [pool.submit(api.post, path, json=body) for path, body in calls]
        eventually(lambda: begun)
        for count, explain in ((1, False), (1, True), (10, False)):
            assert len(api.predict("loans", records[:count], explain=explain)) == count
        assert len(begun) == 1
        assert not any(each.done() for each in heavy)
    assert {each.result().status_code for each in heavy} == {200}


def test_writing_the_api_reference_holds_up_no_decision(prefitted, loans, monkeypatch):
    with ExitStack() as running, held(monkeypatch, FastAPI, "openapi") as (pool, begun):
        api = running.enter_context(Service(prefitted.copy())).api
        reference = pool.submit(api.get, "/openapi.json")
        eventually(lambda: begun)
        assert api.predict("loans", loans.head(1).to_dicts())
        assert not reference.done()
    assert PREDICT.replace("loans", "{name}") in ok(reference.result())["paths"]


def test_only_explanations_known_to_be_quick_run_on_the_event_loop(api, loans, monkeypatch):
    decide, threads, seconds = deciding._decide, [], iter([1, 0, 1, 0])
    clock = SimpleNamespace(now=0, thread_time=lambda: clock.now)

    def costly(*given):
        threads.append(threading.current_thread().name)
        clock.now += next(seconds)
        return decide(*given)

    monkeypatch.setattr(lanes, "time", clock)
    monkeypatch.setattr(deciding, "_decide", costly)
    for _ in range(4):
        api.predict("loans", loans.head(1).to_dicts(), explain=True)
    assert [name.startswith("light") for name in threads[1:]] == [True, False, True]


def test_audits_that_wait_have_not_read_the_log(api, loans, monkeypatch):
    api.predict("loans", loans.head(50).to_dicts())
    arrived, create = [], catalog.create_audit
    monkeypatch.setattr(catalog, "create_audit", lambda *a: arrived.append(a) or create(*a))
    with held(monkeypatch, catalog, "open_source") as (pool, reading):
        audits = [pool.submit(api.audit, model="loans") for _ in range(6)]
        eventually(lambda: len(arrived) == 6 and len(reading) >= 2)
        api.predict("loans", loans.head(1).to_dicts())
        assert len(reading) == 2
    assert len({each.result()["id"] for each in audits}) == 6


def test_a_commit_that_does_not_end_turns_callers_away(api, loans, monkeypatch):
    body = {"records": loans.head(1).to_dicts()}
    monkeypatch.setattr(writer, "_STUCK_SECONDS", 0)
    with held(monkeypatch, writer.LogWriter, "_write") as (pool, begun):
        first = pool.submit(api.post, PREDICT, json=body)
        eventually(lambda: begun)
        refused(api.post(PREDICT, json=body), 503, "log_unavailable")
        refused(api.get("/health/ready"), 503, "not_ready")
    ok(first.result())
    ok(api.get("/health/ready"))
