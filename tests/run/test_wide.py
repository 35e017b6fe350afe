"""A Parquet file of many columns is measured without SQL, and gives what SQL gives."""

import math
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqcli
from dqcli.execution.strategies.frame import WideParquet
from dqcli.io.sources import open_sources

ROWS = 700


@pytest.fixture
def tasks(folder):
    draw = random.Random(5)

    def floats():
        odd = [None, math.nan, math.inf, -0.0, 0.1]
        return [draw.choice(odd) if draw.random() < 0.05 else draw.gauss(0, 3) for _ in range(ROWS)]

    def integers(low, high):
        return [draw.choice([None, low, high, draw.randint(low, high)]) for _ in range(ROWS)]

    columns = {f"f{at}": pa.array(floats()) for at in range(30)}
    columns |= {
        "single": pa.array(floats(), pa.float32()),
        "small": pa.array(integers(-128, 127), pa.int8()),
        "large": pa.array(integers(-(2**63), 2**63 - 1), pa.int64()),
        "unsigned": pa.array(integers(0, 2**64 - 1), pa.uint64()),
        "empty": pa.nulls(ROWS, pa.float64()),
        " Words ": pa.array([str(at % 9) for at in range(ROWS)]),
    }
    # A nested column shifts the leaves that follow it.
    table = pa.table({"pair": pa.array([{"a": 1.5, "b": 2.5}] * ROWS), **columns})
    pq.write_table(table, "t.parquet", row_group_size=300)
    return folder.tasks(
        "defaults: {definition: {table: t.parquet, column: '*'}}",
        A="method: amount",
        C="method: complete",
        R="method: range, range: [-5, 0.1]",
        U="method: unique",
    )


def outcomes(report):
    def rounded(value):
        return float(f"{value:.9g}") if isinstance(value, float) else value

    return [
        (r.id, r.status, r.error, r.examples, {k: rounded(v) for k, v in r.metrics.items()})
        for r in report.results
    ]


def test_it_gives_what_sql_gives(tasks, monkeypatch):
    quick = dqcli.run(tasks)
    assert not any('"f7"' in sql for sql in quick.statements)
    monkeypatch.setattr(open_sources, "_LONG_FOOTER", math.inf)
    in_sql = dqcli.run(tasks)
    assert any('"f7"' in sql for sql in in_sql.statements)
    assert outcomes(quick) == outcomes(in_sql)


def test_a_dry_run_shows_no_sql_for_its_numbers(tasks, folder):
    planned = folder.json("run", "--dry-run")
    assert "wide Parquet" in {scan["strategy"] for scan in planned["scans"]}
    assert not any('"f7"' in sql for sql in planned["sql"])


def test_a_file_that_is_cut_meanwhile_gives_errors(tasks, folder, monkeypatch):
    measure = WideParquet.run

    def after_a_cut(*arguments):
        with open("t.parquet", "r+b") as file:  # noqa: PTH123
            file.truncate(9000)
        return measure(*arguments)

    monkeypatch.setattr(WideParquet, "run", after_a_cut)
    assert {result.status for result in dqcli.run(tasks).results} == {"error"}
