"""Fits the published packages for models.py, in an environment of their own (they need numpy<2)."""

import json
import sys
import time

import gmdh
import numpy as np
from anfis_toolbox import ANFISRegressor

data = np.load(sys.argv[1])
x, y, unseen = data["x"], data["y"], data["unseen"]
start = time.perf_counter()
if sys.argv[2] == "gmdh":
    model = gmdh.Mia().fit(x, y, k_best=8, test_size=0.3)
    seconds = time.perf_counter() - start
    size = sum("=" in line for line in model.get_best_polynomial().split("\n\n"))
else:
    model = ANFISRegressor(n_mfs=2, optimizer="hybrid", epochs=10, random_state=0).fit(x, y)
    seconds, size = time.perf_counter() - start, 2 ** x.shape[1]
print(json.dumps([seconds, size, np.ravel(model.predict(unseen)).tolist()]))
