"""A role with a single connection, a pooler that lends them by the transaction, and a slow login."""

import threading

import pytest
import sqlalchemy as sa

from dqcli.io.sessions.pool import Pool
from tests import servers
from tests.pgbouncer import pgbouncer
from tests.waiting import wait_until

TESTS = {
    "A": "table: t, column: '*', method: amount | expect: {count: usual}",
    "L": "table: t, method: size | execution: {load: {type: latest, watermark: x}}",
    "S": "table: t, method: sql, query: 'SELECT count(*) FROM pg_sleep(0.2)'",
    "O": "table: other, column: x, method: reference, references: {table: t, column: x}",
    "R": "table: other, column: x, method: range, range: [0, null]",
}
SETTINGS = "SELECT name, setting FROM pg_settings WHERE name <> 'application_name'"


def run_thrice(folder, url):
    folder.tasks(f"sources: {{db: '{url}'}}\nstore: '{url}'", **TESTS)
    for batch in "abc":
        found = folder.run("--batch", batch, "--failures", "out", exit=1)
        assert [id for id, result in found.items() if result["status"] == "fail"] == ["R"]
        assert len(folder.rows("out/R.default.csv")) == 10
    assert len(folder.json("history", "R")["results"]) == 3


def test_one_connection_serves_the_tests_and_the_store(folder, pg):
    pg.run("CREATE TABLE other AS TABLE t")
    run_thrice(folder, pg.url(**pg.role("CONNECTION LIMIT 1")))


@pytest.mark.parametrize("pool_size", [1, 3])
def test_behind_pgbouncer_nothing_is_left_for_other_clients(folder, pg, pool_size):
    pg.run("CREATE TABLE other AS TABLE t")
    with servers.required(pgbouncer(pg.url(), pool_size)) as url:
        other_client = sa.create_engine(url, poolclass=sa.NullPool)

        def state():
            with other_client.connect() as connection:
                queries = (SETTINGS, "SELECT name FROM pg_prepared_statements")
                return [connection.exec_driver_sql(sql).all() for sql in queries]

        before = state()
        run_thrice(folder, url)
        assert state() == before


def test_a_connection_that_opens_after_the_run_is_closed(folder, pg, monkeypatch):
    """Nothing waits for a second connection, so a quick run can end during its login."""
    connect, pools, has_ended = Pool._connect, [], threading.Event()
    late = []

    def slowly(pool):
        pools.append(pool)  # Or else the garbage collector might close the connection.
        if len(pools) == 1:
            return connect(pool)
        has_ended.wait(60)
        late.append(connect(pool))
        return late[0]

    monkeypatch.setattr(Pool, "_connect", slowly)
    folder.tasks(pg.source(), A=TESTS["S"], B=TESTS["S"].replace("0.2", "0.1"))
    folder.run()
    has_ended.set()
    wait_until(lambda: late)
    sessions = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'dq' AND datname = '{}'"
    wait_until(lambda: not pg.run(sessions.format(pg.name)), seconds=20)
