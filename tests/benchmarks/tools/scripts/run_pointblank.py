import json
import sys
from pathlib import Path

import pointblank as pb
from clock import timed


def load(data):
    """Read a file once; given its path, pointblank would read it again for every step."""
    if "://" in data:
        return pb.connect_to_table(data)
    import polars as pl

    return pl.read_csv(data) if data.endswith(".csv") else pl.read_parquet(data)


def add_step(plan, method, column, options):
    """Add the check to the plan, and name the metric that its failures count."""
    match method:
        case "complete":
            plan.col_vals_not_null(column)
            return "nulls"
        case "unique":
            plan.rows_distinct(column)
            return "repeated"
        case "range":
            plan.col_vals_between(column, *options["range"], na_pass=True)
            return "outside"
        case "code":
            plan.col_vals_in_set(column, [*options["values"], None])
        case "text":
            plan.col_vals_regex(column, f"^(?:{options['pattern']})$", na_pass=True)
    return "invalid"


def validate(table):
    plan = pb.Validate(table)
    steps = [(check[1], add_step(plan, *check)) for check in job["checks"]]
    failed = plan.interrogate(collect_extracts=False, collect_tbl_checked=False).n_failed()
    return [[*step, failed[number]] for number, step in enumerate(steps, 1)]


job = json.loads(Path(sys.argv[1]).read_text())
print(json.dumps(timed(validate, load(job["data"]), job["held"])))
