import csv
import io
import json
import signal
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing, redirect_stderr, redirect_stdout
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest

from dqcli.cli import main
from tests import conda_servers, servers

DQ = [sys.executable, "-m", "dqcli"]

# A shell's background job ignores Ctrl-C, and so would each `dq` that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Ended(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class Folder:
    """An empty working directory, and `dq` run in it."""

    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)
        return path

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def rows(self, name):
        with (self.path / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def sqlite(self, name, script):
        with closing(sqlite3.connect(self.path / name)) as database:
            database.executescript(script)

    def query(self, name, sql):
        with closing(sqlite3.connect(self.path / name)) as database:
            return database.execute(sql).fetchall()

    def tasks(self, head="", /, **tasks):
        """Write tasks.yaml. A task is `DEFINITION KEYS`, or `DEFINITION KEYS | TASK KEYS`."""
        lines = [textwrap.dedent(head).strip(), "tasks:"]
        for name, task in tasks.items():
            definition, _, rest = task.partition(" | ")
            lines.append(f"- {{id: {name}, definition: {{{definition}}}, {rest}}}")
        return self.write("tasks.yaml", "\n".join(lines).encode() + b"\n")

    def dq(self, *arguments, exit=0):
        """Run the command in this process."""
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            code = main.execute([str(argument) for argument in arguments])
        return _checked(Ended(code, out.getvalue(), err.getvalue()), exit)

    def start(self, *arguments, **options):
        """Start the command as a process of its own."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.path} | options
        return subprocess.Popen([*DQ, *arguments], stdin=subprocess.DEVNULL, text=True, **options)

    def command(self, *arguments, exit=0, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=300)
        return _checked(Ended(process.returncode, out or "", err or ""), exit)

    def json(self, *arguments, exit=0):
        return json.loads(
            self.dq(*arguments, "--format", "json", exit=exit).out, parse_float=_exact
        )

    def run(self, *arguments, exit=0):
        """The results of `dq run` by id, each with its metrics folded in."""
        results = self.json("run", *arguments, exit=exit)["results"]
        return {result["id"]: result | result["metrics"] for result in results}


def _checked(ended, exit):
    assert "Traceback" not in ended.text, ended.text
    assert exit in (None, ended.code), f"exit {ended.code}\n{ended.text}"
    return ended


def _exact(digits):
    return float(digits) if Decimal(repr(float(digits))) == Decimal(digits) else Decimal(digits)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DQ_DEBUG", "1")
    for name in ("DQ_STORE", "DQ_MEMORY"):
        monkeypatch.delenv(name, raising=False)
    return Folder(Path(tmp_path))


@pytest.fixture(scope="session")
def postgresql():
    """The URL of a server of the tests' own."""
    with servers.required(servers.postgresql()) as url:
        yield url


@pytest.fixture(scope="session")
def mariadb():
    with servers.required(servers.mariadb()) as url:
        yield url


@pytest.fixture(scope="session")
def mysql():
    """A test that uses it carries the marker `mysql`; likewise for `trino`."""
    with servers.required(conda_servers.mysql()) as url:
        yield url


@pytest.fixture(scope="session")
def trino():
    with servers.required(conda_servers.trino()) as url:
        yield url
