import json

import polars as pl
import pytest

from service.cli.cards import print_card
from service.demo.population import loan_applications
from service.kit.settings import Settings
from service.storage.records import VersionRecord
from service.storage.store import Store
from tests.support.server import ok, refused


def after_a_shift(seed):
    """Applicants without outcomes, after women's incomes have fallen by a third."""
    income = pl.when(pl.col("sex") == "Female").then(pl.col("income") * 2 // 3).otherwise("income")
    return loan_applications(6_000, seed=seed).with_columns(income=income).drop("approved")


def gap(api, name, applicants):
    favorable = [p["favorable"] for p in api.predict(name, applicants.to_dicts())]
    rates = applicants.with_columns(f=pl.Series(favorable)).group_by("sex").agg(pl.mean("f"))["f"]
    return abs(rates[0] - rates[1])


def test_recalibration_closes_a_gap_that_a_shift_opened(api, name, loans_request, capsys):
    api.fit(name=name, **loans_request)
    later = after_a_shift(seed=8)
    assert gap(api, name, later) > 0.1

    recent = api.upload(after_a_shift(seed=7))
    path = f"/v1/models/{name}/recalibrations"
    card = api.run_job(path, dataset_id=recent["id"], promote=True).json()
    assert (card["version"], card["recalibrated_from"], card["live"]) == (2, 1, True)
    assert (card["dataset"]["id"], card["training"]["accuracy"]) == (recent["id"], None)
    assert gap(api, name, later) < 0.055  # three standard errors, with both samples counted
    print_card(card)
    [printed] = [line for line in capsys.readouterr().out.splitlines() if line.startswith("CVS")]
    assert printed.split()[1] == f"{card['previous']['cvs']:.3f}"

    without_groups = api.upload(later.drop("sex").head(50))
    response = api.post(path, json={"dataset_id": without_groups["id"]})
    assert "'sex'" in refused(response, 422, "unknown_column")


def test_the_command_line_recalibrates_to_a_rate_that_later_versions_keep(
    server, api, name, loans_request, tmp_path
):
    api.fit(name=name, **loans_request)
    after_a_shift(seed=7).head(1000).write_csv(file := tmp_path / "recent.csv")
    options = ("--selection-rate", "0.2", "--promote", "--json", "--url", server.url)
    first = json.loads(server.cli("models", "recalibrate", name, str(file), *options).stdout)
    path, recent = f"/v1/models/{name}/recalibrations", {"dataset_id": first["dataset"]["id"]}
    for card in (first, api.run_job(path, **recent).json()):
        assert card["spec"]["selection_rate"] == 0.2
        assert card["training"]["selection_rate"] == pytest.approx(0.2, abs=0.002)
    refused(api.post(path, json=recent | {"selection_rate": 20}), 422, "invalid_option")


def test_respelled_groups_are_named_as_the_cause(api, loans, loans_model):
    recent = api.upload(loans.with_columns(pl.col("sex").str.head(1)))
    job = api.post("/v1/models/loans/recalibrations", json={"dataset_id": recent["id"]})
    error = api.wait(job.json())["error"]
    assert error["code"] == "unknown_group"
    assert all(f"'sex = {value}'" in error["detail"] for value in ("F", "M", "Female", "Male"))


@pytest.mark.slow
def test_rows_that_trained_the_scorer_are_not_held_out(api, name, reference_data, capsys):
    german = pl.read_csv(reference_data / "german_credit.csv")
    training = api.upload(german.head(800), "history.csv")
    task = {"target": "class-label", "favorable": 1, "sensitive": "sex", "learner": "boosting"}
    fitted = api.fit(name=name, dataset_id=training["id"], **task)
    assert fitted["dataset"]["rows_with_outcome"] == 800

    def renew(frame):
        recent = {"dataset_id": api.upload(frame)["id"], "promote": True}
        return api.run_job(f"/v1/models/{name}/recalibrations", **recent).json()

    disguised = german.reverse().select(reversed(german.columns)).with_row_index("number")
    mixed = renew(disguised)
    assert (mixed["trained_rows"], mixed["held_out"]["rows"]) == (800, 200)
    assert mixed["held_out"]["accuracy"] < 0.8 < 0.85 < mixed["training"]["accuracy"]

    # Deleted, the training file is still known by its SHA-256.
    api.delete(f"/v1/datasets/{training['id']}").raise_for_status()
    same = renew(german.head(800))
    assert (same["trained_rows"], same["held_out"]["accuracy"]) == (800, None)
    api.delete(f"/v1/datasets/{same['dataset']['id']}").raise_for_status()
    gone = renew(disguised)
    assert gone["trained_rows"] is None
    assert "could not check" in gone["warnings"][0]["message"]

    kept = [each for each in fitted["warnings"] if each["code"] == "proxy_features"]
    for card in (mixed, same, gone):
        assert card["training_dataset"] == fitted["dataset"]
        assert kept[0] in card["warnings"]
        print_card(card)
        assert "history.csv" in capsys.readouterr().out


def test_cards_of_the_first_release_say_what_they_left_unmeasured(server, api, name, loans_request):
    api.fit(name=name, **loans_request)
    path, same = f"/v1/models/{name}/recalibrations", {"dataset_id": loans_request["dataset_id"]}
    api.run_job(path, **same)
    with Store(Settings(data_dir=server.data_dir)).database.writing() as session:
        fitted, renewed = (session.get_one(VersionRecord, (name, number)) for number in (1, 2))
        rows = fitted.card["rows"] | {"left_out": {"missing_target": 900}}
        fitted.card = fitted.card | {"rows": rows}
        new_fields = ("trained_rows", "training_dataset")
        renewed.card = {key: value for key, value in renewed.card.items() if key not in new_fields}
    for number, code in ((1, "outcomes_left_out"), (2, "trained_rows_unchecked")):
        (warning,) = ok(api.get(f"/v1/models/{name}/versions/{number}"))["later_warnings"]
        assert warning["code"] == code
    third = api.run_job(path, version=2, **same).json()
    assert (third["trained_rows"], third["later_warnings"]) == (2000, [])


def test_a_card_and_a_batch_agree_when_only_the_approved_have_outcomes(api, name, loans):
    book = loans.with_columns(
        approved=pl.when(pl.col("income") > pl.median("income")).then("approved")
    )
    file = {"dataset_id": api.upload(book)["id"]}
    task = {"target": "approved", "favorable": "yes", "sensitive": "sex", "selection_rate": 0.5}
    card = api.fit(name=name, **file, **task)
    known = book["approved"].count()
    assert (card["dataset"]["rows"], card["dataset"]["rows_with_outcome"]) == (2000, known)
    api.run_job(f"/v1/models/{name}/batches", **file)
    monitor = ok(api.get(f"/v1/models/{name}/monitor"))["overall"]
    assert abs(monitor["cvs"]) == pytest.approx(abs(card["training"]["cvs"]), abs=1e-12)
    assert card["training"]["impact_ratio"] > 0.95
