"""Input that a model never saw gets a warning, the same from records and from frames."""

import io
import json
import tarfile
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import polars as pl
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from fairness.core.errors import InputError
from fairness.model import Model
from fairness.serving.deciding import Decider, decide_records
from fairness.serving.frames import decide_frame, read_frame
from fairness.workflows.recalibration import options_of, recalibrate
from fairness.workflows.seats import fill_seats
from tests.support.applicants import QUICK_TREES, applicants, codes, fit, given

RANDOM = np.random.default_rng(0)
PAST = applicants(1000).with_columns(
    pl.col("income") + 10,
    age=np.append(RANDOM.integers(19, 76, 998), [8888, 8888]),
    salary=RANDOM.uniform(12_000, 250_000, 1000),
    used=RANDOM.integers(0, 101, 1000),
    share=RANDOM.uniform(0, 0.9, 1000),
)
NUMBERS = ("income", "debt", "age", "salary", "used", "share")
FEATURES = (*NUMBERS, "job")
RECORD = dict(zip(FEATURES, (10.2, 1, 40, 52_000, 35, 0.35, "cook"), strict=True)) | {"group": "a"}
OPTIONS = {
    "logistic": {},
    "bayes": {"learner": "naive_bayes", "calibration": "training"},
    "svm": {"learner": "svm", "method": "baseline"},
    "remover": {"method": "prejudice_remover"},
    "boosting": QUICK_TREES,
    "blind": {"method": "group_blind"},
    "blind trees": {"method": "group_blind", **QUICK_TREES},
    "lottery": given("band", ties="lottery", id_column="id", selection_rate=0.45),
}
RELEASE = Path(__file__).parents[2] / "system" / "releases" / "0.1.0.tar.xz"


@cache
def model_of(kind="logistic"):
    return fit(PAST, OPTIONS[kind], features=FEATURES, units={"share": "%", "salary": "$"})


def found(decision):
    return [(warning.code, warning.feature) for warning in decision.warnings]


def decide(change, kind="logistic", **options):
    return decide_records(model_of(kind), [RECORD | change], **options)[0]


@pytest.mark.parametrize("kind", ["logistic", "bayes", "boosting", "blind"])
@pytest.mark.parametrize(
    ("column", "value", "code"),
    [
        ("income", None, "unexpected_missing"),
        ("income", "n/a", "unexpected_missing"),
        ("job", " ", "unexpected_missing"),
        ("job", "pilot", "unseen_category"),
        ("age", 4000, "out_of_range"),
        ("age", -5, "out_of_range"),
        ("age", 0, "out_of_range"),
        ("debt", -0.01, "out_of_range"),
        ("salary", 52, "out_of_range"),
        ("used", 0.35, "out_of_range"),
        ("share", 35, "unit_mismatch"),
    ],
)
def test_each_case_has_its_code_and_strict_refuses_it(kind, column, value, code):
    assert found(decide({column: value}, kind)) == [(code, column)]
    with pytest.raises(InputError, match=f"Record 2: .*'{column}'") as refusal:
        decide_records(model_of(kind), [RECORD, RECORD | {column: value}], strict=True)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    "change", [{}, {"debt": None}, {"debt": 0}, {"age": 18}, {"age": 80.5}, {"age": 8888}]
)
def test_what_is_like_training_passes_strict_checking(change):
    assert decide(change, strict=True).warnings == []


def test_no_training_row_has_a_warning_and_few_new_ones_do():
    assert decide_frame(model_of(), PAST)["warning"].count() == 0
    new = decide_frame(fit(applicants(1000)), applicants(20_000, seed=1))
    assert new["warning"].count() < 20


def test_a_record_with_no_value_is_warned_of_even_where_each_may_be_empty():
    assert ("all_missing", None) in found(decide(dict.fromkeys(FEATURES)))
    [decision] = decide_records(fit(PAST, features=("debt",)), [RECORD | {"debt": None}])
    assert found(decision) == [("all_missing", None)]


@pytest.mark.parametrize("kind", ["logistic", "bayes", "svm", "remover"])
@pytest.mark.parametrize("column", ["income", "job"])
def test_an_unexpected_empty_cell_scores_as_the_mean_over_trainings_values(kind, column):
    everyone = decide_records(model_of(kind), [RECORD | {column: v} for v in PAST[column]])
    # A cross-fitted scorer is a mean of folds, and each knows the mean of its own rows.
    expected = pytest.approx(np.mean([each.score for each in everyone]), abs=2e-3)
    empty = decide({column: None}, kind, explain=True)
    assert empty.score == expected
    [reason] = [each for each in empty.reasons if each.feature == column]
    assert reason.contribution == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("kind", ["boosting", "blind trees"])
def test_trees_read_an_unexpected_empty_cell_as_the_mean_or_the_commonest(kind):
    empty = decide({"income": None, "job": None}, kind).score
    usual = {"income": PAST["income"].mean(), "job": PAST["job"].mode().item()}
    assert empty == decide(usual, kind).score != decide(usual | {"income": 0}, kind).score


def test_blank_and_repeated_ids():
    ids = ["7", "8", " 7", "", None]
    decisions = decide_records(model_of(), [RECORD | {"id": each} for each in ids], id_column="id")
    repeated, blank = [("repeated_id", None)], [("blank_id", None)]
    assert list(map(found, decisions)) == [repeated, [], repeated, blank, blank]


@pytest.mark.parametrize(
    ("column", "unit", "numbers", "warned"),
    [
        ("share", "", [35, 1, 0], [0, 1]),  # 1 is 1% here, though 100% is in range
        ("share", "", [0.35, 1, 0], []),
        ("share", "%", [0.35, 1, 0], []),
        ("used", "%", [0.35, 1, 0], [0, 1]),
        ("debt", "%", [0.35, 1, 0], []),
        ("salary", "€", [50_000], [0]),
        ("salary", "USD", [50_000], []),
        ("salary", "", [50_000], []),
    ],
)
def test_a_column_in_another_unit(column, unit, numbers, warned):
    frame = pl.DataFrame([RECORD | {column: float(number)} for number in numbers])
    rows = read_frame(model_of(), frame, id_column=None, units={column: unit})
    by_row = {row: [each.code for each in own] for row, own in rows.warnings.items()}
    assert by_row == {row: ["unit_mismatch"] for row in warned}


def test_a_recalibration_on_unfamiliar_input_says_so():
    def warned(frame, **units):
        _, card = recalibrate(model_of(), frame, options_of(model_of()), units=units)
        return codes(card) & {"unit_mismatch", "out_of_range", "unexpected_missing"}

    assert warned(PAST) == set()
    assert warned(PAST.with_columns(pl.col("share") * 100)) == {"unit_mismatch"}
    assert warned(PAST, salary="€") == {"unit_mismatch"}
    assert warned(PAST.with_columns(age=None)) == {"unexpected_missing"}


def test_seats_count_each_kind_of_warning_or_refuse():
    frame = pl.DataFrame([RECORD | {"age": age} for age in (40, 4000, -5, None)])
    options = {"frame": frame.with_row_index("id"), "id_column": "id", "seats": 4}
    counts = {w.code: w.message.split()[0] for w in fill_seats(model_of(), **options).warnings}
    assert counts == {"out_of_range": "2", "unexpected_missing": "1"}
    with pytest.raises(InputError, match=r"Row 2: .*4,000.* 2 more rows"):
        fill_seats(model_of(), **options, strict=True)


_numbers = st.sampled_from([None, "", "NA", "0", "0.35", " 1 ", "-5", "10.2", "35", "5e4", "8888"])
_records = st.fixed_dictionaries(
    {
        **dict.fromkeys([*NUMBERS, "band"], _numbers),
        "income": _numbers | st.floats().map(str) | st.just("lots"),
        "job": st.sampled_from([None, " ", "cook", " COOK", "pilot", "7"]),
        "group": st.sampled_from(["a", "b", "a", "b", " B", "c", None]),
        "id": st.sampled_from(["1", " 1", "2", "3", "007", "", None]),
    }
)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["logistic", "bayes", "boosting", "blind trees", "lottery"])
@settings(max_examples=30)
@for_all(st.lists(_records, min_size=1, max_size=6), st.booleans())
def test_records_and_frames_are_read_and_decided_alike(kind, records, strict):
    model = model_of(kind)
    frame = pl.DataFrame(records, schema=dict.fromkeys(records[0], pl.String))
    rows = read_frame(model, frame, id_column="id")
    for row, error in rows.errors.items():
        with pytest.raises(InputError) as refusal:
            Decider(model).read([records[row]], id_column="id")
        assert refusal.value.code == error.code
    good = [row for row in range(len(records)) if row not in rows.errors]
    records, frame = [records[row] for row in good], frame[good]

    rows = read_frame(model, frame, id_column="id")
    rows.warn_of_ids("id", repeated=rows.ids.is_duplicated())
    decisions = decide_records(model, records, explain=True, id_column="id")
    assert Decider(model).decide(rows.applicants(np.arange(len(good))), explain=True) == decisions
    columns = decide_frame(model, frame, id_column="id", strict=strict)
    assert columns.select("favorable", "score", "bias", "probability").rows() == [
        (None,) * 4 if strict and d.warnings else (d.favorable, d.score, d.bias, d.probability)
        for d in decisions
    ]


@cache
def released():
    """The first release's models of 300 loans, in which only `years_employed` was ever empty."""
    with tarfile.open(RELEASE) as archive:
        files = [archive.extractfile(m).read() for m in archive if m.name.endswith(".joblib")]
        record = json.load(archive.extractfile("expected.json"))["request"]["records"][0]
    models = [Model.from_plain(joblib.load(io.BytesIO(file))["model"]) for file in files]
    return [model for model in models if len(model.features) > 1], record


@pytest.mark.parametrize(
    ("column", "value", "code"),
    [
        ("income", None, "unexpected_missing"),
        ("housing", None, "unexpected_missing"),
        ("years_employed", None, None),
        ("years_employed", 4000, "out_of_range"),
        ("debt_ratio", 35, "out_of_range"),
        ("income", -50_000, "out_of_range"),
    ],
)
def test_a_released_version_gains_warnings_and_keeps_them_when_stored_again(column, value, code):
    models, record = released()
    assert len(models) == 7
    for model in [*models, *(Model.from_plain(each.to_plain()) for each in models)]:
        [decision] = decide_records(model, [record | {column: value}])
        assert found(decision) == ([(code, column)] if code else []), model.spec


def test_released_trees_still_read_an_empty_number_as_0():
    models, record = released()
    [trees] = [model for model in models if model.scorer.kind == "trees"]
    empty, zero, mean = decide_records(trees, [record | {"debt_ratio": v} for v in (None, 0, 0.6)])
    assert empty.score == zero.score != mean.score
    assert "average" not in empty.warnings[0].message
