"""An import is a version like any other."""

import io
import json

import polars as pl
import pytest

from service.imports import uploads
from service.runtime.backup import back_up
from tests.support.imports import SCORECARD, imported, post_import, warning_codes
from tests.support.in_process import Service
from tests.support.server import ok, refused

INCOME = pl.col("income")
POINTS = (
    50
    + pl.when(INCOME >= 80_000).then(25).when(INCOME >= 40_000).then(10).otherwise(0)
    - 5 * INCOME.is_null()
    + pl.col("housing").replace_strict({"own": 12, "mortgage": 8, "rent": 0}, default=-3)
)
SPEC = {"higher_is_favorable": True, "cutoff": 68}


@pytest.fixture(scope="module")
def dataset(loans_request):
    return loans_request["dataset_id"]


def test_the_card_claims_only_what_was_measured(api, name, dataset, loans):
    card = imported(api, SCORECARD, dataset, name=name, **SPEC)
    rates = dict(loans.group_by("sex").agg((POINTS >= 68).mean()).rows())
    assert {each["group"]["sex"]: each["selection_rate"] for each in card["groups"]} == rates
    assert card["reference"] == {"sex": max(rates, key=rates.get)}
    assert card["measured"]["impact_ratio"] == min(rates.values()) / max(rates.values())
    assert (card["held_out"], card["measured"]["accuracy"]) == (None, None)
    assert (card["attribute_use"], card["imported"]["format"]) == ("none", "scorecard")
    assert "scores_unchecked" in warning_codes(card)


def test_outcomes_give_accuracy_and_show_a_backwards_direction(api, name, dataset, loans):
    spec = SPEC | {"name": name, "target": "approved", "favorable": "yes"}
    card = imported(api, SCORECARD, dataset, **spec)
    right = loans.select((POINTS >= 68) == (pl.col("approved") == "yes")).to_series()
    assert card["measured"]["accuracy"] == pytest.approx(right.mean())
    assert "direction_against_outcomes" not in warning_codes(card)
    assert api.predict(name, [{"income": 1, "housing": "rent"}])[0]["decision"] == "no"
    card = imported(api, SCORECARD, dataset, **spec | {"higher_is_favorable": False})
    assert {"direction_against_outcomes", "training_rows_unknown"} <= warning_codes(card)
    assert "held" not in json.dumps(card["warnings"])


def test_every_way_of_deciding_gives_the_same_output(api, name, dataset, loans):
    imported(api, SCORECARD, dataset, name=name, **SPEC)
    home, expected = f"/v1/models/{name}", loans.select(POINTS).to_series().to_list()
    [one] = api.predict(name, loans[:1].to_dicts(), id_column="applicant_id")
    logged = ok(api.get(f"/v1/decisions/{one['decision_id']}"))
    replay = ok(api.get(f"/v1/decisions/{one['decision_id']}/replay"))
    assert (one["output"], logged["output"], replay["output"]) == (expected[0],) * 3
    assert replay["matches"]
    outcome = {"decision_id": one["decision_id"], "outcome": "unfavorable"}
    assert ok(api.post(f"{home}/outcomes", json={"outcomes": [outcome]}))["decisions"] == 1

    batch = pl.read_csv(io.StringIO(api.run_job(f"{home}/batches", dataset_id=dataset).text))
    assert batch["output"].to_list() == expected
    tensors = [
        {"name": column, "datatype": "BYTES", "shape": [2], "data": loans[column][:2].to_list()}
        for column in ("income", "housing")
    ]
    outputs = ok(api.post(f"/v2/models/{name}/infer", json={"inputs": tensors}))["outputs"]
    assert {each["name"]: each["data"] for each in outputs}["output"] == expected[:2]
    seats = {"dataset_id": dataset, "id_column": "applicant_id", "seats": 9, "ties": "lottery"}
    chosen = ok(api.post(f"{home}/selections", json=seats), 201)["selected"]
    points = dict(zip(loans["applicant_id"], expected, strict=True))
    assert [points[each] for each in chosen] == [max(expected)] * 9
    assert ok(api.get(f"{home}/monitor"))["alerts"] == []


@pytest.mark.parametrize("cuts", [{}, {"method": "thresholds", "ties": "lottery"}], ids=str)
def test_cuts_meet_the_rate_and_are_recalibrated(api, name, dataset, loans, cuts):
    fine = "".join(f"debt_ratio,{i / 100},{(i + 1) / 100},,{-i / 7}\n" for i in range(200))
    spec = cuts | {"name": name, "higher_is_favorable": True, "id_column": cuts and "applicant_id"}
    spec = {key: value for key, value in spec.items() if value}
    card = imported(
        api, SCORECARD + fine + "debt_ratio,,,,0\n", dataset, selection_rate=0.4, **spec
    )
    path = f"/v1/models/{name}/recalibrations"
    later = ok(api.run_job(path, dataset_id=dataset, selection_rate=0.7))
    for each, rate in ((card, 0.4), (later, 0.7)):
        found = api.predict(name, loans.to_dicts(), version=each["version"])
        decided = loans.with_columns(favorable=pl.Series([one["favorable"] for one in found]))
        assert decided["favorable"].mean() == pytest.approx(rate, abs=0.015)
        low, high = sorted(decided.group_by("sex").agg(pl.mean("favorable"))["favorable"])
        assert (high - low < 0.02) == bool(cuts)
        assert each["attribute_use"] == ("decision" if cuts else "none")
        assert (each["held_out"], each["imported"]) == (None, card["imported"])
        assert "scores_unchecked" in warning_codes(each)
        assert "held" not in json.dumps(each["warnings"])


def test_a_sensitive_input_is_declared_needed_and_erased(api, name, dataset):
    card = imported(api, SCORECARD + "SEX,,,male,1\nSEX,,,female,0\n", dataset, name=name, **SPEC)
    assert (card["attribute_use"], card["uses_sensitive_at_decision"]) == ("decision", True)
    record = {"income": 1, "housing": "rent"}
    answer = api.post(f"/v1/models/{name}/predict", json={"records": [record]})
    refused(answer, 422, "missing_group")
    [one] = api.predict(name, [record | {"sex": "Male"}], explain=True)
    path = f"/v1/decisions/{one['decision_id']}"
    assert (one["output"], ok(api.get(f"{path}/replay"))["matches"]) == (51, True)
    ok(api.post("/v1/erasures", json={"model": name, "scope": "sensitive"}))
    assert "Male" not in api.get(path).text


def test_a_backup_carries_a_waiting_file_until_its_job_ends(prefitted, tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "_GRACE_SECONDS", -9)
    with Service(prefitted.copy(), no_worker=True) as service:
        spec = SPEC | {"name": "card", "dataset_id": prefitted.request["dataset_id"]}
        job = ok(post_import(service.api, SCORECARD, **spec), 202)
        uploads.discard_stale_uploads(service.store)
        [waiting] = (service.data_dir / "imports").iterdir()
        assert f"imports/{waiting.name}" in back_up(service.store, tmp_path / "all.zip").files
        ok(service.api.post(f"/v1/jobs/{job['id']}/cancel"))
        uploads.discard_stale_uploads(service.store)
        assert not waiting.exists()


@pytest.mark.parametrize("missing", [["Exempt", -9], {"Income": ["exempt", -9]}])
def test_codes_for_no_value_reach_the_model_as_empty_cells(api, name, missing):
    incomes, points = ["Exempt", "-9", "10", "50000"], [45, 45, 50, 60]
    rows = {"income": incomes * 10, "housing": "rent", "sex": ["F", "M"] * 20, "own": points * 10}
    dataset = api.upload(pl.DataFrame(rows))["id"]
    spec = SPEC | {"name": name, "cutoff": 50, "check_column": "own"}
    assert imported(api, SCORECARD, dataset, **spec, missing=missing)["spec"]["missing"] == missing
    home = f"/v1/models/{name}"
    ok(api.run_job(f"{home}/recalibrations", dataset_id=dataset, promote=True))
    decided = api.predict(name, [{"income": each, "housing": "rent"} for each in incomes])
    assert [each["output"] for each in decided] == points
    wrong = post_import(api, SCORECARD, dataset_id=dataset, **spec, missing={"own": 45})
    refused(wrong, 422, "invalid_option")


@pytest.mark.parametrize("overrides", [0, 3])
def test_outcomes_of_the_approved_alone_say_nothing_of_the_declined(api, name, loans, overrides):
    is_lent = (POINTS >= 68) | ((POINTS < 68) & (pl.col("approved") == "yes")).pipe(
        lambda good: good & (good.cum_sum() <= overrides)
    )
    dataset = api.upload(loans[:600].with_columns(repaid=pl.when(is_lent).then("approved")))["id"]
    card = imported(api, SCORECARD, dataset, name=name, target="repaid", favorable="yes", **SPEC)
    assert warning_codes(card) & {"trivial_rule", "declines_unmeasured"} == {"declines_unmeasured"}
    figures = [card["measured"]["recall"], card["measured"]["opportunity_gap"]]
    figures += [each["true_positive_rate"] for each in card["groups"]]
    assert {each is None for each in figures} == {not overrides}


def test_a_ratio_under_four_fifths_is_flagged_for_as_long_as_it_lasts(api, name):
    def applicants(high_earners):
        incomes = [90_000] * high_earners + [1] * (100 - high_earners) + [90_000, 1] * 50
        rows = {"income": incomes, "housing": "rent", "sex": ["F"] * 100 + ["M"] * 100}
        return api.upload(pl.DataFrame(rows))["id"]

    card = imported(api, SCORECARD, applicants(39), name=name, **SPEC)
    assert "low_impact_ratio" in warning_codes(card)
    card = ok(api.run_job(f"/v1/models/{name}/recalibrations", dataset_id=applicants(45)))
    assert "low_impact_ratio" not in warning_codes(card)
