"""`python -m tests.system.releases.record` keeps what this version stores and offers.

Run it once for each release. It never replaces an earlier record.
"""

import json
import lzma
import re
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

import lightgbm
import xgboost

from service.demo.population import loan_applications
from tests.support.imports import imported
from tests.support.server import Api, Server, ok
from tests.system.releases.surface import surface

KEY = "the-key-of-a-recorded-release"
MODELS = {
    "logistic": {},
    "lottery": {"features": ["late_payments"], "ties": "lottery", "id_column": "applicant_id"},
    "boosting": {"learner": "boosting", "learner_options": {"trees": 3, "leaves": 4}},
    "score": {"learner": "score", "score_column": "debt_ratio"},
    "svm": {"learner": "svm", "method": "baseline"},
    "blind": {"method": "group_blind"},
    "bayes": {"method": "two_naive_bayes"},
    "remover": {"method": "prejudice_remover"},
    "penalty": {"method": "gap_penalty", "directions": {"income": "higher"}},
}


def use_everything(api, approver):
    """Store one of each thing, and return what the service then answers."""
    applicants = loan_applications(300, seed=5)
    data = {"dataset_id": api.upload(applicants.write_csv(separator=";"), decimal=".")["id"]}
    task = {**data, "target": "approved", "favorable": "yes", "sensitive": "sex"}
    request = {"records": applicants.head(12).to_dicts(), "id_column": "applicant_id"}
    predictions = {}
    for name, options in MODELS.items():
        api.fit(name=name, **task, **options)
        predictions[name] = api.predict(name, **request, explain=True)
    for name, content in _models_made_elsewhere(applicants).items():
        imported(api, content, data["dataset_id"], name=name, selection_rate=0.5)
        predictions[name] = api.predict(name, **request, explain=True)

    model = "/v1/models/logistic"
    ok(api.put(f"{model}/reasons", json={"income": {"code": "R01", "text": "Income is low"}}))
    final_word = {"favorable": True, "reason": "A guarantor was offered"}
    decision = f"/v1/decisions/{api.predict('logistic', **request)[0]['decision_id']}"
    api.post(f"{decision}/reviews", json=final_word).raise_for_status()
    api.predict("svm", [request["records"][0] | {"applicant_id": "gone"}], id_column="applicant_id")
    receipt = ok(api.post("/v1/erasures", json={"applicant_id": "gone"}))
    api.run_job(f"{model}/recalibrations", **data)
    outcome = {"applicant_id": "A-000001", "outcome": "yes"}
    ok(api.post(f"{model}/outcomes", json={"outcomes": [outcome]}))
    seats = {**data, "id_column": "applicant_id", "seats": 9, "per": "housing"}
    made = [
        *_change_a_model(api, approver, task),
        decision,
        f"/v1/erasures/{receipt['id']}",
        api.run_job("/v1/searches", **task, incumbent={"model": "trees"}, max_fits=3).url.path,
        api.run_job(f"{model}/batches", **data).url.path.removesuffix("/decisions"),
        api.run_job("/v1/comparisons", **task, tolerances=[0]).url.path,
        api.post(f"{model}/selections", json=seats).headers["location"],
        *(
            f"/v1/audits/{api.audit(**source)['id']}"
            for source in (
                {
                    **data,
                    "decision": "approved",
                    "favorable": "yes",
                    "sensitive": ["sex", "housing"],
                    "controls": ["income"],
                    "id_column": "applicant_id",
                },
                {"model": "logistic"},
            )
        ),
    ]
    lists = ("datasets", "models", "jobs", "audits", "activity", "models/blind/decisions")
    paths = [*made, f"{model}/versions", *(f"/v1/{name}" for name in lists)]
    answers = {path: ok(api.get(path)) for path in paths}
    return {"request": request, "predictions": predictions, "answers": answers, "task": task}


def _change_a_model(api, approver, task):
    model = "/v1/models/changed"
    for exclude in ([], ["purpose"]):
        api.fit(name="changed", exclude=exclude, **task)
    backtest = api.run_job(f"{model}/versions/2/backtests", dataset_id=task["dataset_id"])
    ok(approver.post(f"{model}/versions/2/approvals", json={"note": "Backtest read"}), 201)
    ok(api.put(f"{model}/live", json={"version": 2, "reason": "One input fewer"}))
    ok(api.put(f"{model}/schedule", json={"period": "year"}))
    return [backtest.url.path, f"{model}/versions/2/history", f"{model}/schedule"]


def _models_made_elsewhere(applicants):
    X, declined = (
        applicants.select("income", "debt_ratio").to_pandas(),
        applicants["approved"] == "no",
    )
    trees = xgboost.XGBClassifier(n_estimators=3).fit(X, declined)
    leaves = lightgbm.LGBMClassifier(n_estimators=3, verbosity=-1).fit(X, declined)
    return {
        "points": "feature,from,to,value,points\nincome,,5e4,,9\nincome,5e4,,,1\nincome,,,,5\n",
        "trees": bytes(trees.get_booster().save_raw("json")),
        "leaves": leaves.booster_.model_to_string(),
    }


def main():
    archive = Path(__file__).with_name(f"{version('evenhand')}.tar.xz")
    with tempfile.TemporaryDirectory() as name, tarfile.open(archive, "x:xz") as tar:
        folder = Path(name)
        with Server(folder, api_key=KEY, id="worker") as server:
            made = server.cli("keys", "create", "--name", "validation", "--role", "approver")
            approver = Api(server.url, re.search(r"eh_\S+", made.stdout)[0])
            (folder / "expected.json").write_text(json.dumps(use_everything(server.api, approver)))
            public = json.dumps(surface(ok(server.api.get("/openapi.json"))))
            server.cli("backup", "backup.zip").check_returncode()
            server.stop()
        for member in ("data", "backup.zip", "expected.json"):
            tar.add(folder / member, member)
    name = archive.name.replace(".tar.", ".surface.json.")
    archive.with_name(name).write_bytes(lzma.compress(public.encode()))


if __name__ == "__main__":
    main()
