"""Soda's command, on a contract whose thresholds are the expected answers.

The command does not print what a `metric` check measured, so its agreement is shown by passing.
"""

import re

import duckdb
import sqlalchemy
import yaml

from tests.benchmarks.checks import TOLERANCE, expected_answers, metrics, one_by_one
from tests.benchmarks.data import create_view
from tests.benchmarks.race import BenchmarkFailed, Contender
from tests.benchmarks.tools.environments import program

# Soda's checks measure single numbers, so it is spared lists and the extremes of text.
OMITS = ["repeated", "topten", "frequencies"]
AGGREGATES = {
    "min": "min",
    "max": "max",
    "sum": "sum",
    "mean": "avg",
    "minlength": "min_length",
    "maxlength": "max_length",
}


def contender(folder, data, checks, respell=str):
    source, dataset = _postgresql(data) if data.url else _file(folder, data.file)
    contract = _contract(checks, expected_answers(data.file, checks), respell)
    (folder / "source.yml").write_text(yaml.safe_dump({"name": "source", **source}))
    (folder / "contract.yml").write_text(yaml.safe_dump({"dataset": dataset, **contract}))
    count = sum(len(part.get("checks", [])) for part in [contract, *contract["columns"]])

    def verify(output):
        if not re.search(rf"\| Passed +\| +{count} \|", output):
            raise BenchmarkFailed(f"Soda did not pass all {count} checks:\n{output[-3000:]}")

    command = [
        program("soda", "soda"),
        "contract",
        "verify",
        "-ds",
        "source.yml",
        "-c",
        "contract.yml",
    ]
    return Contender("Soda", command, tool="soda", verify=verify)


def in_postgresql(folder, data, checks):
    """PostgreSQL has no aggregate for entropy, so there Soda is spared that too."""

    def respell(sql):
        percentiles = r"percentile_cont(array\2) within group (order by \1))"
        sql = re.sub(r"quantile_cont\((\w+), (\[.*?\])\)", "(" + percentiles, sql)
        return "" if sql.startswith("entropy") else sql

    return contender(folder, data, checks, respell)


def _postgresql(table):
    url = sqlalchemy.make_url(table.url)
    connection = url.translate_connect_args(username="user")
    return {
        "type": "postgres",
        "connection": connection,
    }, f"source/{url.database}/public/{table.name}"


def _file(folder, file):
    """Soda copies a file that it is given into a table; a view spares it that for Parquet."""
    database, table = file, file.stem
    if file.suffix == ".parquet":
        database, table = folder / "views.duckdb", "data"
        with duckdb.connect(database) as db:
            create_view(db, file)
    return {"type": "duckdb", "connection": {"database": str(database)}}, f"source/main/{table}"


def _contract(checks, expected, respell):
    by_column, on_dataset = {}, []
    for method, column, options in one_by_one(checks):
        for metric, sql in metrics(method, column, options).items():
            answer = expected[column, metric]
            if metric in OMITS or isinstance(answer, str) or not respell(sql):
                continue
            kind, keys = _check(metric, options, respell(sql))
            keys |= {"qualifier": f"{column}_{metric}", "threshold": _threshold(answer)}
            place = on_dataset if kind == "metric" else by_column.setdefault(column, [])
            place.append({kind: keys})
    columns = [{"name": name, "checks": listed} for name, listed in by_column.items()]
    return {"columns": columns} | ({"checks": on_dataset} if on_dataset else {})


def _check(metric, options, sql):
    """Soda's own kind of check where it has one, and else SQL, which joins the same scan."""
    match metric, options:
        case "nulls", _:
            return "missing", {}
        case "duplicates", _:
            return "duplicate", {}
        case "outside", {"range": [low, high]}:
            return "invalid", {"valid_min": low, "valid_max": high}
        case "invalid", {"values": values}:
            return "invalid", {"valid_values": values}
        case "invalid", {"pattern": pattern}:
            return "invalid", {"valid_format": {"name": "pattern", "regex": f"^(?:{pattern})$"}}
    if metric in AGGREGATES:
        return "aggregate", {"function": AGGREGATES[metric]}
    return "metric", {"expression": sql}


def _threshold(answer):
    if isinstance(answer, int):
        return {"must_be": answer}
    margin = TOLERANCE * (abs(answer) or 1)
    bounds = {"greater_than_or_equal": answer - margin, "less_than_or_equal": answer + margin}
    return {"must_be_between": bounds}
