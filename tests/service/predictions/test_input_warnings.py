"""Every way in gives input that the model never saw the same warnings, and logs them."""

import polars as pl
import pytest

from service.batches.scoring import _CELLS_PER_CHUNK
from tests.support.console import Client
from tests.support.server import ok, refused

MODEL = "/v1/models/percent"
FEATURES = ("income", "debt_ratio", "years_employed", "late_payments", "housing", "purpose")
CASES = [
    ({}, []),
    ({"income": None}, ["unexpected_missing"]),
    ({"years_employed": 4000}, ["out_of_range"]),
    ({"years_employed": -5, "purpose": "yacht"}, ["out_of_range", "unseen_category"]),
    ({"debt_ratio": 35}, ["unit_mismatch"]),
    (dict.fromkeys(FEATURES), [*["unexpected_missing"] * 5, "all_missing"]),
    ({"applicant_id": "twin"}, ["repeated_id"]),
    ({"applicant_id": "twin"}, ["repeated_id"]),
    ({"applicant_id": None}, ["blank_id"]),
]
JOINED = [",".join(dict.fromkeys(codes)) for _, codes in CASES]
BY_ID = {"id_column": "applicant_id"}


def in_percent(frame, column):
    return frame.with_columns(pl.format("{}%", (100 * pl.col(column)).round(1)).alias(column))


@pytest.fixture(scope="module")
def records(api, loans, loans_request):
    """The cases, for a model whose training file wrote `debt_ratio` as `35%`."""
    dataset = api.upload(in_percent(loans, "debt_ratio"))
    api.fit(name="percent", **loans_request | {"dataset_id": dataset["id"]})
    return [row | change for row, (change, _) in zip(loans.to_dicts(), CASES, strict=False)]


def batch(api, frame, **options):
    answer = api.run_job(f"{MODEL}/batches", dataset_id=api.upload(frame)["id"], **options)
    return pl.read_csv(answer.content), ok(api.get(answer.url.path.removesuffix("/decisions")))


def logged(api, decision_id, *fields):
    entry = ok(api.get(f"/v1/decisions/{decision_id}"))
    return {field: entry[field] for field in fields}


def test_predict_and_a_batch_warn_and_log_alike(api, records):
    answers = api.predict("percent", records, explain=True, **BY_ID)
    assert [[w["code"] for w in each["warnings"]] for each in answers] == [c for _, c in CASES]
    file, summary = batch(api, pl.DataFrame(records), explain=True, **BY_ID)
    assert file["warning_codes"].fill_null("").to_list() == JOINED
    assert summary["warned"] == 8
    assert summary["warnings"] == {
        **dict.fromkeys(["unexpected_missing", "out_of_range", "repeated_id"], 2),
        **dict.fromkeys(["unseen_category", "unit_mismatch", "all_missing", "blank_id"], 1),
    }
    fields = ("warnings", "reasons", "base_value", "score", "bias", "decision")
    for answer, in_batch in zip(answers, file["decision_id"], strict=True):
        entry = logged(api, in_batch, *fields, "inputs", "group", "applicant_id")
        assert entry == logged(api, answer["decision_id"], *entry)
        assert all(entry[field] == answer[field] for field in fields)


def test_strict_refuses_a_call_and_gives_a_batchs_rows_errors(api, records):
    body = {"records": [records[0] | {"applicant_id": "unlogged"}, records[4]], "strict": True}
    detail = refused(api.post(f"{MODEL}/predict", json=body | BY_ID), 422, "unit_mismatch")
    assert "Record 2" in detail
    assert "give 0.35" in detail
    assert ok(api.get(f"{MODEL}/decisions?applicant_id=unlogged"))["items"] == []

    file, summary = batch(api, pl.DataFrame(records).reverse(), strict=True, **BY_ID)
    assert (summary["decided"], summary["failed"], summary["warnings"]) == (1, 8, {})
    assert file["decision"].is_null().to_list() == [True] * 8 + [False]
    assert "'income' is empty" in file["error"][7]
    assert batch(api, pl.DataFrame(records[2:4]), strict=True, explain=True)[1]["failed"] == 2


def test_an_id_is_repeated_across_chunks(api, loans, records):
    padding = {f"note {number}": pl.lit(0) for number in range(300)}
    frame = loans.with_columns(**padding)
    assert frame.height * frame.width > _CELLS_PER_CHUNK
    frame[1999, "applicant_id"] = frame["applicant_id"][0]
    file, _ = batch(api, frame, **BY_ID)
    assert file["warning"].is_not_null().arg_true().to_list() == [0, 1999]


def test_a_file_in_another_unit_is_warned_of_even_within_the_range(api, loans, records):
    frame = loans.head(3).with_columns(late_payments=pl.Series([0, 1, 2]))
    bare = frame.with_columns(debt_ratio=pl.Series([35.0, 0.5, 60.0]))
    assert batch(api, bare)[1]["warnings"] == {"unit_mismatch": 3}
    assert batch(api, in_percent(frame, "debt_ratio"))[1]["warnings"] == {}
    years = frame.with_columns(years_employed=pl.Series(["100%", "300%", "500%"]))
    assert batch(api, years)[1]["warnings"] == {"unit_mismatch": 3}


def test_the_inference_protocol(api, records):
    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [len(data)], "data": data}
        for name, data in pl.DataFrame(records).to_dict(as_series=False).items()
    ]
    body = {"inputs": inputs, "parameters": BY_ID, "outputs": [{"name": "warning_codes"}]}
    assert ok(api.post("/v2/models/percent/infer", json=body))["outputs"][0]["data"] == JOINED
    strict = api.post("/v2/models/percent/infer", json=body | {"parameters": {"strict": True}})
    assert ok(strict, 422)["error"].startswith("Record 2: Strict")


def test_a_selection(api, records):
    body = {"dataset_id": api.upload(pl.DataFrame(records[:5]))["id"], "seats": 2, **BY_ID}
    refused(
        api.post(f"{MODEL}/selections", json=body | {"strict": True}), 422, "unexpected_missing"
    )
    selection = ok(api.post(f"{MODEL}/selections", json=body), 201)
    expected = {code for _, codes in CASES[:5] for code in codes}
    assert {warning["code"] for warning in selection["warnings"]} == expected
    file = pl.read_csv(api.get(f"/v1/selections/{selection['id']}/decisions").content)
    answers = api.predict("percent", records[:5])
    for row, answer in zip(file.sort("applicant_id").to_dicts(), answers, strict=True):
        assert logged(api, row["decision_id"], "warnings")["warnings"] == answer["warnings"]
        assert (row["warning"] or "") == " ".join(w["message"] for w in answer["warnings"])


def test_the_command_line(server, records, tmp_path):
    pl.DataFrame(records).write_csv(tmp_path / "in.csv")
    command = ("predict", "percent", tmp_path / "in.csv", "--url", server.url)
    done = server.cli(*command)
    assert (done.returncode, "(out_of_range): 2 applicants" in done.stderr) == (0, True)
    done = server.cli(*command, "--strict")
    assert (done.returncode, "5 have an error" in done.stderr) == (1, True)


def test_the_console(server, api, records):
    console = Client(server.url)

    def trial(**change):
        values = records[0] | change
        fields = {f"input.{place}": values[name] for place, name in enumerate(FEATURES)}
        return console.submit("/models/percent/versions/1/try", fields | {"group.0": "Male"}).text

    assert "Take care" not in trial(debt_ratio="35%")
    assert "give 0.35" in trial(debt_ratio="35")
    assert "never was in training" in trial(income="")
    assert "Leave out the % sign" in trial(years_employed="300%")

    dataset = api.upload(pl.DataFrame(records[:5]))["id"]
    for strict, shown in (("", "2 applicants have a number far"), ("1", "made for 4 rows")):
        sent = console.submit(f"/models/percent/batches/new/{dataset}", strict=strict)
        job = api.wait({"id": sent.headers["location"].split("/")[-1]})
        assert shown in console.get(f"/batches/{job['id']}").text
    seats = console.submit(f"/models/percent/seats/new/{dataset}", BY_ID, seats=2, strict=1)
    assert "Row 2: Strict" in seats.text
