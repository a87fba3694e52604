import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.demo.population import loan_applications
from tests.support.server import ok

RULES = Path(__file__).parents[3] / "deploy" / "prometheus" / "alerts.yml"
ODD_GROUP = 'Fe"ma\\le {x}'


def promtool(*arguments, stdin=None):
    if shutil.which("promtool") is None:
        pytest.skip("promtool is not on PATH")
    command = ["promtool", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def samples(text, name, **labels):
    return [
        sample
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]


def total(text, name, **labels):
    return sum(sample.value for sample in samples(text, name, **labels))


@pytest.fixture(scope="module")
def scrapes(api, loans, loans_request):
    """The metrics before and after a fit, one refusal, and decisions with women's incomes cut."""
    before = api.get("/metrics").text
    renamed = pl.col("sex").replace("Female", ODD_GROUP)
    dataset = api.upload(loans.with_columns(renamed))
    api.fit(name="scraped", **loans_request | {"dataset_id": dataset["id"]})
    income = pl.when(sex="Female").then(10_000).otherwise("income")
    records = loan_applications(600, seed=2).with_columns(renamed, income=income).to_dicts()
    answers = api.predict("scraped", records)
    assert api.post("/v1/models/scraped/predict", json={"records": [{}]}).status_code == 422
    decided = Counter((r["sex"], a["favorable"]) for r, a in zip(records, answers, strict=True))
    return before, api.get("/metrics").text, decided


def test_traffic_and_latency_are_counted_by_route(scrapes):
    def added(name, **labels):
        before, after = (total(text, name, **labels) for text in scrapes[:2])
        return after - before

    route = "/v1/models/{name}/predict"
    assert added("evenhand_requests_total", route=route, status="200") == 1
    assert added("evenhand_requests_total", route=route, status="422") == 1
    assert added("evenhand_request_seconds_count", route=route) == 2


def test_decisions_are_counted_by_group(scrapes):
    _, text, decided = scrapes
    counted = {
        (sample.labels["group"].removeprefix("sex = "), sample.labels["favorable"] == "true"): (
            sample.value
        )
        for sample in samples(text, "evenhand_decisions_total", model="scraped")
        if sample.value
    }
    assert counted == decided


def test_shared_state(api, scrapes):
    text = scrapes[1]
    jobs = ok(api.get("/v1/jobs", params={"limit": 1000}))["items"]
    succeeded = sum(job["status"] == "succeeded" for job in jobs)
    assert total(text, "evenhand_jobs", status="succeeded") == succeeded
    assert (total(text, "evenhand_workers"), total(text, "evenhand_ready")) == (0, 1)
    assert total(text, "evenhand_monitor_alerts", model="scraped", code="rate_gap") == 1
    assert total(text, "evenhand_monitor_alerts", model="scraped", code="score_drift") == 1


def test_decisions_without_groups_are_not_counted_as_checked(api, scrapes, loans_request, name):
    api.fit(name=name, method="baseline", **loans_request)
    api.predict(name, loan_applications(5, seed=2).drop("sex").to_dicts())
    text = api.get("/metrics").text
    assert total(text, "evenhand_monitor_alerts", model=name, code="unchecked") == 1
    assert total(text, "evenhand_monitor_alerts", model="scraped", code="unchecked") == 0


def test_promtool_accepts_the_metrics(scrapes):
    promtool("check", "metrics", stdin=scrapes[1])


def test_the_rules_name_only_metrics_that_exist(scrapes):
    named = set(re.findall(r"evenhand_\w+", RULES.read_text()))
    assert len(named) > 5
    assert [name for name in named if not samples(scrapes[1], name)] == []


def test_promtool_accepts_the_rules_and_their_tests():
    promtool("check", "rules", RULES)
    promtool("test", "rules", RULES.with_suffix(".test.yml"))
