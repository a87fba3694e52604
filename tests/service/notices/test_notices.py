import json

import lightgbm
import polars as pl
import pytest
import xgboost

from tests.support.console import Client
from tests.support.imports import SCORECARD, borrowers, imported, records_of
from tests.support.notices import check_notices
from tests.support.server import ok, refused

LOW = {"code": "R1", "text": "Income is <low>"}
# Points: 50, and 0, 10 or 25 for income, and 12, 8 or 0 for housing. The cut is at 70.
PEOPLE = {
    "72": (50_000, "own"),
    "87": (90_000, "own"),
    "68": (50_000, "mortgage"),
    "62": (10_000, "own"),
    "50": (10_000, "rent"),
}
TABLE = pl.DataFrame(
    [(key, *own, sex) for key, own in PEOPLE.items() for sex in "FM" * 10],
    ["points", "income", "housing", "sex"],
    orient="row",
)


@pytest.fixture
def card(api, name):
    spec = {"name": name, "higher_is_favorable": True, "cutoff": 70}
    imported(api, SCORECARD, api.upload(TABLE)["id"], **spec)
    return name


def decide(api, name, points):
    income, housing = PEOPLE[points]
    return api.predict(name, [{"income": income, "housing": housing}])[0]["decision_id"]


def reasons(api, decision_id):
    found = ok(api.get(f"/v1/decisions/{decision_id}/notice"))["reasons"]
    return [(each["code"], each["features"]) for each in found]


def test_a_scorecard_by_hand(api, card):
    """Those just above the cut have 10 and 12 points. The average has 9 and 8.8."""
    found = {points: reasons(api, decide(api, card, points)) for points in PEOPLE}
    income, housing = ("income", ["income"]), ("housing", ["housing"])
    assert found == {"72": [], "87": [], "68": [housing], "62": [income], "50": [housing, income]}


def test_a_notice_keeps_the_wording_of_its_day(server, api, card, tmp_path):
    path, before = f"/v1/models/{card}/reasons", decide(api, card, "50")
    assert ok(api.put(path, json={"INCOME": LOW})) == {"income": LOW}
    between = decide(api, card, "50")
    (tmp_path / "words.json").write_text(json.dumps({"income": LOW, "housing": LOW}))
    server.cli("notices", "wording", card, tmp_path / "words.json", "--url", server.url)
    assert [reasons(api, each) for each in (before, between, decide(api, card, "50"))] == [
        [("housing", ["housing"]), ("income", ["income"])],
        [("housing", ["housing"]), ("R1", ["income"])],
        [("R1", ["housing", "income"])],
    ]
    shown = server.cli("notices", "show", between, "--url", server.url).stdout
    assert shown == "housing\thousing\nR1\tIncome is <low>\n"
    page = api.get(f"/v1/decisions/{between}/notice", params={"format": "html"})
    assert "Income is &lt;low&gt;" in page.text

    refused(api.put(path, json={"incme": LOW}), 422, "unknown_column")
    other = LOW | {"text": "Another"}
    refused(api.put(path, json={"income": LOW, "housing": other}), 422, "code_reused")
    form = Client(server.url).open(f"/models/{card}/reasons")
    assert "It is saved" in form.send({"code.housing": "", "text.housing": "Rents"}).text
    assert ok(api.get(path)) == {"income": LOW, "housing": {"code": "housing", "text": "Rents"}}


def test_a_batch_carries_the_same_notices(api, card):
    ok(api.put(f"/v1/models/{card}/reasons", json={"income": LOW}))
    rows = TABLE.unique("points", maintain_order=True).write_csv() + "bad,much,own,F\n"
    request = {"dataset_id": api.upload(rows)["id"], "notices": True}
    answer = api.run_job(f"/v1/models/{card}/batches", **request)
    file = pl.read_csv(answer.content, infer_schema=False)
    assert file.select("notice_code_1", "notice_text_2").rows() == [
        *[(None, None)] * 2,
        ("housing", None),
        ("R1", None),
        ("housing", LOW["text"]),
        (None, None),
    ]
    assert file.columns.index("error") == file.columns.index("warning") + 1


def test_a_waitlisted_applicant_is_measured_against_the_last_offers(api, card):
    """72 points are above the model's own cut, and are too few here."""
    rows = TABLE.unique("points", maintain_order=True)
    request = {"dataset_id": api.upload(rows)["id"], "id_column": "points"}
    for seats, expected in ((1, ("income", ["income"])), (0, ("no_seat", []))):
        ok(api.post(f"/v1/models/{card}/selections", json=request | {"seats": seats}), 201)
        found = ok(api.get(f"/v1/models/{card}/decisions", params={"applicant_id": "72"}))
        assert reasons(api, found["items"][0]["id"]) == [expected]


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_imported_trees_name_nothing_that_helped(api, name, library):
    inputs, defaulted, table = borrowers(120)
    small = {"n_estimators": 25, "n_jobs": 1}
    if library == "xgboost":
        trained = xgboost.XGBClassifier(enable_categorical=True, **small).fit(inputs, defaulted)
        content = bytes(trained.get_booster().save_raw("json"))
    else:
        trained = lightgbm.LGBMClassifier(verbose=-1, min_child_samples=3, **small)
        content = trained.fit(inputs, defaulted).booster_.model_to_string()
    imported(api, content, table, name=name, selection_rate=0.3)
    decisions = api.predict(name, records_of(table), explain=True)
    request = {"dataset_id": api.upload(table.to_csv(index=False))["id"], "notices": True}
    file = pl.read_csv(api.run_job(f"/v1/models/{name}/batches", **request).content)
    codes = file.select("^notice_code_.$").rows()
    check_notices(decisions, decisions, [[[code] for code in row if code] for row in codes])
