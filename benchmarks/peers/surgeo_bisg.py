"""Time surgeo's BISG on applicants that are already in memory, with its tables already loaded."""

import json
import sys
import time

import pandas as pd
import surgeo

people = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
model = surgeo.SurgeoModel()
seconds = []
for _ in range(3):
    began = time.perf_counter()
    found = model.get_probabilities(people["surname"], people["zip"])
    seconds.append(time.perf_counter() - began)
black = found["black"].head(10_000).fillna(-1).tolist()
print(json.dumps({"seconds": sorted(seconds)[1], "black": black}))
