import joblib
import numpy as np
import pytest

from tests.support.in_process import Service
from tests.support.installation import LOANS
from tests.support.server import ok, refused


def served_version(api, name, record, **options):
    body = {"records": [record], **options}
    return ok(api.post(f"/v1/models/{name}/predict", json=body))["version"]


def test_the_life_of_a_model(api, name, loans, loans_request):
    path, record = f"/v1/models/{name}", loans.row(0, named=True)
    first = api.fit(name=name, **loans_request)
    second = api.fit(name=name, method="baseline", **loans_request)
    assert [(c["version"], c["live"]) for c in (first, second)] == [(1, True), (2, False)]
    assert served_version(api, name, record) == 1
    assert served_version(api, name, record, version=2) == 2

    for version in (2, 1):
        ok(api.put(f"{path}/live", json={"version": version}))
        assert served_version(api, name, record) == version
    assert ok(api.get(f"{path}/versions/1")) == first
    assert first in ok(api.get("/v1/models", params={"limit": 1000}))["items"]
    page = ok(api.get(f"{path}/versions", params={"limit": 1}))
    rest = ok(api.get(f"{path}/versions", params={"cursor": page["next_cursor"]}))
    assert page["items"] + rest["items"] == [second, first]

    refused(api.put(f"{path}/live", json={"version": 9}), 404, "version_not_found")
    refused(api.delete(f"{path}/versions/1"), 409, "version_is_live")
    ok(api.delete(f"{path}/versions/2"), 204)
    gone = api.post(f"{path}/predict", json={"records": [record], "version": 2})
    refused(gone, 404, "version_not_found")
    assert api.fit(name=name, promote=True, **loans_request)["version"] == 3
    assert served_version(api, name, record) == 3

    ok(api.delete(path), 204)
    refused(api.post(f"{path}/predict", json={"records": [record]}), 404, "model_not_found")
    [latest, *_] = ok(api.get(f"{path}/decisions"))["items"]
    refused(api.get(f"/v1/decisions/{latest['id']}/replay"), 409, "not_replayable")
    assert api.fit(name=name, **loans_request)["version"] == 4

    actions = [a["action"] for a in ok(api.get("/v1/activity"))["items"] if name in a["subject"]]
    assert [actions.count(f"model.{a}") for a in ("fitted", "promoted", "deleted")] == [4, 5, 1]


@pytest.fixture(scope="module")
def stored(tmp_path_factory, loans):
    """A stopped server with three models and no datasets, and what its models answered."""
    with Service(tmp_path_factory.mktemp("stored")) as server:
        api, records, files, answers = server.api, loans.head(200).to_dicts(), {}, {}
        dataset_id = api.upload(loans)["id"]
        request = {"target": "approved", "favorable": "yes", "sensitive": "sex"}
        for name, options in {
            "aware": {},
            "blind": {"method": "group_blind"},
            "trees": {"learner": "boosting", "learner_options": {"trees": 10}},
        }.items():
            api.fit(name=name, dataset_id=dataset_id, **request, **options)
            [files[name]] = set(server.data_dir.glob("models/*")) - set(files.values())
            answers[name] = [p["score"] for p in api.predict(name, records)]
        ok(api.delete(f"/v1/datasets/{dataset_id}"), 204)
    return server, records, files, answers


def test_a_model_file_holds_only_plain_data(stored):
    def kinds(value):
        if isinstance(value, dict):
            value = [*value.keys(), *value.values()]
        if isinstance(value, list | tuple):
            return {kind for item in value for kind in kinds(item)}
        return {value.dtype.kind if isinstance(value, np.ndarray) else type(value)}

    for file in stored[2].values():
        content = joblib.load(file)
        assert content["format"] == 2
        assert kinds(content) <= {str, int, float, bool, type(None), "f", "i", "u", "b"}
        assert b"fairness" not in file.read_bytes()


def test_scores_survive_a_restart_to_the_last_bit_and_damage_stays_with_its_model(stored):
    server, records, files, answers = stored
    intact = files["trees"].read_bytes()
    files["trees"].write_bytes(intact[:-20])
    with server:
        damaged = server.api.post("/v1/models/trees/predict", json={"records": records})
        assert "'trees', version 1" in refused(damaged, 503, "model_damaged")
        ok(server.api.get("/health/ready"))
        ok(server.api.get("/v1/models/trees"))
        assert [p["score"] for p in server.api.predict("aware", records)] == answers["aware"]

        files["trees"].write_bytes(intact)
        for name, scores in answers.items():
            assert [server.api.predict(name, [r])[0]["score"] for r in records[:20]] == scores[:20]


def test_policy_can_forbid_rules_that_read_the_attribute(stored, loans):
    server, records, _, answers = stored
    with Service(server.folder, allow_group_aware="false") as strict:
        api, dataset_id = strict.api, strict.api.upload(loans)["id"]
        fit = {"name": "new", "target": "approved", "favorable": "yes", "sensitive": "sex"}
        seats = {"id_column": "applicant_id", "seats": 5}
        for response in (
            api.post("/v1/models", json={"dataset_id": dataset_id, **fit}),
            api.post("/v1/models/aware/predict", json={"records": records}),
            api.post("/v1/models/aware/batches", json={"dataset_id": dataset_id}),
            api.post("/v1/models/aware/recalibrations", json={"dataset_id": dataset_id}),
            api.post("/v1/models/aware/selections", json={"dataset_id": dataset_id, **seats}),
        ):
            assert "group_blind" in refused(response, 403, "group_aware_not_allowed")

        for sex in ({}, {"sex": "Male"}, {"sex": "never seen"}):
            sent = [{k: v for k, v in r.items() if k != "sex"} | sex for r in records]
            assert [p["score"] for p in api.predict("blind", sent)] == answers["blind"]


@pytest.mark.parametrize(
    ("limit", "allowed"),
    [("none", 1), ("selection", 1), ("training", 3), ("decision", 4)],
)
def test_the_operator_limits_how_far_a_rule_uses_the_attribute(stored, loans, limit, allowed):
    server, records, _, _ = stored
    with Service(server.folder, max_attribute_use=limit, no_worker=True) as limited:
        api = limited.api
        fit = {"name": "new", "dataset_id": api.upload(loans.head(100))["id"], **LOANS}
        methods = ("baseline", "gap_penalty", "group_blind", "thresholds")
        answers = [api.post("/v1/models", json=fit | {"method": each}) for each in methods]
        assert [each.status_code for each in answers] == [202] * allowed + [403] * (4 - allowed)
        assert all(f"MAX_ATTRIBUTE_USE={limit}" in each.text for each in answers[allowed:])
        for name, use, needs in (("blind", "training", 3), ("aware", "decision", 4)):
            assert ok(api.get(f"/v1/models/{name}"))["attribute_use"] == use
            served = api.post(f"/v1/models/{name}/predict", json={"records": records[:1]})
            assert served.status_code == (200 if allowed >= needs else 403)
