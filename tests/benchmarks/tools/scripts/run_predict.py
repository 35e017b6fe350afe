"""`run_predict.py KIND` prints, to standard error, the median seconds of a 100-row `predict`."""

import statistics
import sys
import timeit

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from dqcli import Assertion
from dqcli.sklearn import DQPipeline

random = np.random.default_rng(0)
trips = pd.DataFrame(
    {
        "id": random.permutation(1000),
        "km": random.lognormal(3, 0.5, 1000),
        "day": pd.date_range("2026-01-01", periods=1000).strftime("%Y-%m-%d"),
    }
)
steps = [
    ("scale", make_column_transformer((StandardScaler(), ["km"]))),
    ("model", LogisticRegression()),
]
inputs = (
    Assertion("error")
    .is_complete("id")
    .is_unique("id")
    .is_positive("km")
    .has_pattern("day", r"\d{4}-\d\d-\d\d")
    .has_quantile("km", 0.5, lambda q: q < 40)
)
model = DQPipeline(steps, input_assertion=inputs) if sys.argv[1] == "checked" else Pipeline(steps)
model.fit(trips, trips.km > 30)
batch = trips.head(100)
print(model.predict(batch).tolist())
seconds = timeit.repeat(lambda: model.predict(batch), "gc.enable()", repeat=300, number=1)
print(statistics.median(seconds), file=sys.stderr)
