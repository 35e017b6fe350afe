"""What a run prints and writes."""

import json
import os
import pty
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from dqcli.commands.run import log

HOSTILE = "\x1b]0;title\x07[/bold]<b>&\u202e"


@pytest.fixture
def mixed(folder):
    folder.write("t.csv", "id,kind,v\n1,a,5\n2,b,-70\n3,z,-8\n4,a,\n")
    folder.tasks(
        Fine="table: t.csv, column: id, method: unique",
        Gaps="table: t.csv, column: v, method: complete | alert: warning",
        Kinds="table: t.csv, column: kind, method: code, values: [a, b]",
        Signs="table: t.csv, column: v, method: amount | expect: {min: {at_least: 0}}",
    )


def test_failures_come_first_with_their_values_and_place(folder, mixed):
    lines = folder.dq("run", exit=1).out.splitlines()
    assert lines[:-1] == [
        "FAIL   Kinds  code of kind in t.csv, 4 rows  tasks.yaml:5",
        "       invalid is 1, expected 0",
        "       such as z",
        "",
        "FAIL   Signs  amount of v in t.csv, 4 rows  tasks.yaml:6",
        "       min is -70, expected at least 0",
        "       such as -70, -8",
        "",
        "WARN   Gaps  complete of v in t.csv, 4 rows  tasks.yaml:4",
        "       nulls is 1, expected 0",
        "",
        "PASS   Fine  unique of id in t.csv  4 rows; duplicates 0",
        "",
    ]
    assert lines[-1].startswith("2 failed, 1 warned, 1 passed in ")


def test_quiet_prints_only_trouble(folder, mixed):
    assert folder.dq("run", "--quiet", "--select", "Fine").text == ""
    said = folder.dq("run", "--quiet", exit=1).out
    assert "Kinds" in said
    assert "Fine" not in said


def test_a_terminal_gets_colour_and_progress(folder):
    folder.write("t.csv", "v\n1\n")
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    folder.tasks("timeout: 3s", A=f"table: t.csv, method: sql, query: '{endless}'")
    screen, terminal = pty.openpty()
    process = folder.start(
        "run", stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    )
    shown = b""
    while b"not measured" not in shown:
        shown += os.read(screen, 65536)
    assert process.wait() == 3
    assert b"Measuring" in shown
    assert b"\x1b[35m" in shown


def test_data_stays_text_everywhere(folder):
    folder.write("t.csv", f"v,n\n{HOSTILE},-1\n=1+1,-1\n".encode())
    folder.tasks(**{"'../A/b'": "table: t.csv, column: v, method: code, values: [x]"})
    said = folder.dq("run", "--junit", "r.xml", "--failures", "out", exit=1).out
    assert r"\x1b]0;title\x07[/bold]<b>&\u202e" in said
    assert "<b>&" in ElementTree.parse("r.xml").find(".//failure").text
    (written,) = (folder.path / "out").iterdir()
    assert written.name == "%2E.%2FA%2Fb.default.csv"
    assert folder.rows(written) == [{"v": HOSTILE, "n": "-1"}, {"v": "'=1+1", "n": "-1"}]


def test_failures_holds_the_rows_and_forgets_mended_ones(folder, mixed):
    folder.dq("run", "--failures", "out", exit=1)
    written = {
        path.name: [row["id"] for row in folder.rows(path)] for path in folder.path.glob("out/*")
    }
    assert written == {
        "Gaps.default.csv": ["4"],
        "Kinds.default.csv": ["3"],
        "Signs.default.csv": ["2", "3"],
    }
    folder.write("t.csv", "id,kind,v\n1,a,5\n")
    folder.dq("run", "--failures", "out")
    assert not list(folder.path.glob("out/*"))


@pytest.mark.parametrize("strict, failures", [([], "2"), (["--strict"], "3")])
def test_junit(folder, mixed, strict, failures):
    folder.dq("run", "--junit", "r.xml", *strict, exit=1)
    suite = ElementTree.parse("r.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("4", failures)
    assert len(suite.findall("testcase/failure")) == int(failures)
    assert set(ElementTree.parse("r.xml").getroot().attrib) == {"tests", "failures", "errors"}


def test_a_dry_run_prints_sql_that_runs_and_writes_nothing(folder):
    folder.sqlite("c.db", "create table t(v text); insert into t values ('a%'), ('b')")
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}", A="table: t, method: rule, holds: \"v LIKE '%b'\""
    )
    before = set(folder.path.iterdir())
    sql = folder.dq("run", "--dry-run", "--junit", "r.xml", "--failures", "out").out
    assert set(folder.path.iterdir()) == before
    assert folder.query("c.db", sql)[0][-3:] == (2, 1, 0)


def test_the_log_has_each_run_and_is_rotated(folder, mixed, monkeypatch):
    run = folder.json("run", exit=1)
    entry = json.loads(folder.read(".dq/dq.log"))
    assert (entry["run_id"], entry["results"]) == (run["run_id"], run["results"])
    assert any("GROUP BY" in sql for sql in entry["sql"])
    monkeypatch.setattr(log, "MOST_BYTES", 1)
    for _ in range(5):
        folder.dq("run", "--select", "Fine")
    assert sorted(path.name for path in folder.path.glob(".dq/dq.log*")) == [
        "dq.log", "dq.log.1", "dq.log.2", "dq.log.3",
    ]  # fmt: skip


def test_it_runs_in_crons_bare_environment_from_anywhere(folder):
    folder.write("t.csv", "v\nZoë\n".encode())
    tasks = folder.tasks("store: m.sqlite", A="table: t.csv, column: v, method: code")
    bare = {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), "LC_ALL": "C", "PYTHONUTF8": "0"}
    # Not even root can write to /proc.
    assert "Zo" in folder.command("run", str(tasks), env=bare, cwd="/proc").out
    assert folder.query("m.sqlite", 'select "count" from dq_results') == [(1,)]
    assert "Zoë" in folder.read(".dq/dq.log")


def imported_by(folder, *arguments):
    script = (
        "import sys; from dqcli.cli.main import execute; execute(sys.argv[1:]); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_start_up_imports_stay_light(folder, mixed):
    heavy = {"pandas", "numpy", "pyarrow", "rich", "apprise", "jinja2"}
    assert not imported_by(folder, "run") & heavy
    assert not imported_by(folder, "--help") & (heavy | {"sqlalchemy", "duckdb", "yaml", "msgspec"})


def test_shell_completion(folder):
    asking = {"_DQ_COMPLETE": "bash_complete", "COMP_WORDS": "dq run --fa", "COMP_CWORD": "2"}
    assert folder.command(env=os.environ | asking).out.split() == ["plain,--failures"]
