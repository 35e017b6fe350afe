"""Each scan takes the first strategy that applies, and a dry run names it."""

import duckdb
import pyarrow as pa
import pytest

import dqcli
from dqcli.arrays.numbers import NumberArray
from dqcli.execution import executor
from dqcli.execution.strategies import cost_estimates
from dqcli.io.sessions.session import Session
from dqcli.sql.elements import sql_text

ROWS = 120_000
PROFILE = "column: n, method: amount"
UNIQUE = "column: word, method: unique"
QUERY = "method: sql, query: SELECT max(n) FROM T, by: [shop]"


@pytest.fixture
def table(folder):
    columns = "i * 7 AS n, i / 3 AS x, 'w' || i AS word, i % 30 AS shop, i % 2 AS half"
    duckdb.sql(f"COPY (SELECT {columns} FROM range({ROWS}) t(i)) TO 't.parquet'")
    return "defaults: {definition: {table: t.parquet}}"


def strategies(report):
    return {scan["tests"][0].split()[0]: scan["strategy"] for scan in report["scans"]}


def sent_by_a_run(folder, monkeypatch):
    sent, execute = [], Session.execute

    def spy(session, connection, query):
        sent.append(sql_text(query, session.engine.dialect, with_values=True))
        return execute(session, connection, query)

    monkeypatch.setattr(Session, "execute", spy)
    folder.dq("run")
    return sent


def shown(report):
    return [sql.partition("\n")[2] for sql in report["sql"]]


def test_a_dry_run_names_the_strategies_and_shows_what_a_run_sends(folder, table, monkeypatch):
    folder.tasks(table, A=PROFILE, U=UNIQUE, C="column: x, method: complete", Q=QUERY)
    planned = folder.json("run", "--dry-run")
    assert strategies(planned) == {
        "A": "NumPy numbers",
        "U": "hashed keys",
        "C": "plain SQL",
        "Q": "sorted segments",
    }
    *queries, _stored = shown(planned)
    assert len(set(queries) & set(sent_by_a_run(folder, monkeypatch))) == 3
    assert "hashed keys. If any hashes repeat" in folder.dq("run", "--dry-run").out


def test_a_dry_run_says_that_a_query_runs_for_each_segment(folder, table):
    folder.tasks(table, Q=QUERY.replace("shop", "half"))
    (scan,) = folder.json("run", "--dry-run")["scans"]
    assert scan["strategy"] == "plain SQL"
    assert "finds the segments" in scan["note"]


def test_a_dry_run_names_the_strategies_of_a_database(folder, monkeypatch):
    monkeypatch.setattr(cost_estimates, "PREVIEW_ROWS", 2)
    folder.sqlite("c.db", "create table t(n int, word text); insert into t values (1,'a'), (2,'b')")
    source = "sources: {db: 'sqlite:///c.db'}\ndefaults: {definition: {table: t}}"
    folder.tasks(source, A=PROFILE, U=UNIQUE)
    planned = folder.json("run", "--dry-run")
    assert strategies(planned) == {"A": "two-pass", "U": "fingerprint"}
    assert all(scan["note"] for scan in planned["scans"])
    assert len(set(shown(planned)) & set(sent_by_a_run(folder, monkeypatch))) == 2


@pytest.mark.parametrize("on_frame", [False, True])
def test_a_fault_in_a_strategy_is_the_error_of_its_test_alone(folder, table, monkeypatch, on_frame):
    def broken(*_):
        raise ValueError

    monkeypatch.delenv("DQ_DEBUG", raising=False)
    monkeypatch.setattr(NumberArray, "moments", broken)
    tasks = folder.tasks(
        table.replace("t.parquet", "t") if on_frame else table,
        Bad=f"{PROFILE}, metrics: [stddev, p50]",
        Same=f"{PROFILE}, metrics: [p50]",
        Other="column: x, method: amount, metrics: [p50]",
    )
    frames = {"t": duckdb.sql("FROM 't.parquet'").to_arrow_table()} if on_frame else {}
    bad, same, other = dqcli.run(tasks, tables=frames).results
    assert "ValueError" in bad.error
    assert same.metrics["p50"] == 7 * (ROWS - 1) / 2
    assert other.metrics["p50"] == pytest.approx((ROWS - 1) / 6)


def test_decimals_too_long_for_arrays_are_left_to_sql(folder):
    values = f"SELECT (9999999999000000 + i)::DECIMAL(18, 2) AS n FROM range({ROWS}) t(i)"
    duckdb.sql(f"COPY ({values}) TO 't.parquet'")
    tasks = folder.tasks(A=f"table: t.parquet, {PROFILE}, metrics: [max, distinct]")
    (result,) = dqcli.run(tasks).results
    assert result.metrics["max"] == 9999999999000000 + ROWS - 1
    assert result.metrics["distinct"] == ROWS


@pytest.mark.parametrize(
    ("cells", "test"),
    [
        (pa.array([2**64 - 1, 1], pa.uint64()), "method: amount"),
        (pa.array([2**31 - 2, 0], pa.date32()), "method: range, range: [2020-01-01, null]"),
        (pa.array([b"\xff", b"a"]).view(pa.string()), "method: code"),
    ],
    ids=["long integer", "far date", "broken text"],
)
def test_values_that_arrays_cannot_hold_are_left_to_sql(folder, monkeypatch, cells, test):
    def outcome():
        (result,) = dqcli.run(tasks, tables={"t": pa.table({"v": cells})}).results
        return result.status, result.error, result.metrics

    tasks = folder.tasks(A=f"table: t, column: v, {test}")
    found = outcome()
    monkeypatch.setattr(executor, "STRATEGIES", [executor.PlainSql])
    assert found == outcome()
