"""Kills and races among an API process and two workers, on both databases."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.demo.population import loan_applications
from tests.support.installation import (
    LOANS,
    assert_consistent,
    await_fitting,
    child_of,
    has_ended,
    logged_ids,
    submit,
    versions_of,
)
from tests.support.load import Load
from tests.support.server import Server, Worker, eventually, ok, refused


@pytest.fixture(scope="module")
def settings(database, tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("shared") / "data"
    return {"data_dir": data_dir, "database_url": database(), "worker_timeout_seconds": 3}


@pytest.fixture(scope="module")
def server(settings, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("api"), "--no-worker", **settings) as own:
        yield own


@pytest.fixture(scope="module")
def api(server):
    return server.api


@pytest.fixture(scope="module")
def other(settings, tmp_path_factory):
    """A second API process, with a worker of its own."""
    with Server(tmp_path_factory.mktemp("other"), **settings) as own:
        yield own


@pytest.fixture(scope="module")
def dataset_id(api):
    return api.upload(loan_applications(20_000, seed=1))["id"]


@pytest.fixture(scope="module")
def rivals(api, other, dataset_id):
    """Two fits of `loans` that were submitted together, and give different scores."""

    def fit(client, method):
        return client.fit(name="loans", dataset_id=dataset_id, method=method, **LOANS)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(fit, (api, other.api), ("thresholds", "baseline")))


def test_two_fits_of_one_name_make_two_versions(api, rivals):
    assert [card["spec"]["method"] for card in rivals] == ["thresholds", "baseline"]
    assert {card["version"] for card in rivals} == {1, 2}
    assert ok(api.get("/v1/models/loans"))["version"] == 1


def test_promotions_under_load_reach_another_process_within_a_second(api, other, rivals, loans):
    records = loans.head(20).to_dicts()
    expected = {
        (version, record["applicant_id"]): answer["score"]
        for version in (1, 2)
        for record, answer in zip(
            records, other.api.predict("loans", records, version=version), strict=True
        )
    }
    with Load(other, "loans", records, pause=0.01) as load:
        for version in (2, 1):
            load.await_answers(10)
            ok(api.put("/v1/models/loans/live", json={"version": version}))
            time.sleep(1)
            answer = ok(other.api.post("/v1/models/loans/predict", json={"records": records}))
            assert answer["version"] == version
    assert not load.failures
    assert {body["version"] for _, body in load.answers} == {1, 2}
    for record, body in load.answers:
        assert body["predictions"][0]["score"] == expected[body["version"], record["applicant_id"]]


def test_a_killed_workers_fit_moves_and_deletes_wait_for_it(
    settings, server, api, other, rivals, dataset_id, tmp_path
):
    with Worker(tmp_path, **settings) as worker:
        # Whichever worker takes the job is killed, and the other must finish it.
        job = submit(api, "/v1/models", name="loans", dataset_id=dataset_id, **LOANS)
        child = child_of(job, worker, other)
        doomed = worker if child.ppid() == worker.process.pid else other
        await_fitting(api, job)
        doomed.kill()
        refused(api.delete(f"/v1/datasets/{dataset_id}"), 409, "dataset_in_use")
        refused(api.delete("/v1/models/loans"), 409, "model_in_use")
        ok(api.delete("/v1/models/loans/versions/2"), 204)
        ok(api.get("/health/ready"))
        eventually(lambda: has_ended(child))
        assert api.wait(job)["result_url"] == "/v1/models/loans/versions/3"
        assert '"attempt":2' in (other if doomed is worker else worker).output
    assert versions_of(api, "loans") == [3, 1]
    assert_consistent(server)


def test_every_answered_decision_survives_kills_under_load(settings, server, rivals, loans):
    # A commit on PostgreSQL is not this process's to lose, so most kills go to SQLite. KILLS asks
    # for more.
    kills = int(os.environ.get("KILLS", 3 if settings["database_url"] else 20))
    chance = random.Random(0)
    with Load(server, "loans", loans.to_dicts(), callers=8) as load:
        for _ in range(kills):
            load.await_answers(chance.randint(10, 60))
            server.kill()
            server.start()
        load.await_answers(10)
    ok(server.api.get("/health/ready"))
    assert set(load.failures) == {None}
    assert len(load.decision_ids) == len(load.answers)
    assert load.decision_ids <= logged_ids(server)
    assert_consistent(server)
