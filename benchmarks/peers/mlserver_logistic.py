"""MLServer with a logistic model of `history.csv`.

Its request is a row that is already encoded, which spares it work that Evenhand does.
"""

import json
import sys
from pathlib import Path

import joblib
import pandas as pd
from mlserver_start import start
from sklearn.linear_model import LogisticRegression

history = pd.read_csv("history.csv").drop(columns="applicant_id")
labels = history.pop("approved") == "yes"
rows = pd.get_dummies(history).fillna(0).astype(float)
rows = ((rows - rows.mean()) / rows.std()).to_numpy()

joblib.dump(LogisticRegression().fit(rows, labels), "model.joblib")
tensor = {"name": "x", "shape": [1, rows.shape[1]], "datatype": "FP64", "data": rows[0].tolist()}
Path("mlserver-request.json").write_text(json.dumps({"inputs": [tensor]}))
start("mlserver_sklearn.SKLearnModel", Path("model.joblib"), port=int(sys.argv[1]))
