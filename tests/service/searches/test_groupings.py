"""Searches whose groups are pooled or estimated."""

import numpy as np
import polars as pl
import pytest

from fairness import search_alternatives
from tests.support.console import Client
from tests.support.lending import redlined
from tests.support.server import ok, refused

LOANS = redlined(2000)
IN_B = pl.col("race") == "B"
ASKED = {"target": "repaid", "favorable": "yes", "selection_rate": 0.5, "max_fits": 3} | {
    "incumbent": {"score_column": "old_score", "higher_is_favorable": True}
}


def sent_again(server, search):
    page = Client(server.url).open(
        f"/searches/new/{search['dataset']['id']}?like=jobs/{search['id']}"
    )
    return page.send().answer.url.path.rpartition("/")[2]


def test_a_pool_is_measured_as_one_group(server, api):
    split = pl.when(IN_B & (pl.col("debt") > 0)).then(pl.lit("C")).otherwise("race")
    asked = ASKED | {
        "dataset_id": api.upload(LOANS.with_columns(race=split))["id"],
        "sensitive": "race",
    }
    refused(
        api.post("/v1/searches", json=asked | {"pool": {"race": {"M": ["Z"]}}}),
        422,
        "unknown_group",
    )
    search = ok(api.run_job("/v1/searches", **asked, pool={"Race": {"M": ["b", "c"]}}))
    most, pooled = search["chosen"]["swaps"]
    assert (pooled["group"], most["rows"] + pooled["rows"]) == (
        {"race": "M"},
        search["rows"]["confirm"],
    )
    assert ok(api.get(f"/v1/searches/{sent_again(server, search)}"))["chosen"] == search["chosen"]


def test_estimated_groups_are_searched_and_adopted(server, api, name):
    loans = LOANS.with_columns(p_b=0.1 + 0.8 * IN_B).drop("race")
    asked = ASKED | {"dataset_id": api.upload(loans)["id"], "group_probabilities": ["p_b"]}
    search = ok(api.run_job("/v1/searches", **asked))
    assert "p_b" not in search["features"]
    assert [each["group"]["estimated_group"] for each in search["chosen"]["swaps"]] == [
        "p_b",
        "not p_b",
    ]
    assert "linear estimator" in api.get(f"/v1/searches/{search['id']}/report").text
    assert ok(api.get(f"/v1/searches/{sent_again(server, search)}"))["chosen"] == search["chosen"]
    best = search["recommended"]["number"]
    card = ok(api.run_job(f"/v1/searches/{search['id']}/adoptions", candidate=best, name=name))
    assert "estimated_groups" in [each["code"] for each in card["warnings"]]
    assert api.predict(name, loans.head(1).to_dicts())


def test_the_ratio_is_weighted_by_the_probabilities():
    """The score decides by the group alone, so the weighted rates are known for any split."""
    in_b = np.arange(2000) % 2
    found = search_alternatives(
        LOANS.select("income", "debt"),
        LOANS["repaid"] == "yes",
        incumbent_scores=1 - in_b + LOANS["income"].to_numpy() / 100,
        higher_is_favorable=True,
        selection_rate=0.5,
        group_probabilities={"p_b": 0.2 + 0.6 * in_b},
        max_fits=1,
    )
    assert found.incumbent.impact_ratio == pytest.approx(0.2 / 0.8, abs=0.04)
