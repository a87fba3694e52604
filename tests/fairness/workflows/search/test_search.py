from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fairness import InputError, search_alternatives
from fairness.data.outcomes import Labels
from fairness.model.task import Task
from fairness.serving.frames import decide_frame
from fairness.workflows.search import measures
from fairness.workflows.search.adoption import adopt
from fairness.workflows.search.parts import Parts
from fairness.workflows.search.run import Incumbent, search
from fairness.workflows.search.settings import SearchSettings
from tests.support.lending import redlined

FEATURES = ("income", "debt", "savings", "area")
TASK = Task("repaid", Labels(["yes"]), ("race",), FEATURES)
LOANS = redlined()


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(measures, "RESAMPLES", 300)


def settings(**options):
    return SearchSettings.of({"selection_rate": 0.5, "max_fits": 4} | options)


def run(frame=LOANS, task=TASK, **options):
    return search(frame, task, Incumbent(frame["old_score"].to_numpy()), settings(**options))


def codes(result):
    return [finding.code for finding in result.findings]


def part(frame, name, task=TASK):
    """Which rows of `frame` are in one part of the split."""
    parts = Parts.of(frame, task, settings())
    return np.isin(np.arange(frame.height), parts.prepared.rows[getattr(parts, name)])


def test_a_planted_proxy_is_dropped_and_the_adopted_scorer_gives_the_confirmed_figures():
    from sklearn.metrics import roc_auc_score

    result = run(max_fits=12)
    best = max((c for c in result.candidates if c.within_limit), key=lambda c: c.impact_ratio)
    assert result.recommended.number == best.number
    assert all("area" in each.dropped for each in result.candidates)
    assert [each.number for each in result.candidates] == list(range(1, 12))
    assert "proxy_adds_nothing" in codes(result)
    assert vars(result.rows) == {"train": 1500, "select": 750, "confirm": 750}

    model, card = adopt(LOANS, TASK, settings(), result, best.number)
    assert card.attribute_use == model.terms.attribute_use == "selection"
    last = LOANS.filter(part(LOANS, "confirm"))
    scores, minority = decide_frame(model, last)["score"], (last["race"] == "B").to_numpy()
    new, old = ((each > each.median()).to_numpy() for each in (scores, last["old_score"]))
    rates = sorted([new[minority].mean(), new[~minority].mean()])
    found = result.recommended
    assert found.auc == pytest.approx(roc_auc_score(last["repaid"] == "yes", scores), abs=1e-12)
    assert found.impact_ratio == pytest.approx(rates[0] / rates[1])
    assert found.unfavorable_among_approved == (last["repaid"].filter(new) == "no").mean()
    assert result.incumbent.impact_ratio == pytest.approx(
        old[minority].mean() / old[~minority].mean()
    )
    swap = found.swaps[1]
    assert (swap.gained, swap.lost) == (sum(new & ~old & minority), sum(old & ~new & minority))

    changed = replace(result, candidates=[replace(c, checksum=0.0) for c in result.candidates])
    with pytest.raises(InputError, match="Run the search again"):
        adopt(LOANS, TASK, settings(), changed, 1)


def test_the_confirmation_rows_choose_nothing_and_can_refuse():
    """There, and only there, the incumbent has no gap and is far more accurate."""
    truth = (pl.col("repaid") == "yes") + pl.col("savings") / 100
    last = pl.lit(pl.Series(part(LOANS, "confirm")))
    result = run(LOANS.with_columns(old_score=pl.when(last).then(truth).otherwise("old_score")))
    assert result.candidates == run().candidates
    assert result.recommended is None
    verdict = result.findings[0].message
    assert f"candidate {result.chosen.number}" in verdict
    assert all(words in verdict for words in ("may be no gain", "the limit is 0.01", "tried: 3"))


def test_no_gain_is_recommended_at_another_columns_cost():
    """Men have the higher incomes, which the incumbent makes up for and no candidate can."""
    male = pl.lit(pl.Series(np.arange(6000) % 2 == 0))
    frame = redlined(6000, weight=2).with_columns(sex=male, income=pl.col("income") + 0.5 * male)
    result = run(frame, replace(TASK, sensitive=("race", "sex")), required=["income"])
    assert result.chosen.impact_ratio_change_interval[0] > 0
    assert result.recommended is None
    assert "by 'sex' falls" in result.findings[0].message


def test_a_gain_that_needs_ties_split_is_not_recommended():
    """The one feature approves 30% or 100%, and at 30% it is the incumbent's equal."""
    flag = (pl.col("old_score") > pl.col("old_score").quantile(0.7)).cast(int)
    frame, task = LOANS.with_columns(flag=flag), replace(TASK, features=("flag",))
    result = run(frame, task, max_auc_loss=0.5, max_fits=1, selection_rate=0.6)
    assert result.chosen.impact_ratio_change_interval[0] > 0
    assert "tied scores" in result.findings[0].message


def test_the_penalty_is_tried_only_if_allowed_and_keeps_required_features_and_directions():
    frame = LOANS.with_columns(
        old_score=pl.col("income") - pl.col("debt"), race=pl.col("income") + pl.col("area") > 0
    )
    options = {"required": ["income"], "directions": {"debt": "lower"}, "max_fits": 7}
    blind, penalized = (
        run(frame, attribute_use=use, **options) for use in ("selection", "training")
    )
    assert {c.attribute_use for c in blind.candidates} == {"selection"}
    assert penalized.candidates[penalized.recommended.number - 1].spec["method"] == "gap_penalty"
    for each in (*blind.candidates, *penalized.candidates):
        assert "income" not in each.dropped
        assert ("directions" in each.spec) != ("debt" in each.dropped)


def test_an_incumbent_that_knows_its_rows_is_doubted_unless_they_are_marked():
    dev = pl.lit(pl.Series(np.arange(3000) < 1000))
    known = pl.col("old_score") + 9 * (pl.col("repaid") == "yes")
    result = run(LOANS.with_columns(old_score=known), max_fits=1)
    assert (result.chosen, codes(result)[0]) == (None, "nothing_recommended")
    assert "incumbent_may_have_seen_rows" in codes(result)
    frame = LOANS.with_columns(dev=dev, old_score=pl.when(dev).then(known).otherwise("old_score"))
    marked = run(frame, trained_on={"column": "dev", "value": True})
    assert vars(marked.rows) == {"train": 1000, "select": 1000, "confirm": 1000}
    assert marked.recommended


def test_rows_without_an_outcome_a_score_or_a_large_group_are_told():
    row = pl.int_range(pl.len())
    frame = LOANS.with_columns(
        repaid=pl.when(pl.col("old_score") > pl.col("old_score").median()).then("repaid"),
        old_score=pl.when(row >= 100).then("old_score"),
        race=pl.when(row % 50 == 0).then(pl.lit("C")).otherwise("race"),
    )
    result = run(frame, max_fits=2)
    assert {"outcomes_missing", "incumbent_unscored", "groups_not_judged"} <= set(codes(result))
    assert result.incumbent.approvals_without_outcome < 0.05
    assert all(each.approvals_without_outcome > 0.1 for each in result.candidates)
    assert result.incumbent.impact_ratio < 0.6  # among the approved alone, there is no gap


@pytest.mark.parametrize(
    ("is_known", "severity"),
    [(pl.col("old_score").rank() > 1500, "high"), (pl.int_range(pl.len()) % 2 == 0, "medium")],
)
def test_a_recommendation_says_how_much_of_it_is_unmeasured(is_known, severity):
    frame = LOANS.with_columns(repaid=pl.when(is_known).then("repaid"))
    result = run(frame, max_fits=2, max_auc_loss=0.1)
    told = {each.code: each for each in result.findings}
    unknown = result.recommended.approvals_without_outcome
    assert f"the {unknown:.1%} of its approvals" in told["alternative_found"].message
    assert told["outcomes_missing"].severity == severity


def test_an_adopted_candidate_that_leaves_a_low_ratio_says_so():
    options = {"max_fits": 1, "required": ["area"]}
    frame = LOANS.with_columns(repaid=pl.col("old_score") > pl.col("old_score").median())
    task = replace(TASK, labels=Labels([True]))
    _, card = adopt(frame, task, settings(**options), run(frame, task, **options), 1)
    assert card.held_out.impact_ratio < 0.8
    assert [each.code for each in card.warnings].count("low_impact_ratio") == 1


def test_the_library_call_is_the_same_search_in_any_order_of_rows():
    frame = LOANS.reverse().to_pandas()
    given = {"incumbent_scores": -frame["old_score"], "selection_rate": 0.5, "favorable": "yes"}
    given |= {"X": frame[[*FEATURES, "race"]], "y": frame["repaid"], "sensitive": "race"}
    assert search_alternatives(**given, higher_is_favorable=False, max_fits=4) == run()
    for wrong, code in [
        ({"higher_is_favorable": True}, "incumbent_backwards"),
        ({"required": ["race"]}, "invalid_columns"),
        ({"trained_on": np.ones(3000, dtype=bool)}, "invalid_option"),
        ({"trained_on": np.arange(3000) > 100}, "too_few_rows"),
        ({"max_fit": 3}, "option_not_applicable"),
    ]:
        with pytest.raises(InputError) as refusal:
            search_alternatives(**given | {"higher_is_favorable": False} | wrong)
        assert refusal.value.code == code


def test_a_gain_at_too_high_a_cost_does_not_read_as_no_alternative():
    """On the confirmation rows alone, the incumbent knows the outcomes, and has a gap."""
    knowing = 9.0 * (pl.col("repaid") == "yes") + pl.col("area") - 2 * (pl.col("race") == "B")
    last = pl.lit(pl.Series(part(LOANS, "confirm")))
    frame = LOANS.with_columns(old_score=pl.when(last).then(knowing).otherwise("old_score"))
    result = run(frame, selection_rate=0.3, max_fits=6)
    assert codes(result)[:2] == ["nothing_recommended", "alternative_likely"]
