import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.support.server import ok, refused


@pytest.fixture(scope="module")
def blind(api, loans_request):
    return api.fit(name="blind-log", method="group_blind", **loans_request)["name"]


def decide(api, model, record, applicant_id):
    [answer] = api.predict(model, [record | {"id": applicant_id}], id_column="id")
    return answer


def logged(api, answer):
    return ok(api.get(f"/v1/decisions/{answer['decision_id']}"))


def assert_tally_matches_log(server):
    with closing(sqlite3.connect(server.data_dir / "evenhand.db")) as database:
        sums = {"decisions": "count(*)", "decision_counts": "sum(rows)"}
        query = "SELECT model, version, coalesce(sensitive, ''), sum(favorable), {} FROM {}"
        log, tally = (
            set(database.execute(f"{query.format(rows, table)} GROUP BY 1, 2, 3"))
            for table, rows in sums.items()
        )
    assert log == tally


def test_a_decision_is_logged_whole_and_replays(api, loans, loans_model):
    record = loans.row(3, named=True)
    answer = decide(api, "loans", record, " 007 ")
    entry = logged(api, answer)
    assert (entry["model"], entry["version"], entry["applicant_id"]) == ("loans", 1, "007")
    assert entry["inputs"] == {name: record[name] for name in loans_model["spec"]["features"]}
    assert entry["group"] == {"sex": record["sex"]}
    replay = ok(api.get(f"/v1/decisions/{entry['id']}/replay"))
    assert replay["matches"]
    for field in ("decision", "favorable", "score", "bias"):
        assert entry[field] == answer[field] == replay[field]


def test_a_replay_notices_an_altered_log(server, api, loans, loans_model):
    answer = decide(api, "loans", loans.row(0, named=True), "altered")
    with (
        closing(sqlite3.connect(server.data_dir / "evenhand.db", timeout=30)) as database,
        database,
    ):
        database.execute("UPDATE decisions SET score = 9 WHERE id = ?", [answer["decision_id"]])
    assert not ok(api.get(f"/v1/decisions/{answer['decision_id']}/replay"))["matches"]


def test_search_by_time_and_applicant(api, loans, loans_model):
    record = loans.row(0, named=True)
    first = decide(api, "loans", record, "searched")["decision_id"]
    between = datetime.now(UTC).isoformat()
    second = decide(api, "loans", record, "searched")["decision_id"]

    def found(**params):
        page = api.get("/v1/models/loans/decisions", params={"applicant_id": "searched", **params})
        return [item["id"] for item in ok(page)["items"]]

    assert found() == [second, first]
    assert (found(until=between), found(since=between), found(version=2)) == ([first], [second], [])


def test_groups_and_outcomes_learned_later_make_a_blind_model_auditable(server, api, loans, blind):
    people = loans.head(300)
    answers = api.predict(blind, people.drop("sex").to_dicts(), id_column="applicant_id")
    outcomes = [
        {"applicant_id": p["applicant_id"], "outcome": p["approved"], "group": {"SEX": p["sex"]}}
        for p in people.to_dicts()
    ]
    for _ in range(2):  # attaching them again changes nothing
        attached = api.post(f"/v1/models/{blind}/outcomes", json={"outcomes": outcomes})
        assert ok(attached) == {"decisions": 300, "replaced": 0, "new_groups": []}

    decided = [answer["favorable"] for answer in answers]
    cells = Counter(zip(people["sex"], people["approved"], decided, strict=True))
    for group in api.audit(model=blind)["tables"][0]["groups"]:
        sex = group["group"]["sex"]
        hits, misses = cells[sex, "yes", True], cells[sex, "yes", False]
        assert group["favorable"] == hits + cells[sex, "no", True]
        assert group["true_positive_rate"] == pytest.approx(hits / (hits + misses))
    assert_tally_matches_log(server)


@pytest.mark.parametrize(
    ("bad", "status", "code"),
    [
        ({"decision_id": "nothing", "outcome": "yes"}, 422, "unknown_decision"),
        ({"applicant_id": "whole", "outcome": "maybe"}, 422, "unlisted_label"),
        ({"applicant_id": "whole", "group": {"race": "Asian"}}, 422, "unknown_column"),
        ({"applicant_id": "whole", "group": {"sex": "Female"}}, 409, "group_differs"),
        ({"applicant_id": "whole"}, 422, "invalid_request"),
    ],
)
def test_outcomes_are_attached_all_or_none(api, loans, loans_model, bad, status, code):
    answer = decide(api, "loans", loans.row(0, named=True) | {"sex": "Male"}, "whole")
    outcomes = [{"decision_id": answer["decision_id"], "outcome": "yes"}, bad]
    response = api.post("/v1/models/loans/outcomes", json={"outcomes": outcomes})
    assert " 2" in refused(response, status, code)
    assert logged(api, answer)["outcome_favorable"] is None


def test_an_outcome_is_read_by_the_version_that_decided(api, loans, loans_request, blind):
    api.fit(name=blind, **loans_request | {"favorable": "no"})
    record = loans.row(0, named=True)
    answers = [api.predict(blind, [record], version=version)[0] for version in (1, 2)]
    outcomes = [{"decision_id": answer["decision_id"], "outcome": "yes"} for answer in answers]

    def attached():
        ok(api.post(f"/v1/models/{blind}/outcomes", json={"outcomes": outcomes}))
        return [logged(api, answer)["outcome_favorable"] for answer in answers]

    assert attached() == [True, False]
    ok(api.delete(f"/v1/models/{blind}/versions/2"), 204)
    assert attached() == [True, True]


def test_one_group_reaches_all_of_an_applicants_decisions_and_two_none(server, api, loans, blind):
    record = loans.drop("sex").row(0, named=True) | {"applicant_id": "often"}
    api.predict(blind, [record] * 2_001, id_column="applicant_id")
    both = [{"applicant_id": "often", "group": {"sex": sex}} for sex in ("Male", "Female")]
    path = f"/v1/models/{blind}/outcomes"
    assert "Outcome 2" in refused(api.post(path, json={"outcomes": both}), 409, "group_differs")
    ok(api.post(path, json={"outcomes": both[1:]}))
    assert_tally_matches_log(server)
    erasure = {"applicant_id": "often", "scope": "sensitive"}
    assert ok(api.post("/v1/erasures", json=erasure))["decisions"] == 2_001


def test_an_erasure_with_a_mistyped_model_does_not_pass_for_done(api):
    erasure = {"applicant_id": "anyone", "model": "mistyped"}
    refused(api.post("/v1/erasures", json=erasure), 404, "model_not_found")


def test_erasing_the_group_keeps_the_decision(server, api, loans, loans_model):
    record = loans.row(0, named=True)
    erased, kept = (decide(api, "loans", record, who) for who in ("no-group", "bystander"))
    request = {"applicant_id": "no-group", "scope": "sensitive"}
    assert ok(api.post("/v1/erasures", json=request))["decisions"] == 1

    entry = logged(api, erased)
    assert (entry["group"], entry["bias"], entry["favorable"]) == (None, None, erased["favorable"])
    assert logged(api, kept)["group"] == {"sex": record["sex"]}
    refused(api.get(f"/v1/decisions/{entry['id']}/replay"), 409, "not_replayable")
    assert_tally_matches_log(server)


def test_erasing_an_applicant_leaves_no_trace_on_disk(server, api, loans, loans_model):
    def traces():
        return sum(
            b"forget-me" in file.read_bytes() for file in server.data_dir.glob("evenhand.db*")
        )

    answer = decide(api, "loans", loans.row(0, named=True) | {"purpose": "forget-me"}, "forget-me")
    assert traces()
    refused(api.post("/v1/erasures", json={"model": "loans"}), 422, "invalid_request")
    assert ok(api.post("/v1/erasures", json={"applicant_id": "forget-me"}))["decisions"] == 1
    refused(api.get(f"/v1/decisions/{answer['decision_id']}"), 404, "decision_not_found")
    assert not traces()
    assert_tally_matches_log(server)
