import polars as pl
import pytest

from service.kit.settings import Limits
from service.tables import ReadOptions, Table, ingest
from service.tables.extension import extend
from service.tables.pruning import copy_without
from tests.support.console import Client
from tests.support.in_process import run_command
from tests.support.server import ok, refused

PEOPLE = "last;zip;fee;ok\nNull;601;1,500;yes\nNULL Jr;63110-1234;2,000;no\nZzz;;3,250;no\n"
NAMES = "name,pctwhite,pctblack,pctapi,pctaian,pct2prace,pcthispanic\nNULL,50,(S),0,0,0,0\n"
AREAS = (
    "GEO_ID,P9_002N,P9_005N,P9_006N,P9_007N,P9_008N,P9_009N,P9_011N\n"
    "Geography,!!Total:!!Hispanic or Latino,White,Black,AIAN,Asian,NHPI,Two or more races\n"
    "860Z200US00601,160,10,30,0,0,0,0\n860Z200US63110,40,90,20,10,5,5,10\n"
)
# Half of the Nulls are Black; 60% and 40% of Black people live there, and 10% and 90% of White.
BLACK = [6 / 7, 4 / 13]


@pytest.fixture
def asked(api):
    tables = {"surname_table": api.upload(NAMES)["id"], "area_table": api.upload(AREAS)["id"]}
    return api.upload(PEOPLE, decimal=",")["id"], tables | {"surname": "last", "area": "zip"}


def test_the_result_is_a_dataset_that_can_be_audited(api, asked):
    people, request = asked
    job = api.wait(ok(api.post(f"/v1/datasets/{people}/estimates", json=request), 202))
    dataset = ok(api.get(job["result_url"]))
    columns = {column["name"]: column for column in dataset["columns"]}
    assert dataset["columns"][:4] == ok(api.get(f"/v1/datasets/{people}"))["columns"]
    assert [float(each["value"]) for each in columns["p_black"]["values"]] == pytest.approx(
        sorted(BLACK)
    )
    assert "surname and area: 2 (66.7%)" in dataset["notes"][0]

    audit = {"score": "fee", "cutoff": 1.7, "higher_is_favorable": False}
    audit |= {"dataset_id": dataset["id"], "group_probabilities": ["p_white", "p_black"]}
    groups = ok(api.post("/v1/audits", json=audit), 201)["tables"][0]["groups"]
    [black] = [group for group in groups if "p_black" in group["group"].values()]
    assert black["rate"] == pytest.approx(BLACK[0] / sum(BLACK))
    refused(api.post(f"{job['result_url']}/estimates", json=request), 422, "duplicate_column")


def test_bad_request_is_refused_before_it_is_queued(api, asked):
    people, request = asked
    path = f"/v1/datasets/{people}/estimates"
    refused(api.post(path, json=request | {"area": "zap"}), 422, "unknown_column")
    refused(api.post(path, json=request | {"area_table": people}), 422, "invalid_table")
    refused(api.post(path, json=request | {"area_table": "gone"}), 404, "dataset_not_found")


def test_console(server, asked):
    people, request = asked
    form = Client(server.url).open(f"/files/{people}").follow("Estimate groups")
    assert form.send(request | {"area_table": people}).faulty == ["area_table"]
    assert "p_hispanic" in form.send(request).text


def test_command(tmp_path):
    for name, content in {"people": PEOPLE, "names": NAMES, "areas": AREAS}.items():
        (tmp_path / name).write_text(content)
    result = run_command(
        *("estimate", tmp_path / "people", "--surname", "last", "--area", "zip"),
        *("--surname-table", tmp_path / "names", "--area-table", tmp_path / "areas"),
        *("--output", tmp_path / "out.csv"),
    )
    assert "surname and area: 2" in result.stderr
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["p_black"].to_list() == pytest.approx([*BLACK, None])
    assert written["last"].to_list() == ["Null", "NULL Jr", "Zzz"]


def test_an_applicant_can_be_erased_from_the_result(tmp_path):
    source, stored, wider, pruned = (tmp_path / name for name in "abcd")
    source.write_text("Loans\nid,,n\na,,1\nb,,2\nc,,ten\n")
    table = Table(stored, ingest(source, stored, name="a", options=ReadOptions(), limits=Limits()))
    profile = extend(table, pl.DataFrame({"p_white": [0.1, 0.2, 0.3]}), [], wider)
    table = Table(pruned, copy_without(wider, pruned, profile, [0], {"a"}))
    kept = table.select({"id": "id", "p_white": "number"}).collect()
    assert kept.rows() == [("b", 0.2), ("c", 0.3)]
    assert "(line 5)" in table.column("n").problem
    assert table.default_features(without=[])[1]["p_white"] == "It estimates the group."
