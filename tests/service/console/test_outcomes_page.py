"""Attaching outcomes and groups from a file, to the log of a model that never saw the groups."""

import html

import pytest

from tests.support.console import Client
from tests.support.server import ok

FIELDS = {"id_column": "Id", "truth": "Repaid", "sensitive.0": "Gender"}


@pytest.fixture(scope="module")
def decided(api, loans, loans_request):
    """The decision id of each applicant."""
    api.fit(name="learns-later", method="baseline", **loans_request)
    applicants = loans.drop("sex").head(4).to_dicts()
    records = [each | {"key": key} for each, key in zip(applicants, "ABCD", strict=True)]
    body = {"records": records, "id_column": "key"}
    answer = ok(api.post("/v1/models/learns-later/predict", json=body))
    return {key: p["decision_id"] for key, p in zip("ABCD", answer["predictions"], strict=True)}


@pytest.fixture
def attach(server, api, decided):
    def attach(rows, fields=FIELDS):
        dataset = api.upload(f"Id;Repaid;Gender\n{rows}")
        page = Client(server.url).submit(f"/models/learns-later/outcomes/{dataset['id']}", fields)
        return html.unescape(page.text)

    return attach


def learned(api, decision_id):
    logged = ok(api.get(f"/v1/decisions/{decision_id}"))
    return logged["outcome_favorable"], logged["group"]


def test_each_row_reaches_its_decision_and_blank_ones_are_counted(api, attach, decided):
    page = attach(" A ;YES;female\nZ;;\nB;;Male\n")
    assert "Attached to 2 decisions" in page
    assert "nothing to attach: 1 row." in page
    attach(f"{decided['C']};no;\n", FIELDS | {"by_decision": "1"})
    assert [learned(api, decided[key]) for key in "ABC"] == [
        (True, {"sex": "Female"}),
        (None, {"sex": "Male"}),
        (False, None),
    ]


@pytest.mark.parametrize(
    ("rows", "fields", "says"),
    [
        ("D;yes;Male\nY;;\nZ;no;\n", FIELDS, "Row 3: the log of 'learns-later' has nothing under"),
        ("D;yes;Male\nA;maybe;\n", FIELDS, "Row 2: 'maybe' is not among"),
        ("D;yes;Male\nD;no;Female\n", FIELDS, "Rows 1 and 2 both hold the id 'D'"),
        ("D;yes;Male\n;no;Male\n", FIELDS, "Row 2 has no id"),
        ("D;yes;Male\n", {"id_column": "Id"}, "Choose a column of true outcomes"),
        ("D;yes;Male\n", FIELDS | {"sensitive.0": "Repaid"}, "'Repaid' is chosen twice"),
        ("D;yes;Male\n" * 10_001, FIELDS, "10,001 rows, more than the 10,000"),
    ],
    ids=["unknown id", "unknown outcome", "id twice", "no id", "no column", "reused", "too long"],
)
def test_a_refusal_names_the_row_and_attaches_nothing(api, attach, decided, rows, fields, says):
    assert says in attach(rows, fields)
    assert learned(api, decided["D"]) == (None, None)


def test_groups_that_training_never_saw_are_asked_about_and_can_be_replaced(api, attach, decided):
    assert "The file has sex = F" in attach("C;;F\n").replace("'", "")
    assert learned(api, decided["C"])[1] is None
    attach("C;;F\n", FIELDS | {"confirmed": "1"})
    assert learned(api, decided["C"])[1] == {"sex": "F"}
    assert "Replace logged groups" in attach("C;;Female\n")
    attach("C;;Female\n", FIELDS | {"replace": "1"})
    assert learned(api, decided["C"])[1] == {"sex": "Female"}
