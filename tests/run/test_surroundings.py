"""Pipes that close, disks that fill, kills, and servers that go away."""

import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest
import sqlalchemy as sa

from dqcli.io.sessions import pool
from tests.servers import new_database

FAILING = "table: t, method: rule, holds: v < 0"
ROWS = "WITH RECURSIVE n(v) AS (SELECT 1 UNION ALL SELECT v + 1 FROM n LIMIT 50000) SELECT v FROM n"
READERS = [["compare", "a", "b"], ["history"], ["history", "--merge"], ["schema"]]


@pytest.fixture(autouse=True)
def tasks(folder, monkeypatch):
    monkeypatch.delenv("DQ_DEBUG")
    folder.sqlite("c.db", f"CREATE TABLE t AS {ROWS}")
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}\ndefaults: {execution: [{tag: a}, {tag: b}]}\n"
        "comparisons: [{testId: A, tags: [a, b], expect: {count: increasing}}]",
        A=FAILING,
    )


@pytest.mark.parametrize(
    "arguments, code",
    [(["run", "absent.yaml"], 2), (["run", "--nonsense"], 2), (["history", "--store", "none"], 3)],
)
def test_a_closed_error_pipe_keeps_the_exit_code(folder, arguments, code):
    reading, writing = os.pipe()
    os.close(reading)
    folder.command(*arguments, stdout=writing, stderr=writing, exit=code)
    os.close(writing)


@pytest.mark.parametrize("arguments", READERS, ids=" ".join)
def test_standard_output_on_a_full_disk(folder, arguments):
    folder.dq("run", exit=1)
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert "No space left" in folder.command(*arguments, stdout=full, exit=3).err


def test_a_full_disk_leaves_the_earlier_files_whole(folder):
    outputs = ["--failures", "out", "--html", "out/r.html", "--junit", "out/r.xml"]
    folder.dq("run", *outputs, exit=1)
    before = {path: path.read_bytes() for path in folder.path.glob("out/*")}

    def with_no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    (folder.path / ".dq/dq.log").unlink()
    ended = folder.command("run", *outputs, exit=3, preexec_fn=with_no_room)
    assert ended.err.count("File too large") == len([*before, "the log"])
    assert {path: path.read_bytes() for path in folder.path.glob("out/*")} == before
    folder.dq("run", exit=1)
    assert json.loads(folder.read(".dq/dq.log").splitlines()[-1])["status"] == "fail"


def test_a_kill_leaves_no_draft_and_a_rewrite_keeps_permissions(folder):
    folder.write("out/r.html", "earlier").chmod(0o600)
    killed = (
        "import os, pathlib, dqcli.io.publish.draft as draft\n"
        "with draft.atomic_write(pathlib.Path('out/r.html')) as file:\n"
        "    file.write('half' * 9999); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", killed]).returncode == -9
    assert [path.read_text() for path in (folder.path / "out").iterdir()] == ["earlier"]
    folder.dq("run", "--html", "out/r.html", exit=1)
    assert (folder.path / "out/r.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("arguments", [["run", "--junit"], ["run", "--html"], ["report", "--html"]])
def test_a_report_never_takes_the_place_of_an_input(folder, arguments):
    for name in ("tasks.yaml", "c.db"):
        assert "overwritten" in folder.dq(*arguments, name, exit=2).err


def test_a_damaged_result_is_named_and_costs_no_other_test(folder):
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}",
        A="table: t, method: size | expect: {count: {max_change: 1}}",
        B="table: t, method: size",
    )
    folder.dq("run")
    folder.sqlite(".dq/metrics.sqlite", "UPDATE dq_outcomes SET detail = '{' WHERE test_id = 'A'")
    assert [found["status"] for found in folder.run(exit=3).values()] == ["error", "pass"]
    assert "is damaged" in folder.dq("history", exit=3).err


@contextmanager
def going_away(url, at):
    """A way to the server that is cut for good when a client sends the words `at`."""
    server = sa.make_url(url)

    def relay(source, target):
        with suppress(OSError):
            while (data := source.recv(65536)) and at not in data:
                target.sendall(data)
            if data:
                door.shutdown(socket.SHUT_RDWR)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

    def serve():
        with suppress(OSError):
            while True:
                ends = door.accept()[0], socket.create_connection((server.host, server.port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=relay, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as door:
        threading.Thread(target=serve, daemon=True).start()
        yield server.set(port=door.getsockname()[1]).render_as_string(hide_password=False)


def test_a_store_that_goes_away(folder, postgresql):
    store = new_database(postgresql)
    folder.dq("run", "--store", store, "--batch", "1", exit=1)
    with going_away(store, b"INSERT INTO dq_series") as url:
        ended = folder.dq("run", "--store", url, "--batch", "1", exit=3)
    assert "2 failed" in ended.out
    assert "not recorded" in ended.err
    assert len(folder.json("history", "--store", store)["results"]) == 2
    for arguments in (*READERS[:-1], ["report", "--html", "r.html"]):
        with going_away(store, b"dq_outcomes") as url:
            assert "Cannot read the store" in folder.dq(*arguments, "--store", url, exit=3).err
    assert not (folder.path / "r.html").exists()


def test_a_source_that_goes_away_while_offending_rows_are_fetched(folder, postgresql, monkeypatch):
    monkeypatch.setattr(pool, "RECONNECTION_WAITS", ())
    test = "table: pg_am, database: pg_catalog, method: rule, holds: \"amtype = 'z'\""
    with going_away(postgresql, b"dq_out_4") as url:
        folder.tasks(f"sources: {{db: '{url}'}}", A=test)
        ended = folder.dq("run", "--failures", "out", exit=3)
    assert "Cannot write the offending rows" in ended.err
    assert not list(folder.path.glob("out/*"))


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names")
def test_a_folder_whose_name_is_not_utf8(folder, monkeypatch):
    odd = folder.path / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    (odd / "tasks.yaml").write_text(folder.read("tasks.yaml").replace("table: t", "table: t.csv"))
    (odd / "t.csv").write_text("v\n1\n")
    monkeypatch.chdir(odd)
    assert folder.run("--html", "r.html", "--failures", odd / "out", exit=1)["A"]["count"] == 1
    assert folder.json("compare", "a", "b", exit=1)["status"] == "fail"
    assert len(folder.json("history", "--suite", "tasks.yaml")["results"]) == 2
    (odd / "t.csv").unlink()
    assert "caf\\udce9" in folder.run(exit=3)["A"]["error"]


def test_ctrl_c_while_the_first_modules_load():
    script = (
        "import os, signal, sys\n"
        "def interrupt(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'click':\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "sys.addaudithook(interrupt)\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from dqcli.cli.main import main\n"
        "main()"
    )
    ended = subprocess.run([sys.executable, "-c", script, "run"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "Stopped.\n")
