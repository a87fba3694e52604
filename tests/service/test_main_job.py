"""Upload, fit, decide and audit, on public data and over HTTP."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import normalized_mutual_info_score

from tests.support.server import ok


def run_main_job(api, name, path, *, target, favorable, sensitive, **options):
    """Fit on two thirds and decide on the rest. Return the card, those rows and their audit."""
    rows = pl.read_csv(path, infer_schema=False).sample(fraction=1, shuffle=True, seed=0)
    training, unseen = rows[: 2 * len(rows) // 3], rows[2 * len(rows) // 3 :]
    dataset = api.upload(training)
    card = api.fit(
        name=name,
        dataset_id=dataset["id"],
        target=target,
        favorable=favorable,
        sensitive=sensitive,
        **options,
    )
    decisions = [
        prediction["favorable"]
        for part in unseen.drop(target).iter_slices(10_000)
        for prediction in api.predict(name, part.to_dicts())
    ]
    log = pl.DataFrame(
        {"group": unseen[sensitive], "truth": unseen[target], "favorable": decisions}
    )
    audit = api.audit(
        dataset_id=api.upload(log)["id"], decision="favorable", favorable=True, sensitive="group"
    )
    return card, log, audit["tables"][0]


def test_adult_is_accurate_and_independent_where_the_baseline_is_not(api, name, reference_data):
    card, log, table = run_main_job(
        api, name, reference_data / "adult.csv", target="income", favorable=">50K", sensitive="sex"
    )
    assert (log["favorable"] == (log["truth"] == ">50K")).mean() >= 0.825
    assert abs(table["cvs"]) <= 0.02
    assert card["baseline"]["cvs"] == pytest.approx(0.18, abs=0.025)

    own = api.audit(model=name)["tables"][0]
    assert (own["cvs"], own["nmi"]) == pytest.approx((table["cvs"], table["nmi"]))
    assert ok(api.get(f"/v1/models/{name}")) == card


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "target", "sensitive", "options"),
    [
        ("dutch.csv", "occupation", "sex", {"categorical": "all"}),
        ("german_credit.csv", "class-label", "sex", {}),
        ("law_school.csv", "pass_bar", "race", {}),
        ("law_school.csv", "pass_bar", "male", {"selection_rate": 0.3}),
    ],
)
def test_other_data_ends_within_sampling_error(
    api, name, reference_data, file, target, sensitive, options
):
    _, log, table = run_main_job(
        api, name, reference_data / file, target=target, favorable=1, sensitive=sensitive, **options
    )
    groups = log.group_by("group").agg(rate=pl.col("favorable").mean(), rows=pl.len())
    gap = groups["rate"].max() - groups["rate"].min()
    assert abs(table["cvs"]) == pytest.approx(gap)
    assert table["nmi"] == pytest.approx(
        normalized_mutual_info_score(log["group"], log["favorable"], average_method="geometric"),
        abs=1e-12,
    )
    # The cuts come from twice as many rows, which adds half as much variance again.
    rate = log["favorable"].mean()
    assert gap <= 3 * np.sqrt(1.5 * rate * (1 - rate) * (1 / groups["rows"]).sum())
