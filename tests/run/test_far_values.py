"""Values that an engine holds, but that Python, or the engine's own sort, cannot hold whole."""

from decimal import Decimal
from math import nan

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from dqcli.execution.strategies import cost_estimates

ONE_TO_THREE = "(SELECT 1 AS seq UNION SELECT 2 UNION SELECT 3) AS numbers"


def execute(url, *statements):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def test_nanoseconds_with_a_zone_in_parquet(folder):
    day = 20_454 * 86_400 * 10**9
    times = pa.array([day + 1, day + 2, day - 1000, None], pa.timestamp("ns", "Europe/Paris"))
    pq.write_table(pa.table({"at": times}), "t.parquet")
    folder.tasks(
        "defaults: {definition: {table: t.parquet, column: at}}",
        U="method: unique",
        F="method: freshness",
        R="method: range, range: [2026-01-01, 9999-12-30]",
    )
    found = folder.run("--failures", "out", exit=1)
    assert (found["U"]["nulls"], found["U"]["duplicates"], found["R"]["toolow"]) == (1, 0, 1)
    assert found["F"]["newest"] == "2026-01-01T00:00:00Z"
    assert folder.rows("out/R.default.csv") == [{"at": "2025-12-31 23:59:59.999999"}]
    assert "column: at" in folder.dq("suggest", "t.parquet").out


@pytest.mark.parametrize("type", ["date", "timestamp", "timestamptz"])
@pytest.mark.parametrize("engine", ["postgresql", "duckdb"])
def test_times_beyond_the_calendar(folder, request, engine, type):
    times = ("infinity", "infinity", "20260-01-01", "2026-01-01", "0001-01-01")
    rows = ", ".join(f"(CAST('{time}' AS {type}))" for time in times)
    create = f"CREATE TABLE far_{type} AS SELECT * FROM (VALUES {rows}) AS t(x)"
    if engine == "postgresql":
        execute(url := request.getfixturevalue(engine), create)
    else:
        url = "duckdb:///t.duckdb"
        with duckdb.connect("t.duckdb") as database:
            database.execute(create)
    folder.tasks(
        f"sources: {{db: '{url}'}}\ndefaults: {{definition: {{table: far_{type}, column: x}}}}",
        U="method: unique",
        F="method: freshness",
        R="method: range, range: [2026-01-01, null]",
        S="method: complete, by: [x]",
    )
    fresh, ranged, *segments, unique = sorted(
        folder.json("run", "--failures", "out", exit=1)["results"], key=lambda found: found["id"]
    )
    assert (unique["metrics"]["nulls"], unique["metrics"]["duplicates"]) == (0, 1)
    assert fresh["metrics"]["newest"].startswith("2026-01-01")
    assert (ranged["metrics"]["toolow"], ranged["metrics"]["invalid"]) == (1, 3)
    assert sorted(segment["metrics"]["count"] for segment in segments) == [1, 1, 1, 2]


@pytest.fixture(params=["mariadb", pytest.param("mysql", marks=pytest.mark.mysql)])
def server(request):
    return request.getfixturevalue(request.param)


def test_texts_that_differ_past_the_length_that_mariadb_sorts_by(folder, server, monkeypatch):
    monkeypatch.setattr(cost_estimates, "PREVIEW_ROWS", 2)
    execute(
        server,
        "CREATE TABLE documents (body longtext)",
        f"INSERT INTO documents SELECT concat(repeat('p', 300000), seq) FROM {ONE_TO_THREE}",
    )
    folder.tasks(
        f"sources: {{db: '{server}'}}\ndefaults: {{definition: {{table: documents}}}}",
        U="column: body, method: unique",
        T="column: body, method: text, metrics: [distinct]",
    )
    found = folder.run()
    assert (found["U"]["duplicates"], found["T"]["distinct"]) == (0, 3)


@pytest.mark.parametrize("type", [pa.float32(), pa.float64()])
@pytest.mark.parametrize("values", [[1, 2, nan], [1, 1, nan]])
def test_a_nan_that_a_parquet_footer_does_not_count(folder, type, values):
    pq.write_table(pa.table({"x": pa.array(values, type)}), "t.parquet")
    folder.tasks(
        "defaults: {definition: {table: t.parquet}}",
        C="column: x, method: complete",
        A="column: x, method: amount",
        R="method: rule, holds: x IS NOT NULL",
    )
    found = folder.run("--failures", "out", exit=1)
    assert (found["C"]["nulls"], found["A"]["nulls"], found["A"]["invalid"]) == (1, 1, 0)
    assert found["R"]["violations"] == len(folder.rows("out/C.default.csv")) == 1


def test_a_parquet_decimal_too_long_for_duckdb_is_refused_and_not_rounded(folder):
    numbers = [Decimal(f"{'1' * 45}.{last}") for last in (1, 2)]
    columns = {"long": pa.array(numbers, pa.decimal256(50, 1)), "id": [1, 2]}
    pq.write_table(pa.table(columns), "t.parquet")
    folder.tasks(U="table: t.parquet, column: '*', method: unique")
    found = folder.run(exit=3)
    assert "over 38 digits" in found["U.long"]["error"]
    assert found["U.id"]["duplicates"] == 0


def test_a_key_of_several_texts_gets_the_sort_memory_that_it_needs(folder, server):
    execute(
        server,
        "CREATE TABLE letters (a longtext, b longtext, c longtext)",
        f"INSERT INTO letters SELECT seq DIV 2, 'b', 'c' FROM {ONE_TO_THREE}",
    )
    folder.tasks(f"sources: {{db: '{server}'}}", U="table: letters, key: [a, b, c], method: unique")
    assert folder.run("--failures", "out", exit=1)["U"]["duplicates"] == 1
    assert len(folder.rows("out/U.default.csv")) == 2
