"""Merged batches against the whole, and against NumPy, on every engine."""

import json
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise
from random import Random

import numpy as np
import pytest

import dqcli
from dqcli.methods.registry import METHODS
from tests.conformance.cases import Table
from tests.conformance.engines import EVERY_ENGINE

TYPES = {"whole": "int", "price": "decimal(12,4)", "ratio": "double", "word": "text", "day": "date"}
NUMBERS = ["whole", "price", "ratio"]
SHARES = {"completeness": {"at_least": 0}, "compliance": {"at_least": 0}}
DEFINITIONS = {
    "amount": {"column": NUMBERS, "bins": [-1, 0.5, 100]},
    "text": {"column": "word", "pattern": "a.", "length": [1, 2]},
    "range": {"column": "day", "range": ["2026-01-03", None]},
    "code": {"column": ["word", "whole"], "values": ["a", "1"]},
    "complete": {"column": "price"},
    "unique": {"column": "word"},
    "dependency": {"key": ["word"], "column": "whole"},
    "freshness": {"column": "day"},
    "rule": {"holds": "whole > 0"},
    "sql": {"query": "SELECT max(whole) FROM T"},
    "schema": {"columns": {"whole": "any"}},
    "size": {},
    "correlation": {"column": "ratio", "against": "price"},
}
UNMERGEABLE = {"duplicates", "conflicts", "value", "missing", "mistyped", "extra"}


def record(engine, folder, columns, tasks, batch, tag="default"):
    table = Table("t", **{name: (TYPES[name], *values) for name, values in columns.items()})
    sources = {"sources": {engine.name: engine.url}} if engine.url else {}
    defaults = {"definition": engine.put(table)}
    path = folder.write("tasks.yaml", json.dumps({**sources, "defaults": defaults, "tasks": tasks}))
    options = {"batch": batch, "tag": tag, "now": "2026-06-01", "store": ".dq/metrics.sqlite"}
    results = dqcli.run(path, tables=engine.tables, **options).to_dict()["results"]
    assert [result["error"] for result in results if result["error"]] == []
    return results


def task(method, expect=None, **keys):
    return {"id": method, "definition": {"method": method, **keys}, "expect": expect}


def merged(folder, *arguments):
    return folder.json("history", "--merge", *arguments)["results"]


def few_values(random, rows):
    pools = {
        "whole": [n * 10 ** random.choice([0, 18]) for n in range(-4, 5)],
        "price": [Decimal(random.randint(-(10**8), 10**8)).scaleb(-4) for _ in range(30)],
        "ratio": [1e6 + random.lognormvariate(0, 3) for _ in range(50)],
        "word": ["a", "ab", "aé", "abc", "B", "😀"],
        "day": [date(2026, 1, 1) + timedelta(n) for n in range(9)],
    }
    return {name: random.choices([*pool, None], k=rows) for name, pool in pools.items()}


def test_the_property_covers_every_method_that_needs_no_second_table():
    assert {*DEFINITIONS, "reference"} == set(METHODS)


@pytest.mark.parametrize("by", [[], ["word"]])
@pytest.mark.parametrize("engine", EVERY_ENGINE, indirect=True)
def test_merged_parts_equal_the_whole(engine, folder, by):
    random = Random(f"{engine.name}{by}")
    columns = few_values(random, 60)
    tasks = [task(name, **keys) for name, keys in DEFINITIONS.items()]
    for each in tasks[:4]:
        each["expect"] = SHARES | ({"p99.9": {"above": 0}} if each["id"] == "amount" else {})
        each["definition"]["by"] = by
    cuts = [0, *sorted(random.sample(range(1, 60), 2)), 60]
    for start, end in pairwise(cuts):
        part = {name: values[start:end] for name, values in columns.items()}
        record(engine, folder, part, tasks, str(start))
    whole = record(engine, folder, columns, tasks, "all", "whole")
    found = {(r["id"], str(r["segment"])): r for r in merged(folder, "--tag", "default")}
    assert len(found) == len(whole)
    for expected in whole:
        result = found[expected["id"], str(expected["segment"])]
        assert result["approximate"] == []
        for name, value in expected["metrics"].items():
            value = None if name in UNMERGEABLE else value
            close = pytest.approx(value, rel=1e-9, abs=1e-9) if isinstance(value, float) else value
            assert result["metrics"][name] == close, (expected["id"], name)


@pytest.mark.parametrize("engine", EVERY_ENGINE, indirect=True)
def test_sketches_come_close_and_say_so(engine, folder):
    random = Random(1)
    tasks = [task("amount", column=["price", "ratio"]), task("text", column="word")]
    everything = {"price": [], "ratio": [], "word": []}
    for batch, rows in enumerate([5000, 3, 2600]):
        drawn = [random.randrange(9000) + 2000 * batch for _ in range(rows)]
        columns = {
            "price": [Decimal(n).scaleb(-2) for n in drawn],
            "ratio": [0.0 if n % 5 < 2 else 1.001**n for n in drawn],
            "word": ["common" if n % 10 == 0 else f"w{n}" for n in drawn],
        }
        record(engine, folder, columns, tasks, str(batch))
        for name, values in columns.items():
            everything[name] += values
    for result, values in zip(merged(folder), everything.values(), strict=True):
        metrics = result["metrics"]
        percentiles = [name for name in metrics if name[1:].isdigit()]
        assert result["approximate"] == ["distinct", *percentiles, "topten"]
        assert metrics["distinct"] == pytest.approx(len(set(values)), rel=0.07)
        for name in percentiles:
            share = int(name[1:]) / 100
            low, high = np.quantile(np.array(values, float), [share - 0.005, share + 0.005])
            assert low <= metrics[name] <= high
    assert metrics["topten"][0] == ["common", values.count("common")]
    sizes = folder.query(".dq/metrics.sqlite", "SELECT length(states) FROM dq_outcomes")
    assert max(sizes)[0] < 22_000


def test_sketches_of_two_engines_merge_rightly_or_not_at_all(engine_named, folder, monkeypatch):
    tasks = [task("amount", column="whole"), task("text", column="word")]
    columns = {"whole": range(3000), "word": [f"w{n}" for n in range(3000)]}
    for name in ("csv", "duckdb", "pandas", "arrow"):
        record(engine_named(name), folder, columns, tasks, name)
    monkeypatch.setattr("dqcli.execution.strategies.cost_estimates.FEWEST_ROWS", 0)
    record(engine_named("parquet"), folder, columns, tasks, "arrays")
    assert [r["metrics"]["distinct"] for r in merged(folder)] == [pytest.approx(3000, rel=0.06)] * 2

    record(engine_named("sqlite"), folder, columns, tasks, "sqlite")
    amount, text = merged(folder)
    assert amount["metrics"]["p50"] == pytest.approx(1500, abs=15)
    assert (amount["metrics"]["distinct"], text["metrics"]["distinct"]) == (None, None)
    assert "distinct cannot be merged" in text["note"]


@pytest.mark.parametrize("engine", EVERY_ENGINE, indirect=True)
def test_serial_numbers_are_hashed_as_evenly_as_any(engine, folder):
    tasks = [task("amount", column=["whole", "ratio"]), task("text", column="word")]
    for start in (0, 4000):
        serials = range(start, start + 8000)
        words = [f"id-{number:06}" for number in serials]
        columns = {"whole": serials, "ratio": [n / 4 for n in serials], "word": words}
        record(engine, folder, columns, tasks, str(start))
    for result in merged(folder):
        assert result["metrics"]["distinct"] == pytest.approx(12_000, rel=0.07)
