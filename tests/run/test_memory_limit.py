"""Under `ulimit -v`, an exit code still means what the manual says."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from tests.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")

ENDLESS = "WITH RECURSIVE n(v) AS (SELECT 1 UNION ALL SELECT v FROM n) SELECT count(*) FROM n, t"


def limited(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)


@pytest.mark.parametrize("megabytes", [60, 150, 250, 350, 500, 700])
def test_good_data_passes_or_is_not_measured(folder, monkeypatch, megabytes):
    monkeypatch.delenv("DQ_DEBUG")
    folder.write("t.csv", "v\n1\n2\n")
    folder.tasks(A="table: t.csv, column: v, method: amount")
    process = folder.start("run", preexec_fn=limited(megabytes))
    said = "".join(process.communicate(timeout=120))
    assert process.returncode in (0, 3) and said


def test_a_library_that_exits_with_1(folder):
    program = "import ctypes, dqcli.cli.main as m; m.execute = lambda _: ctypes.CDLL(None).exit(1); m.main()"
    ended = subprocess.run(
        [sys.executable, "-c", program], preexec_fn=limited(64_000), capture_output=True, text=True
    )
    assert ended.returncode == 3 and "ulimit -v" in ended.stderr


def test_bad_data_is_still_1(folder):
    folder.sqlite("c.db", "CREATE TABLE t AS SELECT NULL AS v")
    folder.tasks("sources: {db: 'sqlite:///c.db'}", A="table: t, column: v, method: complete")
    folder.command("run", exit=1, preexec_fn=limited(64_000))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_work(folder, stop):
    folder.sqlite("c.db", "CREATE TABLE t AS SELECT 1 AS w")
    folder.tasks("sources: {db: 'sqlite:///c.db'}", A=f"table: t, method: sql, query: '{ENDLESS}'")
    process = folder.start("run", preexec_fn=limited(64_000), process_group=0)
    try:
        wait_until(lambda: _is_read(folder.path / "c.db"))
    finally:
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    # The pipes close only when the child has ended too.
    _, said = process.communicate(timeout=120)
    assert (process.returncode, said) == (
        (-stop, "") if stop == signal.SIGKILL else (128 + stop, "Stopped.\n")
    )


def test_a_signal_that_another_thread_receives_ends_the_work(folder):
    """As happens when two signals come at once. Linux gives it to the thread whose id is named."""
    folder.sqlite("c.db", "CREATE TABLE t AS SELECT 1 AS w")
    folder.tasks("sources: {db: 'sqlite:///c.db'}", A=f"table: t, method: sql, query: '{ENDLESS}'")
    process = folder.start("run")
    try:
        wait_until(lambda: psutil.Process(process.pid).cpu_times().user > 2)
        threads = psutil.Process(process.pid).threads()
        worker = max((t for t in threads if t.id != process.pid), key=lambda t: t.user_time)
        os.kill(worker.id, signal.SIGTERM)
        assert process.communicate(timeout=30) == ("", "Stopped.\n")
    finally:
        process.kill()


def _is_read(path):
    with closing(sqlite3.connect(path, timeout=0)) as database:
        try:
            database.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            return True
    return False
