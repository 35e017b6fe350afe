"""Kills and overlapping runs, as real processes."""

import signal
import time

import pytest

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
