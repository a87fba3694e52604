"""An imported 300-tree XGBoost model: its outputs, and its rate beside MLServer on one file."""

import tempfile
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import xgboost

from benchmarks.harness import Measurement, peer_python, reference_data
from benchmarks.serving import READY, loads, peer_server
from tests.support.imports import imported, records_of
from tests.support.server import Server, ok

TREES, TOLERANCE, ROWS_PER_CALL = 300, 1e-6, 5_000


def run() -> list[Measurement]:
    table = pd.read_csv(reference_data() / "adult.csv")
    rows = table.drop(columns=["income", "sex", "race"])
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    model = xgboost.XGBClassifier(n_estimators=TREES, enable_categorical=True)
    expected = model.fit(rows, table["income"] == ">50K").predict_proba(rows)[:, 1]
    records = records_of(table)

    # MLServer gets a row that is already encoded, which spares it work that Evenhand does.
    codes = [
        float(own.cat.codes[0] if own.dtype == "category" else own[0]) for _, own in rows.items()
    ]
    tensor = {"name": "x", "shape": [1, len(codes)], "datatype": "FP32", "data": codes}
    infer = {"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}

    with tempfile.TemporaryDirectory() as name, Server(Path(name) / "evenhand") as server:
        folder, api = Path(name), server.api
        model.save_model(folder / "model.json")
        spec = {"name": "loans", "higher_is_favorable": True, "selection_rate": 0.25}
        imported(api, (folder / "model.json").read_bytes(), table, **spec)
        calls = (records[at : at + ROWS_PER_CALL] for at in range(0, len(records), ROWS_PER_CALL))
        outputs = [each["output"] for call in calls for each in api.predict("loans", call)]
        python = peer_python("mlserver-xgboost")
        with peer_server(python, "mlserver_trees.py", folder, READY) as url:
            theirs = (f"{url}/v2/models/loans/infer", infer)
            answer = ok(httpx.post(theirs[0], json=infer, trust_env=False))
            assert abs(answer["outputs"][0]["data"][1] - expected[0]) < TOLERANCE
            predict = (f"{server.url}/v1/models/loans/predict", {"records": records[:1]})
            ours, peer = loads(folder, predict, theirs)

    difference = float(np.abs(outputs - expected.astype(float)).max())
    ratio = ours.per_second / peer.per_second
    return [
        Measurement(
            f"An imported {TREES}-tree XGBoost model: largest difference in {len(rows):,} outputs",
            f"{difference:.1g}",
            "XGBoost's `predict_proba`",
            target=f"{TOLERANCE:g} or less",
            met=difference <= TOLERANCE,
        ),
        Measurement(
            "Its predictions, with the log on",
            str(ours),
            f"MLServer: {peer}",
            f"{ratio:.2f}",
            "2 or more",
            ratio >= 2,
        ),
    ]
