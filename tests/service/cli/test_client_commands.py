import json
import socket

import polars as pl
import pytest

from tests.support.server import ok

FIT = ("--target", "approved", "--favorable", "yes", "--sensitive", "sex")


@pytest.fixture
def evenhand(server):
    return lambda *arguments: server.cli(*arguments, "--url", server.url)


@pytest.fixture
def file(tmp_path, loans):
    loans.head(500).write_csv(tmp_path / "loans.csv", separator=";", decimal_comma=True)
    return tmp_path / "loans.csv"


def test_fit_promote_list_and_delete(evenhand, api, name, file):
    first = evenhand("fit", file, "--name", name, *FIT, "--decimal", ",")
    assert first.returncode == 0, first.stderr
    card = ok(api.get(f"/v1/models/{name}"))
    assert f"{card['held_out']['accuracy']:.3f}" in first.stdout

    options = (
        *("--dataset-id", card["dataset"]["id"], "--reference", "sex=Female", "--json"),
        *("--learner", "boosting", "--trees", 5, "--monotone", "debt_ratio=-1"),
        *("--directions", "income=higher", "--directions", 'housing=rent, "own, in part", own'),
        *("--false-approval-cost", 5, "--false-denial-cost", 1, "--exclude", "purpose"),
    )
    spec = json.loads(evenhand("fit", "--name", name, *FIT, *options).stdout)["spec"]
    assert spec["learner_options"]["monotone"] == {"debt_ratio": -1}
    assert spec["directions"] == {"income": "higher", "housing": ["rent", "own, in part", "own"]}
    assert spec["objective"] == {"false_approval_cost": 5, "false_denial_cost": 1}
    assert (spec["reference"], "purpose" in spec["features"]) == ({"sex": "Female"}, False)

    assert "version 2 (live)" in evenhand("models", "promote", name, 2).stdout
    listed = json.loads(evenhand("models", "--json").stdout)
    assert [card["version"] for card in listed if card["name"] == name] == [2]
    assert evenhand("models", "delete", name).returncode == 0
    assert evenhand("models", "show", name).returncode == 2


def test_columns_take_commas_unless_a_name_holds_one(evenhand, name, loans, tmp_path):
    renamed = {"income": "income, net", "debt_ratio": "debt, all"}
    loans.head(300).rename(renamed).write_csv(tmp_path / "in.csv")
    features = ("--features", "Income, net", "--features", 'housing,"debt, all", late_payments')
    options = ("--categorical", "housing,late_payments", "--selection-rate", "0.3", "--json")
    done = evenhand("fit", tmp_path / "in.csv", "--name", name, *FIT, *features, *options)
    spec = json.loads(done.stdout)["spec"]
    assert spec["features"] == ["income, net", "housing", "debt, all", "late_payments"]
    assert (spec["categorical"], spec["selection_rate"]) == (["housing", "late_payments"], 0.3)


def test_a_recalibration_takes_its_requests_flags(evenhand, name, file):
    evenhand("fit", file, "--name", name, *FIT, "--categorical", "late_payments")
    done = evenhand("models", "recalibrate", name, file, "--selection-rate", 1)
    assert (done.returncode, "--selection-rate must be" in done.stderr) == (2, True)
    flags = ("--selection-rate", 0.25, "--version", 1, "--promote", "--decimal", ",", "--json")
    card = json.loads(evenhand("models", "recalibrate", name, file, *flags).stdout)
    assert (card["version"], card["live"], card["spec"]["selection_rate"]) == (2, True, 0.25)


def test_predict_prints_what_the_api_decides(evenhand, api, loans, loans_model, file):
    done = evenhand("predict", "loans", file, "--json")
    assert done.returncode == 0, done.stderr
    expected = api.predict("loans", loans.head(500).to_dicts())
    assert [row["score"] for row in json.loads(done.stdout)] == [p["score"] for p in expected]


def test_predict_exits_with_1_if_a_row_has_an_error(evenhand, loans, loans_model, tmp_path):
    loans.head(2).with_columns(sex=pl.Series(["Male", "Other"])).write_csv(tmp_path / "in.csv")
    done = evenhand("predict", "loans", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert done.returncode == 1
    assert pl.read_csv(tmp_path / "out.csv")["decision"].is_null().to_list() == [False, True]


def test_a_refused_fit_exits_with_2_and_keeps_no_upload(evenhand, api, name, file):
    before = ok(api.get("/v1/datasets"))
    done = evenhand("fit", file, "--name", name, *FIT, "--exclude", "incom")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean 'income'" in done.stderr
    assert ok(api.get("/v1/datasets")) == before


@pytest.mark.parametrize("options", [("-o", "out.xlsx"), ("-o", "out.parquet", "--json")])
def test_predict_writes_no_file_under_another_formats_name(evenhand, file, options):
    done = evenhand("predict", "loans", file, *options)
    assert (done.returncode, "--output" in done.stderr) == (2, True)


def test_predict_says_where_the_decisions_are_if_it_cannot_write_them(
    evenhand, api, loans_model, file, tmp_path
):
    (tmp_path / "out.csv").symlink_to(tmp_path / "gone" / "out.csv")
    done = evenhand("predict", "loans", file, "-o", tmp_path / "out.csv")
    assert done.returncode == 1
    assert api.get(done.stderr.split()[-1].rstrip(".")).is_success


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--tolerance nan", "--tolerance"),
        ("--tolerance 0.1 --min-impact-ratio 0.8", "Give --tolerance or --min-impact-ratio"),
        ("--trees 5", "--trees does not apply to the learner 'logistic'. Remove it. It takes --l2"),
        ("--learner boosting --leaves 1", "--leaves must be a whole number of at least 2"),
        ("--method reject_option", "--tau is required"),
        ("--objective accuracy --false-denial-cost 1", "--objective or --false-denial-cost"),
        ("--false-approval-cost 0 --false-denial-cost 1", "--false-approval-cost must be"),
        ("--directions income", "--directions takes COLUMN=VALUE"),
    ],
)
def test_a_bad_option_is_refused_by_its_flag(evenhand, name, loans_request, flags, says):
    dataset = ("--dataset-id", loans_request["dataset_id"])
    done = evenhand("fit", *dataset, "--name", name, *FIT, *flags.split())
    assert done.returncode == 2
    assert says in done.stderr


def test_an_address_that_answers_with_a_page_exits_with_3(server):
    done = server.cli("models", "--url", f"{server.url}/docs?")
    assert (done.returncode, "not as Evenhand does" in done.stderr) == (3, True)


def test_a_service_that_is_not_there_exits_with_3(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = server.cli("models", "--url", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert done.returncode == 3
    assert "Cannot reach" in done.stderr
