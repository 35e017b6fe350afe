import json
import sys
from pathlib import Path

import dataframely as dy
import polars as pl
from clock import timed

COLUMN_TYPES = {pl.Int64: dy.Int64, pl.Float64: dy.Float64, pl.String: dy.String}


def translate(method, options):
    """A check's metric, the column's keywords for it, and the rules whose failures it counts."""
    match method:
        case "complete":
            return "nulls", {"nullable": False}, ["nullability"]
        case "unique":
            return "repeated", {"unique": True}, ["unique"]
        case "range":
            low, high = options["range"]
            return "outside", {"min": low, "max": high}, ["min", "max"]
        case "code":
            return "invalid", {"check": lambda cells: cells.is_in(options["values"])}, ["check"]
        case "text":
            return "invalid", {"regex": f"^(?:{options['pattern']})$"}, ["regex"]


def validate(frame):
    types = frame.schema
    keywords, wanted = {}, []
    for method, column, options in job["checks"]:
        metric, settings, rules = translate(method, options)
        keywords.setdefault(column, {"nullable": True}).update(settings)
        wanted.append((column, metric, [f"{column}|{rule}" for rule in rules]))
    for column, settings in keywords.items():
        if types[column].is_float():
            # Otherwise it adds two rules that no other tool is asked for.
            settings.update(allow_inf=True, allow_nan=True)
    columns = {name: COLUMN_TYPES[types[name]](**settings) for name, settings in keywords.items()}
    # The in-memory engine is the faster one here.
    _, failures = type("Checks", (dy.Schema,), columns).filter(frame, engine="in-memory")
    counts = failures.counts()
    return [[*key, sum(counts.get(rule, 0) for rule in rules)] for *key, rules in wanted]


job = json.loads(Path(sys.argv[1]).read_text())
frame = (pl.read_csv if job["data"].endswith(".csv") else pl.read_parquet)(job["data"])
print(json.dumps(timed(validate, frame, job["held"])))
