"""Sessions on a server: read-only, labelled, cancelled at a time-out, and reopened if lost."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

import dqcli
from dqcli.io.sessions.session import Session
from dqcli.io.sources.open_sources import Sources
from dqcli.model.errors import MeasureError
from dqcli.model.settings import Settings
from tests.conformance.cases import Table
from tests.conformance.engines import marked
from tests.conformance.traps import TRAPS
from tests.conformance.verify import Run, write_tasks

ROWS = Table("visited", x=("int", 1, 2, 3))
SLOW = {
    "postgresql": "SELECT count(*) FROM pg_sleep({})",
    "mariadb": "SELECT sum(sleep({} / 3)) FROM T",
    "clickhouse": "SELECT count(*) FROM numbers({} * 100000000000) WHERE sipHash64(number) = 1",
    "spark": "SELECT count(*) FROM range({} * 100000000000) WHERE xxhash64(id) = 1",
    "trino": "SELECT count(*) FROM UNNEST(sequence(1, 9999)) a(x), UNNEST(sequence(1, 9999)) b(y), "
    "UNNEST(sequence(1, {})) c(z) WHERE xxhash64(to_big_endian_64(x * y + z)) = X'00'",
}
# The other sessions of the database: each one's id and its query.
SESSIONS = {
    "postgresql": "SELECT pid, query FROM pg_stat_activity WHERE datname = current_database() "
    "AND backend_type = 'client backend' AND pid <> pg_backend_pid()",
    "mariadb": "SELECT id, info FROM information_schema.processlist "
    "WHERE db = database() AND id <> connection_id()",
}
KILL = {"postgresql": "SELECT pg_terminate_backend({})", "mariadb": "KILL {}"}
for statements in (SLOW, SESSIONS, KILL):
    statements["mysql"] = statements["mariadb"]


def on(*engines):
    return pytest.mark.parametrize("engine", marked(*engines), indirect=True)


def run(engine, folder, *queries, **options):
    place = engine.put(ROWS)
    tasks = [
        {"id": f"Q{number}", "definition": {**place, "method": "sql", "query": query}}
        for number, query in enumerate(queries)
    ]
    return dqcli.run(write_tasks(folder, tasks, engine), **options)


def slow(engine, seconds):
    return SLOW[engine.name].format(seconds)


def labelled(engine):
    sessions = engine.run(SESSIONS[engine.name])
    return {id: query for id, query in sessions if "sleep" in (query or "") and "dq run" in query}


def wait_for(find):
    deadline = time.monotonic() + 30
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@contextmanager
def session_on(engine):
    with Sources(lambda _: engine.url, Settings()) as sources:
        yield sources.session(engine.name)


@on("sqlite", "duckdb", "postgresql", "mariadb", "mysql", "clickhouse")
def test_a_session_cannot_write(engine):
    engine.put(ROWS)
    with session_on(engine) as session:
        for statement in ("INSERT INTO visited VALUES (9, 9)", "DROP TABLE visited"):
            with pytest.raises(MeasureError, match=r"(?i)read.?only"):
                session.with_connection(lambda c, sql=statement: c.exec_driver_sql(sql))
        assert session.fetch(sa.select(sa.func.count()).select_from(sa.table("visited"))) == [(3,)]


@on("postgresql", "mariadb", "mysql", "clickhouse", "spark", "trino")
def test_a_query_ends_at_its_timeout_and_the_next_one_runs(engine, tmp_path):
    timeout = "5s" if engine.name in ("spark", "trino") else "1s"
    ended, after = run(engine, tmp_path, slow(engine, 900), "SELECT 7", timeout=timeout).results
    assert f"timeout of {timeout}" in ended.error
    assert after.metrics["value"] == 7


@on("postgresql", "mariadb", "mysql")
def test_queries_are_few_at_a_time_and_carry_the_runs_id(engine, tmp_path):
    seen = {}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, engine, tmp_path, *[slow(engine, 0.15)] * 6)
        while not running.done():
            seen |= labelled(engine)
            time.sleep(0.01)
    assert 0 < len(seen) <= 2
    assert all(f"/* dq run {running.result().run_id} */" in query for query in seen.values())


@on("clickhouse")
def test_clickhouse_logs_the_runs_id(engine, tmp_path):
    query = "SELECT position(getSetting('log_comment'), 'dq run ')"
    assert run(engine, tmp_path, query).results[0].metrics["value"] == 1


@on("clickhouse")
@pytest.mark.parametrize("trap", ["empty", "all_null", "orphans", "time_zones"])
def test_a_user_who_may_change_no_setting_gets_the_same_metrics(
    engine, trap, tmp_path, monkeypatch
):
    monkeypatch.setattr(engine, "url", f"{engine.url}&readonly=1")
    ours = (case for case in TRAPS[trap].cases if not case.startswith("sql"))
    Run(engine, TRAPS[trap].only(ours), tmp_path).assert_exact()


@on("postgresql", "mariadb", "mysql")
def test_all_tests_of_a_table_see_one_snapshot(engine, tmp_path, monkeypatch):
    fetch = Session.fetch

    def after_an_insert(session, query):
        engine.run("INSERT INTO visited VALUES (9, 9)")
        return fetch(session, query)

    monkeypatch.setattr(Session, "fetch", after_an_insert)
    queries = ["SELECT count(*) FROM T", "SELECT absent FROM T"] * 4
    counts = [r.metrics["value"] for r in run(engine, tmp_path, *queries).results[::2]]
    assert counts in ([3] * 4, [4] * 4)


@on("postgresql", "mariadb", "mysql")
@pytest.mark.parametrize("drops", [1, 2])
def test_a_dropped_connection_is_tried_once_more(engine, drops, tmp_path):
    killed = set()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, engine, tmp_path, slow(engine, 1), "SELECT 7")
        for _ in range(drops):
            (session,) = wait_for(lambda: labelled(engine).keys() - killed)
            engine.run(KILL[engine.name].format(session))
            killed.add(session)
    dropped, other = running.result().results
    assert dropped.status == "pass" if drops == 1 else "was lost" in dropped.error
    assert other.metrics["value"] == 7


@pytest.mark.parametrize(
    ("url", "module", "package"),
    [
        ("postgresql://", "psycopg", "psycopg[binary]"),
        ("mysql://", "pymysql", "pymysql"),
        ("mariadb+mysqldb://", "MySQLdb", "mysqlclient"),
        ("snowflake://", "snowflake", "snowflake-sqlalchemy"),
    ],
)
def test_a_missing_driver_is_named(folder, monkeypatch, url, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    folder.tasks(f"sources: {{db: '{url}127.0.0.1/x'}}", A="method: complete, table: t, column: x")
    assert f'pip install "{package}"' in folder.run(exit=3)["A"]["error"]
