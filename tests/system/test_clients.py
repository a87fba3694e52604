"""KServe's and Triton's own clients. Their pins clash with ours, so they run apart."""

import json
import os
import subprocess
from pathlib import Path

import polars as pl
import pytest

from tests.support.server import ok

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".tools" / "clients" / "bin" / "python"

each_client = pytest.mark.parametrize("client", ["kserve", "triton"])


@pytest.fixture(scope="module")
def applicants(loans):
    return pl.concat([loans.head(20), loans.filter(pl.col("years_employed").is_null()).tail(3)])


@pytest.fixture(scope="module")
def seen(server, loans_model, applicants):
    lacking = "the clients are not installed; `make test` builds .tools/clients"
    if not PYTHON.exists():
        pytest.skip(lacking)
    orders = {"url": server.url, "model": "loans", "columns": applicants.to_dict(as_series=False)}
    done = subprocess.run(
        [PYTHON, "-P", ROOT / "tests" / "support" / "protocol_clients.py"],
        input=json.dumps(orders),
        env=os.environ | {"no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
        check=False,
    )
    if "ModuleNotFoundError" in done.stderr:
        pytest.skip(lacking)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@each_client
def test_health(seen, client):
    assert seen[client]["health"] == [True, True, True]
    assert seen[client]["absent_model_ready"] is False


@each_client
def test_decisions_equal_the_native_ones_and_are_logged(api, applicants, seen, client):
    outputs = seen[client]["outputs"]
    native = api.predict("loans", applicants.to_dicts())
    for name in ("decision", "favorable", "score", "bias"):
        assert outputs[name] == [prediction[name] for prediction in native]
    assert seen[client]["id"] == "r-1"
    logged = ok(api.get(f"/v1/decisions/{outputs['decision_id'][-1]}"))
    assert logged["applicant_id"] == applicants["applicant_id"][-1]
    assert logged["inputs"]["years_employed"] is None


@each_client
def test_refusals_reach_the_caller(seen, client):
    assert "binary_data=False" in seen[client]["binary"]
    assert "'debt_ratio'" in seen[client]["incomplete"]


def test_metadata_chosen_outputs_and_compression(seen):
    triton = seen["triton"]
    assert (triton["server"]["name"], triton["server"]["extensions"]) == ("evenhand", [])
    assert {"name": "income", "datatype": "FP64", "shape": [-1]} in triton["model"]["inputs"]
    assert [output["name"] for output in triton["model"]["outputs"]] == list(triton["outputs"])
    assert triton["chosen"] == ["score"]
    assert "Compressed requests" in triton["compressed"]
