"""`dq` holds no lock that it is done with, and waits for none while it holds another."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

import dqcli
from dqcli.io.sessions.lock_waits import LockWait
from dqcli.io.sessions.session import Session
from dqcli.sql.timeouts import Watchdog
from tests.waiting import wait_until

REFERENCE = "table: t, column: x, method: reference, references: {table: parent, column: x}"


def sleeping(db, seconds, table="t"):
    sleep = f"count(*) FROM pg_sleep({seconds})" if db.is_postgresql else f"sleep({seconds})"
    return f"table: {table}, method: sql, query: 'SELECT {sleep}'"


def test_a_finished_table_can_be_altered(folder, db):
    db.run("CREATE TABLE slow (x int)")
    folder.tasks(db.source(), A="table: t, method: size", S=sleeping(db, 900, "slow"))
    with folder.start("run") as process:
        try:
            db.wait_for("sleep(")
            db.run("ALTER TABLE t ADD y int")
            assert process.poll() is None
        finally:
            process.terminate()


@pytest.mark.parametrize(
    "test",
    [
        REFERENCE,
        "table: t, method: sql, query: 'SELECT count(*) FROM T JOIN parent USING (x)'",
        "table: t, method: sql, query: 'SELECT parents()'",
        "table: joined, method: size",
    ],
)
def test_a_writer_that_takes_its_locks_in_another_order_is_never_deadlocked(folder, pg, test):
    pg.run(
        "CREATE TABLE parent AS TABLE t",
        "CREATE VIEW joined AS SELECT x FROM t JOIN parent USING (x)",
        # Without the sleep, its query would give up too soon to be seen.
        "CREATE FUNCTION parents() RETURNS bigint LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_sleep(0.2); RETURN (SELECT count(*) FROM parent); END'",
    )
    tasks = folder.tasks(pg.source(), A=test)
    with ThreadPoolExecutor() as threads:
        with pg.locking("parent") as run:
            running = threads.submit(dqcli.run, tasks)
            wait_until(pg.queries)
            run("ALTER TABLE t ADD y int")
        assert running.result().status == "pass"
    assert pg.run("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == [(0,)]  # fmt: skip


def test_a_second_connection_does_not_queue_behind_a_writer(folder, pg):
    """The writer waits for the first connection, which would wait for the second."""
    tasks = folder.tasks(pg.source(), **{f"S{n}": sleeping(pg, 0.2) for n in range(4)})
    share = dqcli.io.sessions.snapshot.Snapshot._share
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = CAST('t' AS regclass)"
    with ThreadPoolExecutor() as threads, pytest.MonkeyPatch.context() as patch:

        def after_the_writer(*arguments):
            threads.submit(pg.run, "ALTER TABLE t ADD y int")
            wait_until(lambda: pg.run(waiting))
            share(*arguments)

        patch.setattr(dqcli.io.sessions.snapshot.Snapshot, "_share", after_the_writer)
        assert dqcli.run(tasks).status == "pass"
    assert pg.run("SELECT count(y) FROM t") == [(0,)]


def test_locked_tables_are_waited_for_once_and_together(folder, db, monkeypatch):
    locked, waits = [f"w{n}" for n in range(3)], []
    columns = ", ".join(f"c{n} int" for n in range(12))
    db.run(*(f"CREATE TABLE {name} ({columns})" for name in ["parent", *locked]))
    tests = {name: f"table: {name}, column: 'c*', method: amount" for name in locked}
    child = REFERENCE.replace("parent, column: x", "parent, column: c0")
    folder.tasks(db.source(), **tests, SIZE="table: t, method: size", CHILD=child)
    start, error = LockWait.__init__, LockWait.error
    monkeypatch.setattr(
        LockWait, "__init__", lambda *a, **k: (waits.append("start"), start(*a, **k))[1]
    )
    monkeypatch.setattr(LockWait, "error", lambda *a: (waits.append("end"), error(*a))[1])
    with db.locking("parent", *locked):
        found = folder.run("--timeout", "2s", exit=3)
    assert found.pop("SIZE")["status"] == "pass"
    assert len(found) == 37
    assert all("still locked at the timeout of 2s" in result["error"] for result in found.values())
    assert waits[waits.index("end") :] == ["end"] * 4


def test_a_locked_sqlite_file_is_given_up_at_the_timeout(folder):
    folder.sqlite("c.db", "CREATE TABLE t (x)")
    folder.tasks("sources: {db: 'sqlite:///c.db'}", A="table: t, method: size")
    with closing(sqlite3.connect("c.db", isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert "still locked" in folder.run("--timeout", "1s", exit=3)["A"]["error"]


@pytest.mark.parametrize("slow", ["view", "rule"])
def test_a_scan_that_times_out_is_not_halved(folder, pg, slow, monkeypatch):
    columns = ", ".join(f"x AS c{n}" for n in range(12))
    is_slow = "(SELECT count(*) FROM pg_sleep(900)) = 1"
    pg.run(
        f"CREATE VIEW w AS SELECT {columns} FROM t WHERE {is_slow if slow == 'view' else 'true'}"
    )
    rules = {"RULE": f"table: w, method: rule, holds: '{is_slow}'"} if slow == "rule" else {}
    folder.tasks(pg.source(), A="table: w, column: 'c*', method: complete", **rules)
    # Each query is then cancelled once, however slowly the server answers.
    monkeypatch.setattr("dqcli.sql.timeouts._SECONDS_BETWEEN_CANCELS", None)
    cancel, cancelled = Watchdog._cancel, []
    monkeypatch.setattr(Watchdog, "_cancel", lambda *a: cancelled.append(cancel(*a)))
    found = folder.run("--timeout", "2s", exit=3)
    failed = [id for id, result in found.items() if "timeout of 2s" in (result["error"] or "")]
    assert (failed, len(cancelled)) == (list(rules or found), 1)


def assert_spent_once(folder, connections):
    errors = [result["error"] for result in folder.run("--timeout", "1s", exit=3).values()]
    assert 1 <= sum("at its timeout of 1s" in error for error in errors) <= connections
    assert any("not sent" in error for error in errors)
    assert all("timeout of 1s" in error or "not sent" in error for error in errors)


def test_a_slow_table_spends_the_timeout_once(folder, db):
    folder.tasks(db.source(), **{f"S{n}": sleeping(db, 900) for n in range(12)})
    assert_spent_once(folder, connections=2)


def test_a_slow_file_spends_the_timeout_once(folder):
    folder.write("t.csv", "x\n1\n")
    slow = "table: t.csv, method: sql, query: 'SELECT max(hash(range)) FROM range(100000000000000)'"
    folder.tasks("", **{f"S{n}": slow for n in range(24)})
    assert_spent_once(folder, connections=4)


@pytest.mark.parametrize("table", ["t.csv", "t"])
def test_a_query_that_starts_after_its_timeout_is_cancelled(folder, table, monkeypatch):
    """As on a busy machine. DuckDB and SQLite forget a cancellation that comes before the query."""
    folder.write("t.csv", "x\n1\n")
    folder.sqlite("c.db", "CREATE TABLE t AS SELECT 1 AS x")
    counting = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 1e15)"
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}",
        A=f"table: {table}, method: sql, query: '{counting} SELECT max(n) FROM r'",
    )
    cancel, execute, cancelled = Watchdog._cancel, Session.execute, []

    def execute_late(session, connection, query):
        if counting in str(query):
            wait_until(lambda: cancelled)
        return execute(session, connection, query)

    monkeypatch.setattr(Watchdog, "_cancel", lambda *a: cancelled.append(cancel(*a)))
    monkeypatch.setattr(Session, "execute", execute_late)
    assert "timeout of 1s" in folder.run("--timeout", "1s", exit=3)["A"]["error"]


def test_a_servers_own_timeout_is_not_spent_for_each_test(folder, pg):
    columns = ", ".join(f"x AS c{n}" for n in range(12))
    pg.run(f"CREATE VIEW w AS SELECT {columns} FROM t WHERE (SELECT count(*) FROM pg_sleep(900)) = 1")  # fmt: skip
    role = pg.role()
    pg.run(f"ALTER ROLE {role['username']} SET statement_timeout = 700")
    folder.tasks(pg.source(**role), A="table: w, column: 'c*', method: complete")
    errors = [result["error"] for result in folder.run(exit=3).values()]
    assert sum("not sent" in error for error in errors) >= 10


def test_a_server_that_ends_idle_transactions_lets_a_long_query_finish(folder, pg):
    role = pg.role()
    pg.run(f"ALTER ROLE {role['username']} SET idle_in_transaction_session_timeout = '1s'")
    folder.tasks(pg.source(**role), LONG=sleeping(pg, 2), SHORT="table: t, method: size")
    assert folder.run()["SHORT"]["count"] == 100


@contextmanager
def duckdb_writer(folder):
    """Yield a process that has a DuckDB file open, until its standard input is closed."""
    program = "import duckdb, sys; c = duckdb.connect('d.duckdb'); c.sql('CREATE TABLE t AS SELECT 1 x'); print(flush=True); sys.stdin.read()"
    size = "table: t, method: size"
    folder.tasks("sources: {db: 'duckdb:///d.duckdb'}", A=size, B=size)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as writer:
        writer.stdout.readline()
        yield writer


def test_a_duckdb_file_is_read_once_its_writer_is_done(folder, monkeypatch):
    with duckdb_writer(folder) as writer:
        monkeypatch.setattr(LockWait, "pause", lambda _: (writer.stdin.close(), writer.wait()))
        assert folder.run()["A"]["count"] == 1


def test_a_locked_duckdb_file_is_given_up_at_the_timeout(folder, full_waits):
    with duckdb_writer(folder):
        found = folder.run("--timeout", "1s", exit=3)
    assert all("still locked at the timeout of 1s" in each["error"] for each in found.values())
    assert len(set(full_waits)) == 1


@pytest.fixture
def full_waits(monkeypatch):
    """The waits for a lock that were given up after their whole limit."""
    error, found = LockWait.error, []

    def noted(wait):
        found.extend([wait] * (wait._seconds == wait._limit))
        return error(wait)

    monkeypatch.setattr(LockWait, "error", noted)
    return found


def test_following_a_mask_through_locked_views_spends_the_timeout_once(folder, pg, full_waits):
    pg.run("CREATE VIEW v AS TABLE t", "CREATE VIEW w AS TABLE t", "CREATE TABLE free (y int)")
    tests = {name: f"table: {name}, method: size" for name in ("v", "w", "free")}
    folder.tasks(pg.source(), **tests, T="table: t, column: x, method: complete, mask: true")
    with pg.transaction() as run:
        run("CREATE OR REPLACE VIEW v AS TABLE t", "CREATE OR REPLACE VIEW w AS TABLE t")
        found = folder.run("--timeout", "1s", exit=3)
    assert [("still locked" in (each["error"] or "")) for each in found.values()] == [1, 1, 0, 0]
    assert len(full_waits) == 1


def test_patterns_on_a_locked_sqlite_file_spend_the_timeout_once(folder, full_waits):
    folder.sqlite("c.db", "CREATE TABLE t (x)")
    pattern = "table: t, column: '*', method: complete"
    folder.tasks("sources: {db: 'sqlite:///c.db'}", A=pattern, B=pattern, C="table: t, method: size")  # fmt: skip
    with closing(sqlite3.connect("c.db", isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        found = folder.run("--timeout", "1s", exit=3)
    assert [("still locked" in each["error"]) for each in found.values()] == [True] * 3
    assert len(full_waits) == 1


def test_the_query_of_a_killed_run_ends(folder, pg):
    folder.tasks(pg.source(), S=sleeping(pg, 900))
    with folder.start("run") as process:
        pg.wait_for("PgSleep")
        process.kill()
    wait_until(lambda: not pg.queries())
