import pytest

from tests.support.server import ok, refused


def test_a_chosen_point_becomes_a_fit_with_the_same_figures(api, name, loans_request):
    methods = ["baseline", "thresholds", "two_naive_bayes"]
    request = {"methods": methods, "tolerances": [0, 0.1], **loans_request}
    comparison = ok(api.run_job("/v1/comparisons", **request))
    baseline, exact, loose, _ = results = comparison["results"]
    assert [r["spec"].get("tolerance") for r in results] == [None, 0, 0.1, None]
    assert abs(exact["held_out"]["cvs"]) < loose["held_out"]["cvs"] < baseline["held_out"]["cvs"]
    assert exact["accuracy_lost"] == pytest.approx(
        baseline["held_out"]["accuracy"] - exact["held_out"]["accuracy"]
    )
    assert api.fit(name=name, **loose["request"])["held_out"]["cvs"] == loose["held_out"]["cvs"]
    assert comparison in ok(api.get("/v1/comparisons"))["items"]


def test_no_candidate_changes_how_another_reads_a_column(api, name, loans_request):
    candidates = [
        {"method": "baseline"},
        {"learner": "score", "score_column": "late_payments"},
        {"method": "reject_option", "tau": 0.6, "directions": {"Housing": ["Rent", "own"]}},
    ]
    request = {"categorical": ["late_payments"], "candidates": candidates, **loans_request}
    for result in ok(api.run_job("/v1/comparisons", **request))["results"]:
        card = api.fit(name=name, **result["request"])
        for field in ("held_out", "baseline", "warnings"):
            assert result[field] == card[field]
    assert card["spec"]["directions"] == {"housing": ["Rent", "own"]}


def test_taus_directions_and_a_rate_reach_the_candidates(api, loans_request):
    def specs(**request):
        results = ok(api.run_job("/v1/comparisons", **request, **loans_request))["results"]
        return [result["spec"] for result in results]

    assert [spec["tau"] for spec in specs(methods=["reject_option"])] == [0.55, 0.6, 0.7]
    shared = {"directions": {"income": "higher"}, "selection_rate": 0.3}
    first, second = specs(candidates=[{}, {"selection_rate": 0.5}], **shared)
    assert shared.items() <= first.items()
    assert (second["selection_rate"], second["directions"]) == (0.5, shared["directions"])


@pytest.mark.parametrize(
    ("request_part", "code"),
    [
        ({"methods": ["baseline"], "tolerances": [0.1]}, "option_not_applicable"),
        ({"candidates": [{"method": "baseline", "eta": 1}]}, "option_not_applicable"),
        ({"methods": ["baseline"], "tau": 0.6}, "option_not_applicable"),
        ({"methods": ["reject_option"], "tau": 0.0}, "invalid_option"),
        (
            {"methods": ["two_naive_bayes"], "directions": {"income": "higher"}},
            "option_not_applicable",
        ),
        ({"directions": {"housing": ["rent", "mortgage"]}}, "invalid_option"),
        ({"candidates": [{}], "methods": ["baseline"]}, "invalid_request"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(api, loans_request, request_part, code):
    refused(api.post("/v1/comparisons", json=loans_request | request_part), 422, code)
