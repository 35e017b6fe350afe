"""The store: what users query, and that it stays whole."""

import itertools
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import pytest
import sqlalchemy as sa

from dqcli.store import tables, time_limit
from dqcli.store.connection import Store
from tests.servers import new_database
from tests.waiting import wait_until

STORE = ".dq/metrics.sqlite"
MYSQL = pytest.param("mysql", marks=pytest.mark.mysql)
AMOUNT = "table: t.csv, column: v, method: amount"


@pytest.fixture(autouse=True)
def tasks(folder):
    folder.write("t.csv", "v,kind\n900000000000000001,a\n0.25,\n")
    folder.tasks("name: claims", A=AMOUNT)


@pytest.fixture(params=["sqlite", "postgresql", "mariadb", MYSQL, "duckdb"])
def store(request, folder):
    """The URL of a store that does not exist yet."""
    if request.param in ("sqlite", "duckdb"):
        return f"{request.param}:///{folder.path}/store.{request.param}"
    return new_database(request.getfixturevalue(request.param))


def query(store, sql):
    with Store(store).reading() as connection:
        sql = sql.replace('"', connection.dialect.identifier_preparer.initial_quote)
        return [tuple(row) for row in connection.exec_driver_sql(sql)]


def test_users_query_metrics_and_results(folder, store):
    run = folder.json(
        "run", "--store", store, "--tag", "raw", "--batch", "mon", "--now", "2026-03-01"
    )
    identity = "run_id, suite, test_id, tag, batch, segment, status"
    assert query(
        store, f"SELECT {identity}, value, exact FROM dq_metrics WHERE metric = 'sum'"
    ) == [(run["run_id"], "claims", "A", "raw", "mon", None, "pass", 9e17, "900000000000000001.25")]
    assert query(store, 'SELECT "count", "distinct", pctnull, "max", topten FROM dq_results') == [
        (2, 2, 0, "900000000000000001", "[[0.25,1],[900000000000000001,1]]")
    ]


def test_history_gives_back_what_the_run_found(folder, store):
    folder.tasks(
        A=f"{AMOUNT}, by: [kind] | expect: {{mean: {{below: 1}}}}",
        E="table: t.csv, column: gone, method: text",
        L=f"{AMOUNT} | execution: {{reporting: log}}",
    )
    ran = folder.json("run", "--store", store, exit=3)["results"]
    assert folder.json("history", "--store", store)["results"] == ran[:3]
    assert ran[1]["metrics"]["sum"] == Decimal("0.25")


def test_a_batch_run_again_replaces_just_its_own_results(folder, store):
    for tag, batch in ("am", "at", "bm", "am"):
        folder.dq("run", "--store", store, "--tag", tag, "--batch", batch)
    counts = "SELECT tag, batch, count(*) FROM dq_metrics WHERE metric = 'count' GROUP BY 1, 2 ORDER BY 1, 2"
    assert query(store, counts) == [("a", "m", 1), ("a", "t", 1), ("b", "m", 1)]


def test_a_retry_replaces_the_columns_of_a_pattern(folder):
    folder.tasks(P="table: in.csv, column: '*', method: complete")
    folder.dq("run", "--batch", "mon", exit=3)
    for header, ids in (("a,b", ["P.a", "P.b"]), ("a,c", ["P.a", "P.c"])):
        folder.write("in.csv", f"{header}\n1,2\n")
        folder.dq("run", "--batch", "mon")
        assert [result["id"] for result in folder.json("history")["results"]] == ids


def test_a_retry_keeps_the_results_of_a_task_whose_id_extends_its_own(folder):
    pattern = "table: t.csv, column: 'v*', method: complete"
    folder.tasks(**{"P": pattern, "P.raw": pattern})
    folder.dq("run", "--batch", "mon")
    folder.dq("run", "--batch", "mon", "--select", "P")
    assert {result["id"] for result in folder.json("history")["results"]} == {"P.v", "P.raw.v"}


def test_the_store_is_the_flag_else_the_variable_else_the_files(folder, monkeypatch):
    folder.tasks("store: file.sqlite", A=AMOUNT)
    folder.dq("run", "--tag", "file")
    assert [result["tag"] for result in folder.json("history")["results"]] == ["file"]
    monkeypatch.setenv("DQ_STORE", "variable.sqlite")
    folder.dq("run", "--tag", "variable")
    folder.dq("run", "--tag", "flag", "--store", "flag.sqlite")
    for name in ("file", "variable", "flag"):
        assert folder.query(f"{name}.sqlite", "SELECT tag FROM dq_results") == [(name,)]


@pytest.mark.parametrize(
    "command", [["history"], ["compare", "a", "b"], ["history", "--prune-before", "1d"]]
)
def test_reading_creates_no_store(folder, command):
    assert "There is no store" in folder.dq(*command, exit=3).err
    assert not (folder.path / ".dq").exists()


@pytest.mark.parametrize("store", ["sqlite", "postgresql", "mariadb", MYSQL], indirect=True)
def test_32_first_runs_at_once_lose_nothing(folder, store):
    runs = [
        folder.start("run", "--store", store, "--tag", f"t{n % 16}", "--quiet") for n in range(32)
    ]
    assert [(*run.communicate(timeout=600), run.returncode) for run in runs] == [("", "", 0)] * 32
    assert query(store, "SELECT count(DISTINCT run_id), count(DISTINCT tag) FROM dq_metrics") == [
        (32, 16)
    ]
    assert len(folder.read(".dq/dq.log").splitlines()) == 32


@pytest.mark.parametrize("store", ["postgresql", "mariadb", MYSQL], indirect=True)
def test_a_store_can_be_read_and_written_while_another_creates_it(store):
    def use(number):
        opened = Store(store)
        while number % 2 and not created.is_set():
            with opened.reading():
                pass
        try:
            with opened.writing():
                pass
        finally:
            created.set()

    created = threading.Event()
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(use, range(12)))
    assert query(store, "SELECT version FROM dq_format") == [(tables.FORMAT,)]


KILLER = """
import os, sys, sqlalchemy as sa
from dqcli.cli.main import main

left = int(sys.argv.pop(1))

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def count_down(connection, cursor, statement, *_):
    global left
    if statement.lstrip().startswith(("INSERT", "DELETE", "UPDATE", "CREATE VIEW")):
        left -= 1
        if not left:
            os.kill(os.getpid(), 9)

main()
"""


@pytest.mark.parametrize("store", ["sqlite", "postgresql"], indirect=True)
def test_a_run_killed_after_any_write_leaves_no_trace(folder, store):
    folder.tasks(A=f"{AMOUNT} | execution: {{load: {{type: latest, watermark: v}}}}")
    for writes in itertools.count(1):
        command = [
            sys.executable,
            "-c",
            KILLER,
            str(writes),
            "run",
            "--store",
            store,
            "--batch",
            "b",
        ]
        if subprocess.run(command, capture_output=True).returncode != -signal.SIGKILL:
            break
        assert "no store" in folder.dq("history", "--store", store, exit=3).err
    assert writes > 8
    assert query(store, 'SELECT "count" FROM dq_results') == [(2,)]


def test_a_kill_in_the_middle_of_a_large_write_is_rolled_back(folder):
    folder.dq("run")
    folder.write("many.csv", "v,n\n" + "".join(f"{n},{n}\n" for n in range(3000)))
    load = "execution: {load: {type: latest, watermark: n}}"
    folder.tasks("name: claims", M=f"table: many.csv, column: v, method: amount, by: [n] | {load}")
    size = (folder.path / STORE).stat().st_size
    process = folder.start("run", "--quiet")
    wait_until(lambda: (folder.path / STORE).stat().st_size > size)
    process.kill()
    process.communicate()
    recorded = len(folder.json("history")["results"])
    assert recorded in (1, 3001)
    assert folder.query(STORE, "PRAGMA integrity_check") == [("ok",)]
    assert folder.query(STORE, "SELECT count(*) FROM dq_watermarks") == [(int(recorded > 1),)]


def assert_unrecorded(ended, remedy):
    assert "1 passed" in ended.out
    assert "The run was not recorded" in ended.err
    assert remedy in ended.err


def test_a_locked_store(folder, monkeypatch):
    folder.dq("run")
    monkeypatch.setattr(time_limit, "LOCK_WAIT_SECONDS", 0.1)
    with closing(sqlite3.connect(STORE)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert_unrecorded(folder.dq("run", "--due", exit=3), "Another program holds it")


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_a_locked_store_on_a_server(folder, store, monkeypatch):
    folder.dq("run", "--store", store)
    monkeypatch.setattr(time_limit, "LOCK_WAIT_SECONDS", 0.1)
    with sa.create_engine(store, poolclass=sa.NullPool).begin() as other:
        other.exec_driver_sql("LOCK TABLE dq_metrics")
        assert_unrecorded(folder.dq("run", "--store", store, exit=3), "Another program holds it")


def test_a_read_only_store(folder, postgresql):
    url = f"{postgresql}?options=-c%20default_transaction_read_only%3Don"
    assert_unrecorded(folder.dq("run", "--store", url, exit=3), "Make it writable")
    assert_unrecorded(folder.dq("run", "--store", "/proc/m.sqlite", exit=3), "Make it writable")


def test_a_full_disk(folder):
    folder.dq("run")

    def with_no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert_unrecorded(
        folder.command("run", exit=3, preexec_fn=with_no_room), "Free some disk space"
    )
    assert len(folder.json("history")["results"]) == 1


def test_a_newer_store_is_left_as_it_is(folder):
    folder.dq("run")
    folder.sqlite(STORE, f"UPDATE dq_format SET version = {tables.FORMAT + 1}")
    before = (folder.path / STORE).read_bytes()
    assert_unrecorded(folder.dq("run", exit=3), "Upgrade dq")
    assert "Upgrade dq" in folder.dq("history", exit=3).err
    assert (folder.path / STORE).read_bytes() == before


def test_a_file_that_is_no_store_is_left_as_it_is(folder):
    before = folder.read("t.csv")
    assert_unrecorded(folder.dq("run", "--store", "t.csv", exit=3), "Point --store")
    assert folder.read("t.csv") == before
