from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fairness.learners import LEARNERS
from fairness.methods import METHODS
from fairness.model import Model
from fairness.serving.deciding import Decider, decide_records
from fairness.serving.principal import BELOW_CUT, Reasoner
from tests.support.applicants import applicants, fit, given
from tests.support.notices import check_notices

TRAINING, NEW = applicants(500), applicants(150, seed=1)
# Enough trees that no scores tie, which would leave open who is nearest the cut.
TREES = {"learner": "boosting", "learner_options": {"trees": 40, "leaves": 12}}
SPECIAL = {"boosting": TREES, "score": given("rating")}
# So few are approved that many who are declined do better than the average in everything.
KINDS = {name: SPECIAL.get(name, {"learner": name}) | {"selection_rate": 0.1} for name in LEARNERS}
KINDS |= {name: {"method": name} for name in METHODS}
KINDS["reject_option"]["tau"] = 0.6


def notices(model, frame, wording=None):
    decider = Decider(model)
    read = decider.read(frame.to_dicts())
    return Reasoner(model, wording or {}).of_decisions(read, decider.decide(read, explain=False))


@pytest.mark.parametrize("kind", KINDS)
def test_a_notice_is_never_empty_and_names_nothing_that_helped(kind):
    model = Model.from_plain(fit(TRAINING, KINDS[kind]).to_plain())
    old, new = (
        [vars(each) | {"reasons": [*map(vars, each.reasons)]} for each in decisions]
        for decisions in (
            decide_records(model, frame.to_dicts(), explain=True) for frame in (TRAINING, NEW)
        )
    )
    told = [[each.features for each in own] for own in notices(model, NEW)]
    check_notices(old, new, told, by_group=model.rule.reads_group)


def test_moving_the_first_reason_to_the_baseline_raises_a_linear_score():
    table = TRAINING.with_columns(pl.col("debt").fill_null(1))
    model = fit(table, {"method": "baseline"}, features=("income", "debt"))

    def margins(rows):
        return pl.Series([each.score + each.bias for each in decide_records(model, rows)])

    scored = table.with_columns(margin=margins(table.to_dicts()))
    nearest = scored.filter(pl.col("margin") >= 0).bottom_k(25, by="margin")
    declined = scored.filter(pl.col("margin") < 0)
    firsts = [own[0].features[0] for own in notices(model, declined)]
    pairs = zip(declined.to_dicts(), firsts, strict=True)
    moved = [row | {first: nearest[first].mean()} for row, first in pairs]
    assert {*firsts} == {"income", "debt"}
    assert (margins(moved) > declined["margin"]).all()

    # A code that two features share is named only if they count against the applicant together.
    shared = dict.fromkeys(("income", "debt"), ("R1", "Means"))
    assert {len(own) for own in notices(model, declined, shared)} == {1}


def test_a_version_without_the_aggregates_uses_the_average_and_its_deciles():
    model = fit(TRAINING, given("rating", method="baseline", selection_rate=0.2))
    plain = model.to_plain()
    del plain["baselines"], plain["cut_distances"]
    old, mean = Model.from_plain(plain), TRAINING["rating"].mean()
    rows = pl.DataFrame({"rating": [mean - 0.1, mean + 0.1]})
    assert [own[0].code for own in notices(old, rows)] == ["rating", BELOW_CUT.code]
    assert [own[0].code for own in notices(model, rows)] == ["rating", "rating"]
    distances = [abs(d.score + d.bias) for d in decide_records(old, TRAINING.to_dicts())]
    assert np.mean(np.array(distances) <= old.band(0.2)[0]) == pytest.approx(0.2, abs=0.04)


def test_tied_scores_raise_the_share_that_is_reviewed():
    model = replace(fit(TRAINING, given("band")), cut_distances=np.repeat([0.5, 1.5], [301, 700]))
    assert [model.band(share) for share in (0, 0.05, 1)] == [(-1, 0), (0.5, 0.3), (np.inf, 1)]
