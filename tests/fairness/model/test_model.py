"""Decisions for records and frames, their reasons, and a model's stored form."""

import pickle
import subprocess
import sys
from dataclasses import asdict
from functools import cache

import numpy as np
import polars as pl
import pytest

from fairness.core.errors import InputError
from fairness.methods.options import resolve_options
from fairness.model import Model
from fairness.model.terms import Terms
from fairness.serving.deciding import decide_records
from fairness.serving.frames import decide_frame
from tests.support.applicants import QUICK_TREES, applicants, fit, given

OPTIONS = {
    "logistic": {},
    "boosting": QUICK_TREES,
    "baseline": {"method": "baseline"},
    "blind": {"method": "group_blind"},
    "blind trees": {"method": "group_blind", **QUICK_TREES},
    "lottery": given("band", ties="lottery", id_column="id", selection_rate=0.45),
}
PAST, NEW = applicants(1000), applicants(120, seed=1)
RECORD = {"id": "7", "group": "b", "income": 0.25, "debt": 1, "job": "cook", "band": 0}
every_kind = pytest.mark.parametrize("kind", OPTIONS)


@cache
def model_of(kind):
    return fit(PAST, OPTIONS[kind])


def decide(record, kind="logistic", **options):
    return decide_records(model_of(kind), [record], **options)[0]


@every_kind
def test_a_decision_is_the_same_alone_in_a_batch_in_a_frame_and_after_a_reload(kind):
    model, records = model_of(kind), NEW.to_dicts()
    together = decide_records(model, records, explain=True, id_column="id")
    reloaded = Model.from_plain(pickle.loads(pickle.dumps(model.to_plain())))
    alone = [decide_records(reloaded, [each], explain=True, id_column="id")[0] for each in records]
    assert alone == together

    rows = decide_frame(reloaded, NEW.reverse(), explain=True, id_column="id").reverse().to_dicts()
    for decision, row in zip(together, rows, strict=True):
        assert (row.pop("warning"), row.pop("error")) == (None, None)
        reasons = [(reason["feature"], reason["contribution"]) for reason in row.pop("reasons")]
        assert reasons == [(reason.feature, reason.contribution) for reason in decision.reasons]
        assert row == {name: getattr(decision, name) for name in row}
        assert decision.favorable == (decision.score + decision.bias >= 0)
        assert decision.decision == ("yes" if decision.favorable else "no")


@every_kind
def test_reasons_add_up_to_the_margin_worst_first(kind):
    for decision in decide_records(model_of(kind), NEW.to_dicts(), explain=True):
        contributions = [reason.contribution for reason in decision.reasons]
        assert contributions == sorted(contributions)
        assert decision.base_value + sum(contributions) == pytest.approx(decision.score, abs=1e-9)
        values = {each.feature: each.value for each in decision.reasons if each.feature != "group"}
        assert values == decision.inputs


def test_contributions_are_measured_against_the_average_applicant():
    reasons = decide_frame(model_of("baseline"), PAST, explain=True)["reasons"]
    means = reasons.explode().struct.unnest().group_by("feature").mean()["contribution"]
    assert means.to_numpy() == pytest.approx(0, abs=1e-9)


def test_the_group_is_a_reason_just_where_it_turned_the_decision():
    model = fit(PAST, given("rating"))
    average_bias = decide_frame(model, PAST)["bias"].mean()
    turned = 0
    for decision in decide_records(model, NEW.to_dicts(), explain=True):
        listed = [reason for reason in decision.reasons if reason.feature == "group"]
        assert bool(listed) == ((decision.score + average_bias >= 0) != decision.favorable)
        if listed:
            turned += 1
            assert listed[0].contribution == pytest.approx(decision.bias - average_bias)
    assert turned > 5


def test_spellings_of_keys_and_values_do_not_matter():
    messy = {" GROUP": " B ", "Income": "0.25", "debt": "1.0", "JOB": "Cook ", "other": [1]}
    assert decide(messy).score == decide(RECORD).score
    assert decide(messy).inputs == {"income": 0.25, "debt": 1.0, "job": "Cook "}
    frame = pl.DataFrame([messy])
    assert decide_frame(model_of("logistic"), frame)["score"][0] == decide(RECORD).score


@pytest.mark.parametrize("kind", ["logistic", "boosting"])
def test_an_unseen_category_is_scored_with_a_warning(kind):
    record = RECORD | {"job": "pilot", "debt": None}
    decision, row = decide(record, kind), decide_frame(model_of(kind), pl.DataFrame([record]))
    assert [warning.code for warning in decision.warnings] == ["unseen_category"]
    assert row.select("score", "warning").row(0) == (decision.score, decision.warnings[0].message)


BAD_CELLS = [
    ({"income": "plenty"}, "invalid_number", "'income' holds 'plenty'"),
    ({"income": float("inf")}, "invalid_number", "'income' holds 'inf'"),
    ({"income": 1e308}, "invalid_number", "'income' holds '1e\\+308'"),
    ({"income": True}, "invalid_number", "'income'"),
    ({"group": "c"}, "unknown_group", "'group = c'.*'group = a', 'group = b'"),
    ({"group": None}, "missing_group", "'group' is missing"),
]


@pytest.mark.parametrize(
    ("change", "code", "named"),
    [
        *BAD_CELLS,
        ({"income": 10**400}, "invalid_number", "'income'"),
        ({"job": ["cook"]}, "invalid_value", "'job'"),
        ({"group": {"a": 1}}, "unknown_group", "group"),
        ({"INCOME": 3}, "duplicate_column", "'income', 'INCOME'"),
    ],
)
def test_a_bad_record_is_refused_by_number(change, code, named):
    with pytest.raises(InputError, match=f"Record 2: .*{named}") as refusal:
        decide_records(model_of("logistic"), [RECORD, RECORD | change])
    assert refusal.value.code == code


@pytest.mark.parametrize(("change", "code", "named"), BAD_CELLS)
def test_a_bad_row_has_an_error_and_the_others_stand(change, code, named):
    rows = [RECORD, RECORD | change, RECORD]
    frame = pl.DataFrame([{k: v if v is None else str(v) for k, v in row.items()} for row in rows])
    decided = decide_frame(model_of("logistic"), frame, explain=True, id_column="id")
    assert decided["score"].to_list() == [decide(RECORD).score, None, decide(RECORD).score]
    assert decided["error"].str.contains(named.replace("1e\\+308", ".*")).to_list() == [
        None,
        True,
        None,
    ]
    assert {name for name, cell in decided.row(1, named=True).items() if cell is not None} == {
        "error",
        "applicant_id",
    }


def test_an_absent_key_or_column_is_refused():
    with pytest.raises(InputError, match="lacks 'debt', 'job'"):
        decide({"group": "a", "income": 1})
    with pytest.raises(InputError, match="lacks 'case'"):
        decide(RECORD, id_column="case")
    with pytest.raises(InputError, match="no column 'debt'"):
        decide_frame(model_of("logistic"), NEW.drop("debt"))


@every_kind
def test_no_rows_give_no_decisions(kind):
    model = model_of(kind)
    assert decide_records(model, []) == []
    assert (
        decide_frame(model, NEW.head(0), explain=True).schema
        == decide_frame(model, NEW, explain=True).schema
    )


@pytest.mark.parametrize("kind", ["baseline", "blind", "blind trees"])
def test_a_blind_rule_ignores_the_group_but_reports_a_known_one(kind):
    absent = {key: value for key, value in RECORD.items() if key != "group"}
    sent = [
        {},
        {"group": "a"},
        {"group": "B"},
        {"group": "c"},
        {"group": [1]},
        {"group": "a", "GROUP": "b"},
    ]
    decisions = [decide(absent | each, kind, explain=True) for each in sent]
    assert [decision.group for decision in decisions] == [None, 0, 1, None, None, None]
    assert all(each.reasons == decisions[0].reasons for each in decisions)
    assert len({(decision.score, decision.bias) for decision in decisions}) == 1


def test_a_lottery_splits_only_the_tied_block_and_needs_an_id():
    frame = applicants(4000, seed=2)
    decided = frame.with_columns(decide_frame(model_of("lottery"), frame)["favorable"])
    blocks = decided.group_by("group", "band").agg(pl.mean("favorable"))
    assert sorted(blocks.filter(pl.col("favorable").is_between(0, 1, "none"))["group"]) == [
        "a",
        "b",
    ]
    assert decide(RECORD | {"id": 7.0}, "lottery") == decide(RECORD | {"id": " 7 "}, "lottery")
    with pytest.raises(InputError, match="lottery"):
        decide(RECORD | {"id": None}, "lottery")


@pytest.mark.parametrize("kind", ["baseline", "lottery"])
def test_score_bins_hold_their_stated_shares(kind):
    model, rows = model_of(kind), PAST.filter(group="a") if kind == "lottery" else PAST
    bins = decide_frame(model, rows)["score_bin"].to_numpy()
    assert np.bincount(bins, minlength=19) / len(bins) == pytest.approx(model.bin_shares[0])


@every_kind
def test_the_stored_form_is_plain_data(kind):
    def leaves(value):
        if isinstance(value, dict | list | tuple):
            for each in value.values() if isinstance(value, dict) else value:
                yield from leaves(each)
        else:
            yield value

    kinds = {type(leaf) for leaf in leaves(model_of(kind).to_plain())}
    assert kinds <= {str, int, float, bool, type(None), np.ndarray}


def test_a_changed_or_malformed_model_is_refused():
    plain = pickle.loads(pickle.dumps(model_of("logistic").to_plain()))
    plain["scorer"][1]["intercepts"][1] += 1e-6
    with pytest.raises(ValueError, match="probe"):
        Model.from_plain(plain)
    with pytest.raises(ValueError, match="malformed"):
        Model.from_plain({})


def test_serving_a_logistic_model_imports_no_heavy_library():
    script = (
        "import pickle, sys; from fairness.model import Model; "
        "model = Model.from_plain(pickle.load(sys.stdin.buffer)); "
        "from fairness.serving.deciding import decide_records; "
        f"decide_records(model, [{RECORD}], explain=True); "
        "print(*{'sklearn', 'scipy.stats', 'scipy.optimize', 'lightgbm'} & set(sys.modules))"
    )
    stored = pickle.dumps(model_of("logistic").to_plain())
    run = subprocess.run(
        [sys.executable, "-c", script], input=stored, capture_output=True, check=True
    )
    assert run.stdout.split() == []


def test_loading_never_checks_the_request_again():
    """A later release may tighten a limit, or drop an option."""
    plain, records = model_of("logistic").to_plain(), applicants(20).to_dicts()
    plain["options"] = plain["options"] | {"tolerance": 7, "retired": True}
    expected = decide_records(model_of("logistic"), records)
    assert decide_records(Model.from_plain(plain), records) == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": {"false_approval_cost": 3, "false_denial_cost": 1}, "tolerance": 0.1},
        {"ties": "lottery", "id_column": "id", "seed": 4, "selection_rate": "observed"},
        {"independence": "model_based", "method": "prejudice_remover"},
        {"learner": "score", "score_column": "rating", "min_impact_ratio": 0.9},
        {"method": "group_blind"},
        {"constraint": "equal_opportunity"},
        {"method": "baseline"},
        {"method": "reject_option", "tau": 0.6},
        {"method": "two_naive_bayes"},
        {"method": "prejudice_remover"},
        {"method": "prejudice_remover", "eta": 1},
    ],
)
def test_the_first_releases_requests_give_the_terms_of_a_new_fit(options):
    options = resolve_options(options)
    terms = Terms.of(options)
    assert Terms.of_first_release(options.as_spec()) == terms == Terms.from_plain(asdict(terms))
