"""Every option of the API has a control, and what is typed there reaches the request."""

import re
from datetime import UTC, datetime

import pytest

from fairness.core.errors import InputError
from fairness.learners import LEARNERS
from fairness.methods import METHODS
from service.audits.schemas import AuditOptions
from service.console import plots
from service.console.audit_form import other_analyses
from service.console.fit_form import FitForm
from service.console.forms import Form
from service.kit.settings import Settings
from service.models.schemas import FitOptions, LearnerOptions
from service.storage.store import Store
from tests.support.console import Client
from tests.support.server import ok

LOG = "id,age,team,result,repaid,people,day,p_a,p_b\n" + "".join(
    f"K{n},{(30, 50, 999)[n % 3]},{'ab'[n % 2]},{('yes', 'no', 'open')[n % 5 % 3]},"
    f"{('good', 'bad', 'late')[n % 7 % 3]},{1 + n % 4},2026-0{1 + n % 2}-15,"
    f"0.{n % 9 + 1},0.{9 - n % 9}\n"
    for n in range(120)
)


def assert_controls(client, address, fields):
    page = client.submit(address, fields, refresh=1).text
    assert set(fields) <= set(re.findall(r'<(?:input|select) [^>]*?name="([^"]+)"', page))


def test_every_audit_option(server, api):
    client, dataset = Client(server.url), api.upload(LOG)
    address = f"/audits/new/{dataset['id']}"

    def meanings(control, *values):
        kinds = ("favorable", "unfavorable", "ignore")
        return {f"{control}.{value}": kind for value, kind in zip(values, kinds, strict=True)}

    named = {"decision": "result", "truth": "repaid", "time": "day", "period": "quarter"}
    limits = {"min_share": 0.01, "min_impact_ratio": 0.9, "confidence": 0.99, "count": "people"}
    cases = [
        (
            {**named, **limits, "sensitive": "age", "strata": "team", "bins.age": "40"}
            | {"unknown.age": "999", "reference.age": "under 40"}
            | meanings("favorable.result", "yes", "no", "open")
            | meanings("truth_favorable.repaid", "good", "bad", "late"),
            {**named, **limits, "sensitive": ["age"], "strata": ["team"], "bins": {"age": [40]}}
            | {"unknown": {"age": ["999"]}, "reference": {"age": "under 40"}}
            | {"favorable": ["yes"], "unfavorable": ["no"], "ignore": ["open"]}
            | {"truth_favorable": ["good"], "truth_unfavorable": ["bad"], "truth_ignore": ["late"]},
        ),
        (
            {"scored": 1, "score": "age", "cutoff": "Median", "higher_is_favorable": "false"}
            | {
                "estimated": 1,
                "group_probabilities": ["p_a", "p_b"],
                "reference.estimated_group": "p_b",
            }
            | {"id_column": "id", "missing": "999"},
            {"score": "age", "cutoff": "median", "higher_is_favorable": False, "id_column": "id"}
            | {"missing": ["999"]}
            | {"group_probabilities": ["p_a", "p_b"], "reference": {"estimated_group": "p_b"}},
        ),
        (
            {"amounts": 1, "amount": "p_a", "higher_is_favorable": "false", "sensitive": "result"}
            | {"controls": ["age", "team"], "categorical": "age"}
            | {"pool.result.no": "Other", "pool.result.open": "Other"},
            {"amount": "p_a", "higher_is_favorable": False, "sensitive": ["result"]}
            | {"controls": ["age", "team"], "categorical": ["age"]}
            | {"pool": {"result": {"Other": ["no", "open"]}}},
        ),
    ]
    for fields, expected in cases:
        assert_controls(client, address, fields)
        audit = ok(api.get("/v1" + client.submit(address, fields).headers["location"]))
        assert audit["request"] == expected | {"dataset_id": dataset["id"]}
    built = {control.key for own in other_analyses().values() for control in own}
    covered = {name for _, expected in cases for name in expected}
    assert covered | built == set(AuditOptions.model_fields)


TASK = {
    "target": "approved",
    "favorable.approved.yes": "favorable",
    "sensitive": "sex",
    "name": "m",
}
TREES = {"trees": 9, "leaves": 4, "learning_rate": 0.2, "min_leaf_rows": 5, "l2": 2.0}
# Fields that the request takes as they are, other fields, and what those become.
FITS = [
    (
        {"method": "thresholds", "learner": "boosting", "calibration": "training", "seed": 3}
        | {"constraint": "equal_opportunity", "tolerance": 0.02, "ties": "lottery"}
        | {"id_column": "applicant_id", "promote": True},
        {f"learner_options.{name}": value for name, value in TREES.items()}
        | {"directions.debt_ratio": "lower", "directions.housing": "order"}
        | {
            "directions.housing.rent": 1,
            "directions.housing.own": 2,
            "learner_options.monotone.income": 1,
        }
        | {"features.late_payments": "category", "features.purpose": "nothing"}
        | {"objective": "costs", "objective.false_approval_cost": 5, "reference.sex": "Male"}
        | {"objective.false_denial_cost": 1},
        {"learner_options": TREES | {"monotone": {"income": 1}}, "exclude": ["purpose"]}
        | {"directions": {"debt_ratio": "lower", "housing": ["rent", "own"]}}
        | {"objective": {"false_approval_cost": 5, "false_denial_cost": 1}}
        | {"categorical": ["late_payments"], "reference": {"sex": "Male"}},
    ),
    (
        {"method": "thresholds", "learner": "score", "score_column": "income"}
        | {"selection_rate": "observed", "objective": "balanced_accuracy"},
        {},
        {},
    ),
    (
        {"method": "group_blind", "min_impact_ratio": 0.9},
        {"selection_rate": "30 %"},
        {"selection_rate": 0.3},
    ),
    ({"method": "prejudice_remover", "independence": "model_based", "eta": 10}, {}, {}),
    ({"method": "reject_option", "tau": 0.6}, {"categorical": 1}, {"categorical": "all"}),
    (
        {"method": "two_naive_bayes"},
        {"categorical": 1, "features.applicant_id": "category", "features.income": "nothing"},
        {"categorical": "all", "exclude": ["income"]}
        | {
            "features": [
                "applicant_id",
                "debt_ratio",
                "years_employed",
                "late_payments",
                "housing",
                "purpose",
            ]
        },
    ),
]


@pytest.mark.parametrize(("same", "fields", "expected"), FITS)
def test_a_fit_option_has_a_control_and_reaches_the_request(
    server, loans_request, same, fields, expected
):
    dataset_id, typed = loans_request["dataset_id"], TASK | same | fields
    assert_controls(Client(server.url), f"/fits/new/{dataset_id}", typed)
    form = Form((name, str(value)) for name, value in typed.items())
    request = FitForm(Store(Settings(data_dir=server.data_dir)), dataset_id, form).fit_request()
    task = loans_request | {"favorable": ["yes"], "sensitive": ["sex"], "name": "m"}
    assert request.model_dump(exclude_defaults=True) == task | same | expected


def test_numbers_that_are_ranked_in_the_form_become_a_category(server, api):
    dataset = api.upload(LOG)
    typed = {"target": "team", "favorable.team.a": "favorable", "sensitive": "result", "name": "m"}
    ages = [each["value"] for each in dataset["columns"][1]["values"]]
    typed |= {"method": "baseline", "directions.age": "order"}
    typed |= {f"directions.age.{age}": str(3 - at) for at, age in enumerate((30, 50, 999))}
    store = Store(Settings(data_dir=server.data_dir))
    request = FitForm(store, dataset["id"], Form(typed.items())).fit_request()
    assert (request.directions, request.categorical) == ({"age": ages[::-1]}, ["age"])


def test_every_fit_option_is_offered_with_some_method_and_learner(server, loans_request):
    client, address = Client(server.url), f"/fits/new/{loans_request['dataset_id']}"
    offered = set()
    for chosen in [*({"method": n} for n in METHODS), *({"learner": n} for n in LEARNERS)]:
        page = client.get(address, params=chosen).text
        offered |= set(re.findall(r'<(?:input|select) [^>]*?name="([^"]+)"', page))
    assert set(FitOptions.model_fields) <= {name.partition(".")[0] for name in offered}
    # `directions` says all that `monotone` does.
    tuning = {
        f"learner_options.{name}" for name in LearnerOptions.model_fields.keys() - {"monotone"}
    }
    assert tuning <= offered


def test_an_option_left_over_from_another_method_is_refused_not_dropped(server, loans_request):
    fields = TASK | {"method": "baseline", "tolerance": "0.05"}
    page = Client(server.url).submit(f"/fits/new/{loans_request['dataset_id']}", fields)
    assert (page.status_code, "taken out of the form" in page.text) == (422, True)
    assert 'name="tolerance"' not in page.text


@pytest.mark.parametrize("text", ["0,05", "1,000", "NA", "inf", "%", "1e999", "5 percent"])
def test_a_doubtful_number_is_refused_at_its_field(text):
    for read in (Form.number, Form.numbers):
        with pytest.raises(InputError) as refusal:
            read(Form([("gap", text)]), "gap")
        assert refusal.value.field == "gap"


def test_a_period_includes_its_last_day():
    period = Form([("since", "2026-03-01"), ("until", "2026-03-31")]).period()
    assert period["since"] == datetime(2026, 3, 1, tzinfo=UTC)
    assert period["until"] == datetime(2026, 4, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "values", [[], [None], [0], [0.3, 0.3], [-0.02, 0.21], [1e100], [-5, 1e-9]]
)
def test_an_axis_covers_its_values_with_few_ticks(values):
    axis = plots.Axis.over(values)
    assert 2 <= len(axis.ticks) <= 8
    assert all(axis.low <= value <= axis.high for value in values if value is not None)
