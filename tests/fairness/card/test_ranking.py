import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from fairness.serving.frames import decide_frame
from tests.support.applicants import applicants, fit_card, given


def test_auc_counts_ties_as_half_and_only_rows_with_an_outcome():
    """One score is tied throughout, and the other group's is the outcome itself."""
    good = pl.col("repaid") == "yes"
    frame = applicants(500).with_columns(
        band=pl.when(group="a").then(0.0).otherwise(good.cast(float)),
        repaid=pl.when(pl.int_range(pl.len()) % 4 > 0).then("repaid"),
    )
    card = fit_card(frame, given("band", selection_rate=0.5))[1]
    assert [each.ranking.auc for each in card.groups] == [0.5, 1.0]
    assert (card.ranking.rows, card.ranking.predicted, card.ranking.bands) == (375, None, [])


def test_held_out_figures_are_those_of_new_applicants():
    """The group b repays less than its inputs suggest, which a blind score cannot see."""

    def population(rows, seed):
        unlucky = (pl.col("group") == "b") & (pl.int_range(pl.len()) % 3 == 0)
        outcome = pl.when(unlucky).then(pl.lit("no")).otherwise("repaid")
        return applicants(rows, seed=seed).with_columns(repaid=outcome)

    model, card = fit_card(population(6000, 0), {"method": "baseline"})
    later = population(20_000, 1)
    later = later.hstack(decide_frame(model, later).select("score", "probability"))
    for each in card.groups:
        own = later.filter(group=each.group["group"])
        good, found = (own["repaid"] == "yes").to_numpy(), each.ranking
        expected = roc_auc_score(good, own["score"]), own["probability"].mean(), good.mean()
        assert (found.auc, found.predicted, found.observed) == pytest.approx(expected, abs=0.02)
        assert all(band.low <= band.predicted <= band.high for band in found.bands)
        assert sum(band.rows for band in found.bands) == each.rows
    assert found.predicted > found.observed + 0.02

    spread = np.abs(later["income"].to_numpy() - later["income"].mean()).mean()
    slope = model.scorer.terms[0].slopes[0]
    assert [*card.importance] == ["income", "debt", "job"]
    assert card.importance["income"] == pytest.approx(slope * spread, rel=0.1)


def test_a_score_that_learned_noise_gets_no_credit():
    noise = np.random.default_rng(0).integers(300, size=900).astype(str)
    frame = applicants(900).with_columns(job=noise)
    assert fit_card(frame, {"method": "baseline"}, features=("job",))[1].ranking.auc < 0.56
