"""MLServer with a logistic model of `history.csv`, or one LightGBM model as large as ours.

Its request is a row that is already encoded, which spares it work that Evenhand does.
"""

import json
import os
import sys
from pathlib import Path

import joblib
import lightgbm
import pandas as pd
from mlserver_start import start
from sklearn.linear_model import LogisticRegression

port, learner = int(sys.argv[1]), sys.argv[2]
history = pd.read_csv("history.csv").drop(columns="applicant_id")
labels = history.pop("approved") == "yes"
rows = pd.get_dummies(history).fillna(0).astype(float)
rows = ((rows - rows.mean()) / rows.std()).to_numpy()

tensor = {"name": "x", "shape": [1, rows.shape[1]], "datatype": "FP64", "data": rows[0].tolist()}
Path("mlserver-request.json").write_text(json.dumps({"inputs": [tensor]}))
if learner == "logistic":
    joblib.dump(LogisticRegression().fit(rows, labels), "model.joblib")
    start("mlserver_sklearn.SKLearnModel", Path("model.joblib"), port=port)
else:
    settings = {"objective": "binary", "num_leaves": 24, "learning_rate": 0.08}
    lightgbm.train(settings, lightgbm.Dataset(rows, labels), 150).save_model("model.bst")
    os.environ["OMP_NUM_THREADS"] = "1"  # its fastest, for one row
    start("mlserver_lightgbm.LightGBMModel", Path("model.bst"), port=port)
