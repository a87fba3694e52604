"""A method with an option takes one module and one registry line, and then works everywhere."""

import json
import subprocess
import sys
from pathlib import Path

from service.demo.population import loan_applications
from tests.support.console import Client
from tests.support.in_process import Service, short_circuit
from tests.support.installation import LOANS

# Requests and flags are derived on import, so the line runs first, in a process of its own.
PROGRAM = """
from fairness.methods import METHODS
from tests.support.toy_method import Quota

METHODS[Quota.name] = Quota

import sys
from tests.system.test_new_method import use_everywhere

use_everywhere(sys.argv[1])
"""


def test_a_toy_method_works_over_http_on_the_command_line_and_in_the_form(tmp_path):
    command, root = [sys.executable, "-c", PROGRAM, tmp_path], Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def use_everywhere(folder):
    loans = loan_applications(400, seed=1)
    with short_circuit(), Service(Path(folder)) as service:
        api = service.api
        dataset_id = api.upload(loans, "loans.csv")["id"]

        def assert_approves(name, share):
            decided = api.predict(name, loans.to_dicts())
            approved = sum(each["favorable"] for each in decided) / len(decided)
            assert abs(approved - share) < 0.01, (name, approved)

        request = {"dataset_id": dataset_id, **LOANS, "name": "http", "quota": 0.2}
        assert api.fit(**request, method="quota")["spec"]["quota"] == 0.2
        assert_approves("http", 0.2)
        refusal = api.post("/v1/models", json=request).json()
        assert (refusal["code"], refusal["field"]) == ("option_not_applicable", "quota")

        fit = ["fit", "--url", service.url, "--dataset-id", dataset_id, "--name", "command"]
        fit += [part for name, value in LOANS.items() for part in (f"--{name}", value)]
        done = service.cli(*fit, "--method", "quota", "--quota", 0.4, "--json")
        assert json.loads(done.stdout)["spec"]["quota"] == 0.4
        assert_approves("command", 0.4)
        done = service.cli(*fit, "--method", "quota", "--quota", 2)
        assert "--quota must be a number above 0 and below 1" in done.stderr

        typed = {"target": "approved", "favorable.approved.yes": "favorable", "sensitive": "sex"}
        form = Client(service.url).open(f"/fits/new/{dataset_id}")
        form = form.send(typed | {"method": "quota", "name": "form", "refresh": 1})
        assert all(words in form.text for words in ("A quota", "Size of the quota", "The best of"))
        assert form.send({"quota": 2}).faulty == ["quota"]
        form.send({"quota": "30%"})
        assert_approves("form", 0.3)
