import fastexcel
import polars as pl
import pytest

from tests.support.console import Client
from tests.support.imports import imported
from tests.support.in_process import Service
from tests.support.lending import redlined
from tests.support.server import ok, refused

LOANS = redlined(2000).with_columns(sample=pl.Series(["dev", "test"] * 1000))
TASK = {"target": "repaid", "favorable": "yes", "sensitive": "race"}
SCORE = {"score_column": "Old_Score", "higher_is_favorable": True}


@pytest.fixture(scope="module")
def asked(api):
    options = {"incumbent": SCORE, "selection_rate": 0.5, "max_fits": 3}
    return TASK | options | {"dataset_id": api.upload(LOANS)["id"]}


@pytest.fixture(scope="module")
def search(api, asked):
    options = {"trained_on": {"column": "Sample", "value": "DEV"}, "required": ["Income"]}
    return ok(api.run_job("/v1/searches", **asked, **options, directions={"debt": "lower"}))


def test_a_search_is_kept_reported_and_adopted(api, name, search):
    path, best = f"/v1/searches/{search['id']}", search["recommended"]
    assert search["features"] == ["income", "debt", "savings", "area"]
    assert search["id"] in [each["id"] for each in ok(api.get("/v1/searches"))["items"]]
    page = api.get(f"{path}/report").text
    assert all(f"{each['number']}. {each['change']}" in page for each in search["candidates"])
    assert "does not show that no alternative exists" in page
    book = fastexcel.read_excel(api.get(f"{path}/report?format=xlsx").content)
    ratios = book.load_sheet("Confirmation").to_polars()["Impact ratio"].to_list()
    assert ratios == pytest.approx([search["incumbent"]["impact_ratio"], best["impact_ratio"]])

    card = ok(api.run_job(f"{path}/adoptions", candidate=best["number"], name=name))
    assert card["search"] == {"id": search["id"], "candidate": best["number"], "recommended": True}
    dropped = search["candidates"][best["number"] - 1]["dropped"]
    assert card["spec"]["features"] == [f for f in search["features"] if f not in dropped]
    assert card["attribute_use"] == "selection"
    assert card["dataset"]["rows_with_outcome"] == LOANS.height
    assert card["held_out"]["impact_ratio"] == pytest.approx(best["impact_ratio"], abs=0.05)
    decided = api.predict(name, LOANS.drop("race", *dropped).head(400).to_dicts())
    assert sum(each["favorable"] for each in decided) == pytest.approx(200, abs=30)
    other = ok(api.run_job(f"{path}/adoptions", candidate=best["number"] % 2 + 1, name=name))
    assert other["warnings"][0]["code"] == "not_recommended"
    refused(
        api.post(f"{path}/adoptions", json={"candidate": 4, "name": name}), 422, "unknown_candidate"
    )


def test_a_stored_incumbent_brings_its_rate_and_inputs(api, name, asked):
    data = TASK | {"dataset_id": asked["dataset_id"]}
    api.fit(name=name, **data, features=["income", "area"], selection_rate=0.3)
    found = ok(api.run_job("/v1/searches", **data, incumbent={"model": name}, max_fits=1))
    assert found["selection_rate"] == pytest.approx(0.3, abs=0.005)
    assert (found["features"], found["incumbent_name"]) == (
        ["income", "area"],
        f"{name}, version 1",
    )
    assert found["incumbent"]["impact_ratio"] > 0.7  # its cuts per group count


def test_an_incumbents_codes_do_not_bar_a_search_by_one_of_its_inputs(api, name, asked):
    data = TASK | {"dataset_id": asked["dataset_id"]}
    api.fit(name=name, **data, features=["income", "sample"], missing=[-9])
    data |= {"sensitive": "sample", "incumbent": {"model": name}}
    found = ok(api.run_job("/v1/searches", **data, max_fits=1))
    assert found["request"]["missing"] == {"income": ["-9"]}


def test_the_report_says_what_is_unknown_of_an_imported_incumbent(server, api, name, asked, search):
    data = TASK | {"dataset_id": asked["dataset_id"]}
    points = f"feature,from,to,value,points\nincome,,{(middle := LOANS['income'].median())},,0\n"
    spec = {"name": name, "sensitive": "race", "higher_is_favorable": True, "cutoff": 1}
    imported(api, f"{points}income,{middle},,,1", data["dataset_id"], **spec)
    found = ok(api.run_job("/v1/searches", **data, incumbent={"model": name}, max_fits=1))
    assert "scores_unchecked" in [each["code"] for each in found["findings"]]
    reports = (api.get(f"/v1/searches/{each['id']}/report").text for each in (found, search))
    assert ["Not marked" in each for each in reports] == [True, False]
    page = Client(server.url).open(f"/searches/{found['id']}")
    assert "import again with “Column of your own outputs”" in page.text


@pytest.mark.parametrize(
    ("wrong", "status", "code"),
    [
        ({"incumbent": {"score_column": "old_score"}}, 422, "invalid_request"),
        ({"incumbent": {"model": "nobody"}}, 404, "model_not_found"),
        ({"selection_rate": None}, 422, "invalid_option"),
        ({"max_fits": 0}, 422, "invalid_option"),
        ({"features": ["old_score"]}, 422, "invalid_columns"),
        ({"required": ["area"], "exclude": ["area"]}, 422, "invalid_columns"),
        ({"trained_on": {"column": "sample", "value": "train"}}, 422, "invalid_option"),
    ],
)
def test_a_wrong_request_is_refused_at_once(api, asked, wrong, status, code):
    refused(api.post("/v1/searches", json=asked | wrong), status, code)


def test_the_operators_limit_holds(prefitted, asked):
    with Service(prefitted.copy(), max_attribute_use="selection") as service:
        body = asked | {"dataset_id": service.api.upload(LOANS)["id"], "attribute_use": "training"}
        refused(service.api.post("/v1/searches", json=body), 403, "attribute_use_not_allowed")


def test_the_command_runs_the_same_search(server, search, tmp_path):
    LOANS.write_csv(file := tmp_path / "loans.csv")
    flags = (
        "--target repaid --favorable yes --sensitive race --score-column old_score "
        "--higher-is-favorable --selection-rate 0.5 --max-fits 3 --trained-on sample=dev "
        f"--required income --directions debt=lower --url {server.url}"
    ).split()
    done = server.cli("search", file, *flags, "--report", tmp_path / "search.html")
    assert search["findings"][0]["message"] in done.stdout, done.stderr
    assert search["findings"][0]["message"] in (tmp_path / "search.html").read_text()


def test_the_console_runs_a_search_again_and_adopts_from_it(server, api, name, search):
    page = Client(server.url).open(f"/searches/{search['id']}")
    again = page.follow("Search again").send()
    found = ok(api.get(f"/v1{again.answer.url.path}"))
    assert found["id"] != search["id"]
    assert found["candidates"] == search["candidates"]
    page.follow("Adopt a candidate").send({"name": name})
    assert ok(api.get(f"/v1/models/{name}"))["search"]["recommended"]
