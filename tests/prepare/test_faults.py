"""Kills, overlapping runs, full disks, lost servers, and data that changes during a run."""

import resource
import signal
import time
from functools import partial

import pandas as pd
import pytest

from dqcli.commands.prepare import outputs

on_servers = pytest.mark.parametrize(
    "db", ["postgresql", "mariadb", pytest.param("mysql", marks=pytest.mark.mysql)], indirect=True
)
SLOW = """
- {name: quick, from: t, steps: [derive: {run: "${RUN}"}], output: quick}
- {name: noted, from: quick, output: quick.csv}
- name: slow
  from: quick
  steps: [where: "(SELECT count(*) FROM t a, t b, t c, t d, t e WHERE a.x + b.x + c.x + d.x + e.x < ${RUN} * 9 AND ${RUN} = 2) >= 0"]
  output: slow
"""


def drafts(folder):
    return [path for path in folder.path.glob(".dq-*.draft") if path.stat().st_size]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_leaves_the_old_outputs_and_the_next_run_clears_up(db, stop):
    db.load(t={"x": range(3)})
    db.write(SLOW)
    db.folder.dq("prepare", "--var", "RUN=1")
    db.load(t={"x": range(30 if db.engine != "duckdb" else 90)})
    process = db.folder.start("prepare", "--var", "RUN=2")
    while not drafts(db.folder):
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    process.send_signal(stop)
    process.communicate(timeout=60)
    assert process.returncode != 0
    assert list(db.read("quick").run) == list(db.read("slow").run) == [1] * 3
    assert {row["run"] for row in db.folder.rows("quick.csv")} == {"1"}
    db.folder.dq("prepare", "--var", "RUN=3")
    assert db.tables() == {"t", "quick", "slow"}
    assert not list(db.folder.path.glob(".dq-*"))


def test_overlapping_runs_take_turns(db):
    db.load(t={"x": range(5)})
    db.write(SLOW.replace("- {name: noted, from: quick, output: quick.csv}", ""))
    processes = [db.folder.start("prepare", "--var", f"RUN={run}") for run in (1, 2, 3)]
    assert [(p.communicate(timeout=120)[1], p.returncode) for p in processes] == [("", 0)] * 3
    assert len({*db.read("quick").run, *db.read("slow").run}) == 1
    assert db.tables() == {"t", "quick", "slow"}


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen after the steps have looked at the data, and before the build."""
    draft_table = outputs.draft_table

    def arrange(event):
        def late(*arguments, **options):
            event()
            return draft_table(*arguments, **options)

        monkeypatch.setattr(outputs, "draft_table", late)

    return arrange


@on_servers
@pytest.mark.parametrize("late", ["o VALUES (1, 9)", "t VALUES (2)"])
def test_a_row_that_arrives_after_a_joins_check_repeats_none(db, meanwhile, same, late):
    meanwhile(partial(db.execute, f"INSERT INTO {late}"))
    found = db.prepared("join: {table: o, key: k}", t={"k": [1]}, o={"k": [1, 2, 2], "v": 5})
    same(found, {"k": [1], "v": [5]})


@on_servers
def test_a_value_that_arrives_late_is_in_no_pivots_total(db, meanwhile, same):
    meanwhile(partial(db.execute, "INSERT INTO t VALUES (2)"))
    found = db.prepared("pivot: {column: k, totals: {n: count(*)}}", t={"k": [1]})
    same(found, {"n": [1], "k_1": [1]})


@on_servers
def test_a_table_that_takes_the_outputs_place_meanwhile_is_kept(db, meanwhile, same):
    db.prepared(t={"k": [1]})
    meanwhile(partial(db.load, result={"ledger": [42]}))
    assert db.folder.dq("prepare", exit=None).code in (2, 3)
    same(db.read("result"), {"ledger": [42]})


@on_servers
def test_a_lost_connection_leaves_the_old_table(db, meanwhile):
    def disconnect():
        if db.engine == "postgresql":
            db.execute("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                WHERE datname = current_database() AND pid <> pg_backend_pid()""")
        else:
            others = "information_schema.processlist WHERE db = database() AND command = 'Sleep'"
            db.execute(*(f"KILL {id}" for id in db.read(others).ID))

    db.prepared(t={"k": [1]})
    meanwhile(disconnect)
    assert "Cannot write result" in db.refused(t={"k": [2]})
    assert list(db.read("result").k) == [1]


def test_a_parquet_file_that_changes_meanwhile_stops_the_run(lite, meanwhile):
    pd.DataFrame({"k": [1]}).to_parquet("o.parquet")
    meanwhile(partial(pd.DataFrame({"k": [1, 1]}).to_parquet, "o.parquet"))
    assert "changed while it was read" in lite.refused("union: o.parquet", t={"k": [1]})
    assert lite.tables() == {"t"}


@pytest.mark.parametrize("db", ["sqlite", "duckdb"], indirect=True)
@pytest.mark.parametrize("output", ["result", "result.csv"])
def test_a_full_disk_leaves_the_old_output(db, output):
    def fill_disk():
        room = (db.folder.path / f"data.{db.engine}").stat().st_size + 100_000
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    db.load(t={"k": [1] * 600, "x": range(600)})
    db.write(f"- {{name: a, from: t, output: {output}}}")
    db.folder.dq("prepare")
    steps = "[join: {table: t, key: k, prefix: o, fan_out: true}, derive: {r: sqrt(x * ox)}]"
    db.write(f"- {{name: a, from: t, steps: {steps}, output: {output}}}")
    assert "Cannot write" in db.folder.command("prepare", exit=3, preexec_fn=fill_disk).text
    assert len(db.folder.rows(output) if "." in output else db.read(output)) == 600
    assert not list(db.folder.path.glob(".dq-*"))
