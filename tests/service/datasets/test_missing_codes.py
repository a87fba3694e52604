"""A file with codes and `missing` must give what the same file gives with empty cells."""

import json

import numpy as np
import polars as pl
import pytest

from fairness import BaselineClassifier, InputError, audit_decisions
from fairness.data.groups import looks_unstated
from tests.support.console import Client
from tests.support.server import ok, refused

_random = np.random.default_rng(0)
_ROW = pl.int_range(pl.len())
EMPTY = pl.DataFrame(
    {
        "id": [f"a{i}" for i in range(300)],
        "sex": ["F", "M"] * 150,
        "rate": _random.integers(4, 80, 300) / 4,  # quarters add up exactly, in any order
        "months": _random.integers(0, 60, 300),
        "ok": _random.choice(["yes", "no"], 300),
    }
).with_columns(rate=pl.when(_ROW % 5 > 2).then("rate"), months=pl.when(_ROW % 7 > 0).then("months"))
CODED = EMPTY.with_columns(
    pl.col("rate").cast(pl.String).fill_null("Exempt"), pl.col("months").fill_null(-9)
)
MISSING = {"rate": ["exempt"], "months": [-9]}
TASK = {"target": "ok", "favorable": "yes", "sensitive": "sex"}
AUDIT = {"sensitive": "sex", "score": "rate", "cutoff": 5, "higher_is_favorable": False}


@pytest.fixture(scope="module")
def files(api):
    empty, coded = api.upload(EMPTY), api.upload(CODED)
    api.fit(name="empty-cells", dataset_id=empty["id"], **TASK)
    api.fit(name="codes", dataset_id=coded["id"], missing=MISSING, **TASK)
    return empty, coded


def scores(answers):
    return [answer["score"] for answer in answers]


def test_the_profile_points_codes_out(api, files):
    assert [c["possibly_missing"] for c in files[1]["columns"]] == [[], [], ["Exempt"], ["-9"], []]
    assert "`missing`" in files[1]["notes"][0]
    table = "age,income,change,scale\n8888,999,-9,-2\n30,8888,-20,-1\n50,50000,4,0\n1111,7,5,1\n"
    found = [column["possibly_missing"] for column in api.upload(table)["columns"]]
    assert found == [["8888", "1111"], [], [], []]


def test_a_version_keeps_its_codes(api, files):
    expected = scores(api.predict("empty-cells", EMPTY.to_dicts()))
    assert scores(api.predict("codes", CODED.to_dicts())) == expected
    respelled = {"sex": "F", "rate": " EXEMPT", "months": "\u22129.0"}
    assert scores(api.predict("codes", [respelled])) == expected[:1]

    data = {"dataset_id": files[1]["id"]}
    batch = api.run_job("/v1/models/codes/batches", **data)
    decided = pl.read_csv(batch.content, infer_schema_length=None)
    assert (decided["score"].to_list(), decided["rate"][0]) == (expected, "Exempt")
    ok(api.post("/v1/models/codes/selections", json=data | {"id_column": "id", "seats": 9}), 201)
    card = api.run_job("/v1/models/codes/recalibrations", promote=True, **data)
    assert ok(card)["spec"]["missing"] == MISSING
    assert scores(api.predict("codes", CODED.to_dicts())) == expected


def test_other_words_and_roles_are_still_refused(api, files):
    fit = TASK | {"name": "refused", "dataset_id": files[1]["id"]}
    refused(api.post("/v1/models", json=fit | {"missing": {"ok": "no"}}), 422, "invalid_option")
    refused(api.post("/v1/models", json=fit | {"missing": {"rat": 1}}), 422, "unknown_column")
    stray = api.upload(CODED.write_csv() + "z,F,ten,1,no\n")["id"]
    answer = api.post("/v1/models", json=fit | {"dataset_id": stray, "missing": MISSING})
    assert "finite number: 'ten' in row 301." in refused(answer, 422, "not_a_number")


def test_codes_that_outnumber_percentages(api):
    text = "sex,rate\n" + "F,8888\nM,8888\n" * 3 + "F,4%\nM,6%\nM,3%\n"
    request = AUDIT | {"cutoff": 0.05, "missing": [8888], "dataset_id": api.upload(text)["id"]}
    assert [group["rate"] for group in api.audit(**request)["tables"][0]["groups"]] == [1, 0.5]


@pytest.mark.parametrize("missing", [MISSING, ["Exempt", "-9"]])
def test_audits(api, server, files, tmp_path, missing):
    for options in (AUDIT, AUDIT | {"score": "months"}):
        expected = api.audit(dataset_id=files[0]["id"], **options)["tables"]
        assert (
            api.audit(dataset_id=files[1]["id"], missing=missing, **options)["tables"] == expected
        )
        assert api.audit(records=CODED.to_dicts(), missing=missing, **options)["tables"] == expected
        found = audit_decisions(CODED, missing=missing, **options)
        assert found.tables == audit_decisions(EMPTY, **options).tables
    CODED.write_csv(tmp_path / "log")
    values = missing if isinstance(missing, list) else ["months=-9", "months=-8"]
    flags = [
        "--sensitive",
        "sex",
        "--score",
        "months",
        "--cutoff",
        "5",
        "--lower-is-favorable",
        "--json",
    ]
    flags += [part for value in values for part in ("--missing", value)]
    assert json.loads(server.cli("audit", tmp_path / "log", *flags).stdout)["tables"] == expected


@pytest.mark.filterwarnings("ignore:.*Every feature is empty")
@pytest.mark.parametrize("missing", [MISSING, ["Exempt", -9]])
def test_estimators(missing):
    def margins(table, **options):
        X = table.select("rate", "months").to_pandas()
        return (
            BaselineClassifier(favorable="yes", **options).fit(X, table["ok"]).decision_function(X)
        )

    assert margins(CODED, missing=missing).tolist() == margins(EMPTY).tolist()
    with pytest.raises(InputError, match="Exempt"):
        margins(CODED, missing=[-9])


def test_console(api, server, files):
    fields = {"target": "ok", "favorable.ok.yes": "favorable", "sensitive": "sex", "name": "ticked"}
    fields |= {"method": "thresholds", "missing.rate": "Exempt", "missing": "-9"}
    client = Client(server.url)
    form = client.open(f"/fits/new/{files[1]['id']}")
    assert "No value in rate" in form.text
    form.send(fields)
    assert scores(api.predict("ticked", CODED.to_dicts())) == scores(
        api.predict("empty-cells", EMPTY.to_dicts())
    )
    fields = AUDIT | {"scored": 1, "higher_is_favorable": "false", "missing.rate": "Exempt"}
    client.open(f"/audits/new/{files[1]['id']}").send(fields)
    [latest] = ok(api.get("/v1/audits", params={"limit": 1}))["items"]
    assert ok(api.get(f"/v1/audits/{latest['id']}"))["request"]["missing"] == {"rate": ["Exempt"]}


def test_usual_wordings_of_not_stated():
    unstated = ["I don\u2019t wish to answer", "Did not self-identify", "Undeclared", "Withheld"]
    unstated += ["No co-applicant", "Not answered", "Don't know", "Free Form Text Only", "-8"]
    assert [each for each in unstated if not looks_unstated([each])] == []
    groups = ["Not Hispanic or Latino", "Non-binary", "No", "None", "Not a protected veteran", "-1"]
    groups.append("I do not identify as transgender")
    assert [each for each in groups if looks_unstated([each])] == []
