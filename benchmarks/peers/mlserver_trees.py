"""MLServer with the XGBoost model in `model.json`."""

import sys
from pathlib import Path

from mlserver_start import start

start("mlserver_xgboost.XGBoostModel", Path("model.json"), port=int(sys.argv[1]))
