"""Forms keep the user's work, mark the field at fault in plain words, and lead somewhere."""

import re
from typing import Literal

import polars as pl
import pytest
from pydantic import BaseModel, Field

from fairness.audit.analyses import ANALYSES
from fairness.audit.analysis import Analysis
from fairness.core.settings import Settings
from fairness.methods import METHODS
from fairness.methods.baseline import Baseline
from service.access.keys import create_key
from service.console.controls import controls, fill, request_from
from service.console.formats import in_form_words
from service.console.forms import Form
from service.web.roles import Role
from tests.support.console import Client, Page
from tests.support.in_process import Service
from tests.support.server import ok

LOG = "race,sex,age,years,result,day,score\n" + "".join(
    f"{'ab'[n % 2]},{'FM'[n // 2 % 2]},{20 + n},{n % 9},{('yes', 'no')[n % 3 % 2]},2026-01-15,{n}\n"
    for n in range(60)
)
AUDIT = {"decision": "result", "favorable.result.yes": "favorable", "sensitive": ["race", "sex"]}
FIT = {"target": "approved", "favorable.approved.yes": "favorable", "sensitive": "sex"}


@pytest.fixture
def client(server):
    return Client(server.url)


@pytest.fixture
def guarded(prefitted):
    """A service with keys and no worker, and an admin's key."""
    with Service(prefitted.copy(), no_worker=True) as service:
        yield service, create_key(service.store, "first", Role.ADMIN)[1]


def shown(api, page):
    """What the API says of the result that a page shows."""
    return ok(api.get(f"/v1{page.answer.url.path}"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"exclude": ["income"], "categorical": ["late_payments"], "tolerance": 0.05, "seed": 4}
        | {"objective": {"false_approval_cost": 3, "false_denial_cost": 1.5}}
        | {"directions": {"debt_ratio": "lower", "housing": ["rent", "other", "own"]}},
        {"features": ["income", "housing"], "learner": "boosting", "min_impact_ratio": 0.9}
        | {"learner_options": {"trees": 3, "monotone": {"income": 1}}, "selection_rate": "observed"}
        | {"ties": "lottery", "id_column": "applicant_id"},
        {"learner": "score", "score_column": "income", "selection_rate": 0.3},
        {"method": "reject_option", "tau": 0.6},
    ],
)
def test_a_new_version_starts_from_the_earlier_settings(
    client, api, loans, loans_request, name, options
):
    first = api.fit(name=name, **loans_request, **options)
    wider = loans.head(600).with_columns(age=pl.int_range(600) % 50).reverse()
    chooser = client.open(f"/models/{name}/versions").follow("Fit a new version")
    form = chooser.send(files={"file": ("new.csv", wider[wider.columns[::-1]].write_csv())})
    second = shown(api, form.send())

    def settings(card):
        return card["spec"] | {key: set(card["spec"][key]) for key in ("features", "categorical")}

    assert (second["version"], settings(second)) == (2, settings(first))


def test_a_column_that_the_new_file_lacks_is_named(client, api, loans):
    dataset = api.upload(loans.head(50).drop("income"))
    assert "lacks 'income'" in client.open(f"/fits/new/{dataset['id']}?like=models/loans/1").text


@pytest.mark.parametrize(
    "options",
    [
        {"decision": "result", "favorable": ["yes"], "sensitive": ["race", "age"]}
        | {"bins": {"age": [40, 62.5]}, "unknown": {"age": ["20", "21"]}, "confidence": 0.9}
        | {"reference": {"race": "b"}, "strata": ["sex"], "time": "day", "period": "week"},
        {"score": "score", "cutoff": "median", "higher_is_favorable": False, "sensitive": ["sex"]}
        | {
            "strata": ["day"],
            "truth": "result",
            "truth_favorable": ["no"],
            "truth_unfavorable": ["yes"],
        },
    ],
)
def test_an_audit_again_asks_the_same_even_when_its_file_is_gone(client, api, options):
    dataset = api.upload(LOG)["id"]
    first = api.post("/v1/audits", json=options | {"dataset_id": dataset}).json()
    page = client.open(f"/audits/{first['id']}")
    assert shown(api, page.follow("Audit again with changes").send())["request"] == first["request"]

    api.delete(f"/v1/datasets/{dataset}")
    form = page.follow("Audit again with changes").send(files={"file": ("log.csv", LOG)})
    assert shown(api, form.send())["request"] | {"dataset_id": dataset} == first["request"]


def test_an_audit_of_a_log_again_keeps_its_period(client, api, loans):
    api.predict("loans", loans.head(40).to_dicts())
    typed = {"since": "2020-01-01", "until": "2999-12-31", "period": "week", "confidence": "0.9"}
    form = client.open("/models/loans/audit").send(typed).follow("Audit again with changes")
    assert {name: form.fields[name][0] for name in typed} == typed
    assert "cannot hold" not in form.text


def test_a_comparison_takes_a_share_and_an_aim_and_runs_again(client, api, loans_request):
    typed = FIT | {"methods": "thresholds", "tolerances": "0.01 0.1", "selection_rate": "0.4"}
    typed |= {"objective": "balanced_accuracy", "features.income": "nothing"}
    page = client.open(f"/comparisons/new/{loans_request['dataset_id']}").send(typed)
    asked = [each["request"] for each in shown(api, page)["results"]]
    assert {(each["objective"], each["selection_rate"]) for each in asked} == {
        ("balanced_accuracy", 0.4)
    }
    form = page.follow("Compare again")
    assert {name: form.fields[name][0] for name in typed} == typed


def test_a_cancelled_job_starts_again_as_it_was(guarded, loans_request):
    client, dataset = Client(guarded[0].url, guarded[1]), loans_request["dataset_id"]
    fit = FIT | {"method": "group_blind", "features.income": "nothing", "name": "m"}
    for address, typed in {
        "/fits/new": fit | {"promote": "1"},
        "/models/loans/batches/new": {"id_column": "purpose", "explain": "1"},
        "/models/loans/recalibrations/new": {"selection_rate": "0.3"},
    }.items():
        form = client.open(f"{address}/{dataset}").send(typed).send().follow("Start again")
        assert {name: form.fields[name][0] for name in typed} == typed


def test_a_role_cannot_read_another_kind_of_job_through_a_form(guarded, loans_request):
    service, key = guarded
    form = Client(service.url, key).open(f"/fits/new/{loans_request['dataset_id']}")
    job = form.send(FIT | {"method": "baseline", "name": "m"}).answer.url.path[1:]
    auditor = Client(service.url, create_key(service.store, "reader", Role.AUDITOR)[1])
    assert auditor.get(f"/models/loans/audit?like={job}").status_code == 404


def test_signing_in_again_keeps_what_was_sent(guarded, loans_request):
    client = Client(guarded[0].url, guarded[1])
    for address, typed in {
        f"/fits/new/{loans_request['dataset_id']}": FIT | {"features.income": "nothing"},
        "/erasures": {"applicant_id": "A-1234"},
    }.items():
        form = client.open(address)
        del client.cookies["evenhand_session"]
        sign_in = form.send(typed)
        assert "A-1234" not in str(sign_in.answer.url)
        form = sign_in.send({"key": guarded[1]})
        assert {name: form.fields[name][0] for name in typed} == typed


def test_an_older_tab_can_sign_out(guarded):
    service, key = guarded
    client = Client(service.url, key)
    older = client.open("/jobs")
    client.submit("/sign-in", key=create_key(service.store, "second", Role.AUDITOR)[1])
    client.submit("/decisions", applicant_id="A-1234")
    older.send()
    assert not any("kept" in name for name in client.cookies)
    assert client.open("/jobs").answer.url.path == "/sign-in"


def test_a_search_survives_a_reload_with_no_id_in_its_address(client, api, loans, name):
    api.predict("loans", [loans.row(0, named=True) | {"id": name}], id_column="id")
    address = client.post(
        "/decisions", data={"token": client.token(), "model": "loans", "applicant_id": name}
    ).headers["location"]
    assert name not in address
    found = client.open(address)
    assert found.text.count('<a href="/decisions/') == 1
    assert "no longer kept" in Client(client.base_url).open(address).text

    asked = client.open("/erasures").send({"applicant_id": name, "scope": "all"})
    assert name not in str(asked.answer.url)
    erased = asked.send({"confirmed": 1})
    assert "Erased from 1 decision" in client.open(erased.answer.url).text


def test_kept_states_never_outgrow_a_request(client):
    token = client.token()
    for n in range(60):
        client.post("/decisions", data={"token": token, "applicant_id": str(7**n)})
    assert 4_000 < sum(len(name + text) for name, text in client.cookies.items()) < 6_200


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "status"), [(250, 303), (800, 422)])
def test_a_form_too_long_for_an_address_loses_nothing(client, api, columns, status):
    names = [f"c{pow(7, n, 10**9 + 7)}" for n in range(columns)]
    dataset = api.upload(pl.DataFrame({name: [1, 2] for name in names}))["id"]
    typed = {f"features.{name}": ["nothing"] for name in names}
    answer = client.post(f"/fits/new/{dataset}", data=typed | {"token": client.token()})
    assert (answer.status_code, len(answer.headers.get("location", "")) < 100) == (status, True)
    page = client.open(answer.headers["location"]) if answer.is_redirect else Page(client, answer)
    assert ({name: page.fields[name] for name in typed}, page.faulty) == (typed, ["target"])


BANDED = {"sensitive": ["age", "years"], "bins.age": "40", "bins.years": "3"}
SCORED = {"scored": 1, "score": "score", "cutoff": 5, "higher_is_favorable": "true"}


@pytest.mark.parametrize(
    ("last_row", "typed", "control"),
    [
        ("", {"reference.race": "a", "reference.sex": "X"}, "reference.sex"),
        ("", {"reference.race": "X", "reference.sex": "F"}, "reference.race"),
        ("", BANDED | {"bins.years": "5 3"}, "bins.years"),
        ("", BANDED | {"bins.years": "five"}, "bins.years"),
        ("a,F,30,many,yes,2026-01-15,1", BANDED, "bins.years"),
        ("a,F,30,1,yes,soon,1", {"time": "day"}, "time"),
        ("a,F,30,1,yes,2026-01-15,high", SCORED, "score"),
    ],
)
def test_an_error_marks_its_own_field(client, api, last_row, typed, control):
    page = client.open(f"/audits/new/{api.upload(LOG + last_row)['id']}").send(AUDIT | typed)
    assert (page.answer.status_code, page.faulty) == (422, [control])
    assert not re.search(r"`|\[40", page.text)


@pytest.mark.parametrize("faulty", ["seats.own", "seats.rent"])
def test_an_error_marks_its_own_programme(client, loans_request, faulty):
    typed = {"id_column": "applicant_id", "per": "housing", "seats.own": 1, "seats.rent": 1}
    form = client.open(f"/models/loans/seats/new/{loans_request['dataset_id']}")
    assert form.send(typed | {faulty: -1}).faulty == [faulty]


def test_an_error_marks_its_own_cost(client, loans_request):
    costs = {"objective.false_approval_cost": 1, "objective.false_denial_cost": -1}
    typed = FIT | costs | {"objective": "costs", "method": "baseline", "name": "m"}
    page = client.open(f"/fits/new/{loans_request['dataset_id']}").send(typed)
    assert page.faulty == ["objective.false_denial_cost"]


def test_a_trial_marks_the_input_and_counts_no_records(client):
    page = client.open("/models/loans/versions/1/try").send({"group.0": "Male", "input.1": "1e200"})
    assert (page.faulty, "Record 1" in page.text) == (["input.1"], False)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("use `ties: lottery`", "use “Tied scores: Go to a lottery”"),
        ("`date_order` set to `dmy`", "“Order of dates” set to “Day first”"),
        ("`max_groups`", "“Most groups, a setting of the server”"),
        ("`max_auc_loss`", "“AUC that may be lost”"),
        ("`learner_options.trees`", "“Trees”"),
        ("the method 'baseline'", "the method “No constraint”"),
    ],
)
def test_a_message_is_shown_in_the_form_s_words(message, words):
    assert in_form_words(message) == words


def test_a_finding_names_a_field_by_its_label(client, api):
    log = api.upload(LOG + "Unknown,F,30,1,yes,2026-01-15,1")
    request = {"decision": "result", "favorable": "yes", "sensitive": "race"}
    audit = ok(api.post("/v1/audits", json=request | {"dataset_id": log["id"]}), 201)
    assert any("list it in `unknown`" in each["message"] for each in audit["findings"])
    assert "list it in “Not stated”" in client.open(f"/audits/{audit['id']}").text


def test_no_page_of_a_model_s_life_is_a_dead_end(client, api, loans, loans_request, name):
    typed = FIT | {"method": "baseline", "name": name}
    form = client.open(f"/fits/new/{loans_request['dataset_id']}")
    job = client.submit(form.answer.url.path, typed).headers["location"]
    late = client.open(client.submit(f"{job}/cancel").headers["location"])
    assert "had already ended" in late.text
    assert late.answer.url.path == f"/models/{name}/versions/1"

    refused = client.open(f"/models/{name}/versions").follow("Recalibrate")
    assert refused.follow("Fit a new version").fields["like"] == [f"models/{name}/1"]

    api.predict(name, loans.head(30).to_dicts())
    api.delete(f"/v1/models/{name}")
    assert client.open(job).follow("Start again").fields["name"] == [name]
    monitor = client.open(f"/models/{name}/monitor").text
    assert "Largest gap" in monitor
    assert "No alerts" not in monitor, "nothing could be checked"
    assert client.get("/models/never-made/monitor").status_code == 404


class Inner(BaseModel):
    depth: int


class Toy(Settings):
    shade: Literal["light", "dark"] = Field(
        "light", title="Shade of it", json_schema_extra={"labels": {"dark": "Quite dark"}}
    )
    share: float | Literal["all"] = 0.5
    sizes: list[float] | None = None
    steps: list[Literal[1, 2, 3]] | None = None
    eager: bool = True
    loud: bool = False
    within: list[str] | None = Field(None, json_schema_extra={"column": True})
    inner: Inner | None = None


def test_any_settings_class_is_filled_and_read_back():
    request = {"shade": "dark", "share": "all", "sizes": [1e-7, 20.0], "steps": [1, 3]}
    request |= {"eager": False, "loud": True, "within": ["a b", "c"], "inner": {"depth": 0}}
    assert request_from(Form(fill(controls(Toy).values(), request)), Toy) == Toy(**request)
    assert fill(controls(Toy).values(), Toy().model_dump()) == []


def test_a_new_method_or_analysis_needs_no_change_to_the_console(
    client, loans_request, monkeypatch
):
    class ToyMethod(Toy, Baseline):
        name, label = "toy", "A toy"

    class ToyAnalysis(Analysis):
        label, settings = "A toy", Toy

    monkeypatch.setitem(METHODS, "toy", ToyMethod)
    monkeypatch.setitem(ANALYSES, "toy", ToyAnalysis)
    typed = {"shade": "dark", "sizes": "1", "steps": "2", "eager": "false", "within": "income"}
    typed |= {"inner.depth": "4"}
    for address in ("/fits/new", "/audits/new"):
        form = client.open(f"{address}/{loans_request['dataset_id']}")
        form = form.send(typed | {"method": "toy", "refresh": 1})
        assert {name: form.fields[name][0] for name in typed} == typed
        assert all(words in form.text for words in ("A toy", "Shade of it", "Quite dark"))
