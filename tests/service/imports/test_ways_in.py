"""The command and the console's form."""

import json

import pytest

from tests.support.console import Client
from tests.support.imports import SCORECARD
from tests.support.server import ok

FILE = {"file": ("points.csv", SCORECARD)}


def test_the_command_prints_a_card(server, name, loans, tmp_path):
    model, applicants = tmp_path / "points.csv", tmp_path / "applicants.csv"
    model.write_text(SCORECARD)
    loans[:200].write_csv(applicants)
    command = ["import", model, applicants, "--url", server.url, "--name", name]
    command += ["--sensitive", "sex", "--cutoff", "62"]
    assert server.cli(*command).returncode == 2
    card = json.loads(server.cli(*command, "--lower-is-favorable", "--json").stdout)
    assert (card["spec"]["higher_is_favorable"], card["spec"]["cutoff"]) == (False, 62)
    shown = server.cli(*command, "--higher-is-favorable").stdout
    assert "the imported points.csv" in shown
    assert "not trained on" not in shown
    assert "--check-column" in shown


@pytest.fixture
def form(server, loans_request):
    return Client(server.url).open(f"/imports/new/{loans_request['dataset_id']}")


def test_the_form_asks_for_what_is_missing_and_imports(server, name, form):
    assert form.send().faulty == ["file"]
    fields = {"name": name, "sensitive": "sex", "selection_rate": "40%", "target": "approved"}
    page = form.send(fields, files=FILE)
    assert page.faulty == ["higher_is_favorable"]
    fields = {"higher_is_favorable": "true", "favorable.approved.yes": "favorable"}
    page = page.send(fields | {"method": "thresholds", "tolerance": "0.1"}, files=FILE)
    spec = ok(server.api.get(f"/v1/models/{name}"))["spec"]
    assert (spec["selection_rate"], spec["tolerance"], spec["favorable"]) == (0.4, 0.1, ["yes"])
    assert "points.csv (Scorecard)" in page.text
    assert "held out" not in page.text.lower()
    again = page.follow("Versions").follow("Import a new version").follow("loans.csv").fields
    assert (again["name"], again["selection_rate"]) == ([name], ["0.4"])
    trial = page.follow("Try one applicant").send({"input.0": "90000", "group.0": "Male"})
    assert "Model's output" in trial.text


def test_a_failed_import_starts_again_as_it_was(name, form):
    fields = {"name": name, "sensitive": "sex", "higher_is_favorable": "false", "cutoff": "5"}
    fields |= {"features": "income,purpose", "categories.housing": '"own, fully",rent'}
    fields |= {"missing": "-9"}
    page = form.send(fields, files=FILE)
    assert "does not suit 'housing'" in page.text
    again = page.follow("Start again").fields
    assert {key: again[key][0] for key in fields} == fields
