"""Types that only some engines have, and figures at the edge of what floats hold."""

import sqlite3
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from math import nextafter
from random import Random
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

import dqcli
from tests.conformance import oracle


def measured(folder, frame, **tasks):
    path = folder.tasks(**{name: f"table: t, {task}" for name, task in tasks.items()})
    return {result.id: result for result in dqcli.run(path, tables={"t": frame}).results}


def test_money_is_numbers(folder, postgresql):
    with sa.create_engine(postgresql, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(
            "CREATE TABLE prices AS SELECT CAST(m AS money) AS m "
            "FROM unnest(ARRAY[1234.5, -0.25, 0, 1234.5, NULL]) AS m"
        )
    on = "source: db, table: prices, column: m"
    folder.write("known.csv", "m\n1234.50\n0\n")
    folder.tasks(
        f"sources: {{db: '{postgresql}'}}",
        A=f"{on}, method: amount",
        C=f"{on}, method: code",
        U=f"{on}, method: unique",
        R=f"{on}, method: range, range: [0, null] | execution: {{load: {{type: latest, watermark: m}}}}",
        K=f"{on}, method: reference, references: {{table: known.csv, column: m}}",
        S="source: db, table: prices, method: rule, holds: m >= 0::money",
    )
    found = folder.run("--failures", "out", exit=1)
    assert [found["A"][name] for name in ("min", "sum", "invalid")] == [-0.25, 2468.75, 0]
    assert found["C"]["frequencies"] == [["1234.5", 2], ["-0.25", 1], ["0", 1]]
    assert found["U"]["duplicates"] == found["R"]["toolow"] == found["K"]["orphans"] == 1
    assert found["S"]["violations"] == 1
    assert folder.rows("out/K.default.csv") == [{"m": "-0.25"}]


@pytest.mark.parametrize("type", ["INTEGER", "REAL", "NUMERIC", "BOOLEAN"])
@pytest.mark.parametrize("collation", ["NOCASE", "RTRIM"])
def test_a_collation_does_not_fold_the_text_in_a_column_of_numbers(folder, type, collation):
    with closing(sqlite3.connect("t.db")) as database, database:
        database.execute(f"CREATE TABLE t (x {type} COLLATE {collation}, k INTEGER)")
        database.executemany("INSERT INTO t VALUES (?, 1)", [(1,), ("a",), ("A",), ("a ",)])
    on = "source: db, table: t"
    folder.tasks(
        "sources: {db: 'sqlite:///t.db'}",
        U=f"{on}, method: unique, column: x",
        K=f"{on}, method: unique, key: [k, x]",
        D=f"{on}, method: dependency, key: [k], column: x",
        B=f"{on}, method: size, by: x",
    )
    results = folder.json("run", exit=1)["results"]
    assert [result["metrics"].get("duplicates") for result in results[:2]] == [0, 0]
    assert results[2]["metrics"]["conflicts"] == 3
    assert len(results[3:]) == 4


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_narrow_floats_go_by_their_shortest_decimal(folder, dtype):
    frame = pd.DataFrame({"x": np.array([0.1, 0.1, 0.7, -2.3, np.nan], dtype)})
    found = measured(
        folder,
        frame,
        A="column: x, method: amount | expect: {min: {above: -2.3}, max: {at_most: 0.7}}",
        C="column: x, method: code",
    )
    amount = found["A"]
    assert [amount.metrics[name] for name in ("min", "p50", "max", "nulls")] == [-2.3, 0.1, 0.7, 1]
    assert amount.examples == {"min": [-2.3]}
    assert found["C"].metrics["frequencies"] == [["0.1", 2], ["-2.3", 1], ["0.7", 1]]


def test_a_bound_parts_4_byte_floats_as_it_does_their_decimals(folder):
    random = Random(0)
    values = [oracle.Single(random.uniform(-9, 9) * 10 ** random.randint(-5, 9)) for _ in range(8)]
    limits = [
        limit
        for value in values
        for limit in (value, float(np.float32(value)), nextafter(value, 0), value * (1 + 1e-9))
    ]
    tasks = {
        f"T{at}": f"column: x, method: range, range: [{limit!r}, {limit!r}]"
        for at, limit in enumerate(limits)
    }
    found = measured(folder, pa.table({"x": pa.array(values, pa.float32())}), **tasks)
    assert [(r.metrics["toolow"], r.metrics["toohigh"]) for r in found.values()] == [
        (sum(v < limit for v in values), sum(v > limit for v in values)) for limit in limits
    ]


@pytest.mark.parametrize("load", ["", " | execution: {limit: 9}"], ids=["arrays", "sql"])
@pytest.mark.parametrize("size", [1e-170, 1e-160, 1e170])
def test_a_correlation_that_floats_cannot_hold_is_refused(folder, load, size):
    frame = {"x": [size, 2 * size, 4 * size], "y": [1.0, 2.0, 4.0]}
    (found,) = measured(
        folder, frame, C=f"column: x, against: y, method: correlation{load}"
    ).values()
    assert found.status == "error"


def test_the_merged_spread_of_tiny_numbers_is_not_0(folder):
    folder.tasks(A="table: t.csv, column: x, method: amount")
    for batch in "12":
        folder.write("t.csv", f"x\n{batch}e-170\n")
        folder.run("--batch", batch)
    (merged,) = folder.json("history", "--merge")["results"]
    assert (merged["metrics"]["count"], merged["metrics"]["stddev"]) == (2, None)


DRAWS = {
    "whole": lambda random: random.randint(-9, 9) * 10 ** random.randint(0, 14),
    "float": lambda random: random.choice([0.0, -0.0, 1.0, 0.1]) * 10.0 ** random.randint(-9, 20),
    "decimal": lambda random: Decimal(random.randint(-99, 99)).scaleb(-random.randint(2, 3)),
    "cents": lambda random: Decimal(random.randint(-(10**5), 10**5)).scaleb(-2),
    "flag": lambda random: random.random() < 0.5,
    "word": lambda random: random.choice(["", "a", "A", "é|", "1.5", "007", "x\n", " "]),
    "day": lambda random: date(2026, 1, 1) + timedelta(random.randint(-999, 999)),
    "moment": lambda random: datetime(2026, 1, 1) + timedelta(seconds=random.randint(0, 9999) / 8),
    "clock": lambda random: time(random.randrange(24), 0, 0, random.choice([0, 1, 500_000])),
    "bytes": lambda random: random.randbytes(random.randint(0, 3)),
    "uuid": lambda random: UUID(int=random.getrandbits(128)),
    "single": lambda random: oracle.Single(random.random() * 10 ** random.randint(-6, 12)),
}


@pytest.mark.parametrize("seed", range(25))
def test_a_sample_of_a_frames_whole_rows_is_the_oracles(folder, seed):
    random, size = Random(seed), 40
    columns = {"n": list(range(size))}
    for name in random.sample(list(DRAWS), 4):
        nulls = random.choice([0, 0, 0.3, 1])
        columns[name] = [
            None if random.random() < nulls else DRAWS[name](random) for _ in range(size)
        ]
    frame = pd.DataFrame(columns).astype({"single": "float32"} if "single" in columns else {})
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    expected = sorted(str(row["n"]) for row in oracle.sample(rows, 0.5, sorted(columns)))
    (found,) = measured(
        folder, frame, S="column: n, method: code | execution: {sample: 0.5}"
    ).values()
    assert sorted(code for code, _ in found.metrics["frequencies"]) == expected, list(columns)


def test_a_files_exponents_do_not_change_its_sample(folder):
    numbers = {at: 1_000_001.0 + at for at in range(40)}
    folder.write("t.csv", "n,x\n" + "".join(f"{at},{x:E}\n" for at, x in numbers.items()))
    folder.tasks(S="table: t.csv, column: n, method: code | execution: {sample: 0.5}")
    rows = oracle.sample([{"n": at, "x": x} for at, x in numbers.items()], 0.5, ["n", "x"])
    assert {code for code, _ in folder.run()["S"]["frequencies"]} == {str(r["n"]) for r in rows}
