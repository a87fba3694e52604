"""Models to import, trained by the real libraries, and the calls that import them."""

import json

import numpy as np
import pandas as pd

from tests.support.server import ok

SCORECARD = """feature,from,to,value,points
,,,,50
income,,40000,,0
income,40000,80000,,10
income,80000,,,25
income,,,,-5
housing,,,own,12
housing,,,mortgage,8
housing,,,rent,0
housing,,,,-3
"""


def borrowers(rows=400, seed=0):
    """Categories of text, of whole numbers and in order, a flag, and gaps in three columns."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt ratio": random.normal(0.4, 0.2, rows),
            "grade": pd.Categorical(random.choice([*"CBA"], rows), [*"CBA"], ordered=True),
            "income": np.where(random.random(rows) < 0.1, np.nan, random.gamma(5, 1e4, rows)),
            "region": pd.Categorical(random.choice(["west", "Nord", "east", "NA", None], rows)),
            "term": pd.Categorical(random.choice([60, 12, 36], rows)),
            "insured": random.random(rows) < 0.5,
        }
    )
    risk = 4 * frame["debt ratio"] + frame["income"].isna() + (frame["region"] == "east")
    risk += (frame["term"] == 36) - frame["grade"].cat.codes / 2 - frame["insured"]
    defaulted = (risk + random.logistic(size=rows) > 2).astype(int)
    sex = np.where(random.random(rows) < 0.2 + frame["debt ratio"], "F", "M")
    return frame, defaulted, frame.assign(defaulted=defaulted, sex=sex, id=range(rows))


def records_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def post_import(api, content, file_name="model", **spec):
    spec = {"sensitive": "sex", "higher_is_favorable": False} | spec
    data = {"spec": json.dumps({name: own for name, own in spec.items() if own is not None})}
    return api.post("/v1/imports", files={"file": (file_name, content)}, data=data)


def import_job(api, content, table, **spec):
    """Upload `table`, unless it is a dataset's id, and return the import's ended job."""
    if isinstance(table, pd.DataFrame):
        table = api.upload(table.to_csv(index=False))["id"]
    return api.wait(ok(post_import(api, content, dataset_id=table, **spec), 202))


def imported(api, content, table, **spec):
    job = import_job(api, content, table, **spec)
    assert job["status"] == "succeeded", job["error"]
    return ok(api.get(job["result_url"]))


def warning_codes(answer):
    return {warning["code"] for warning in answer["warnings"]}
