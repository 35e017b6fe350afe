"""A store that 0.1.0 wrote opens whole, and is upgraded by the first command that writes."""

import itertools
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import requests
import sqlalchemy as sa

from dqcli.store import tables
from tests.store.test_store import KILLER, MYSQL, query, store  # noqa: F401

FORMAT_1 = Path(__file__).parent / "format_1"
NOW = ("--now", "2026-03-02T07:00:00Z")

pytestmark = pytest.mark.parametrize(
    "store", ["sqlite", "postgresql", "mariadb", MYSQL], indirect=True
)


@pytest.fixture
def old(folder, store, monkeypatch):  # noqa: F811
    """The URL of the old store, which `dq` uses, beside the files that it was written from."""
    shutil.copy(FORMAT_1 / "tasks.yaml", folder.path)
    folder.write("keys.csv", "id,email\n1,ann@example.com\n1,\n")
    folder.write("new.csv", "id,v\n1,1\n2,2\n")
    folder.sqlite("store.sqlite", (FORMAT_1 / "sqlite.sql").read_text())
    if not store.startswith("sqlite"):
        copy_to_server(folder.path / "store.sqlite", store)
    monkeypatch.setenv("DQ_STORE", store)
    return store


def copy_to_server(path, url):
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as server, closing(sqlite3.connect(path)) as dump:
        script = "mariadb.sql" if engine.name == "mysql" else f"{engine.name}.sql"
        for statement in (FORMAT_1 / script).read_text().split(";\n")[:-1]:
            server.exec_driver_sql(statement)
        schema = sa.MetaData()
        schema.reflect(server)
        dump.row_factory = sqlite3.Row
        for table in schema.sorted_tables:
            for row in dump.execute(f"SELECT * FROM {table.name}"):
                cells = {k: bool(v) if k.startswith("is_") else v for k, v in dict(row).items()}
                marks = ", ".join(f"%({name})s" for name in cells)
                names = ", ".join(map(engine.dialect.identifier_preparer.quote, cells))
                server.exec_driver_sql(
                    f"INSERT INTO {table.name} ({names}) VALUES ({marks})", cells
                )


@pytest.fixture
def heard(monkeypatch):
    """The lines sent to the recipient, whose URL is part of the old store's keys."""
    lines = []

    def accept(_adapter, request, **_):
        lines.extend(json.loads(request.body)["message"].splitlines())
        response = requests.Response()
        response.status_code = 200
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", accept)
    return lines


def version(url):
    return query(url, "SELECT version FROM dq_format")


def read_all(folder):
    history = folder.json("history", "--select", "rows")["results"]
    merged = folder.json("history", "--merge", "--select", "rows", "--tag", "raw")["results"]
    compare = ("compare", "raw", "refined", "--dry-run", "--tasks", "tasks.yaml", *NOW)
    (compared,) = folder.json(*compare, exit=1)["comparisons"]
    return history, merged, compared


def test_reading_leaves_it_as_it_is_and_writing_upgrades_it(folder, old, heard):
    history, merged, compared = before = read_all(folder)
    assert sorted(result["metrics"]["sum"] for result in history) == [3, 3, 3, 7]
    assert [(r["metrics"]["count"], r["metrics"]["sum"]) for r in merged] == [(4, 10)]
    assert (compared["before"], compared["after"], compared["batch"]) == (2, 1, "2026-03-02")
    assert version(old) == [(1,)]
    folder.write("new.csv", "id,v\n1,1\n2,2\n3,3\n")
    assert folder.run("--tag", "new", *NOW)["new"]["count"] == 1
    assert version(old) == [(tables.FORMAT,)]
    assert read_all(folder) == before


def test_unsent_alerts_go_out_and_open_ones_recover(folder, old, heard):
    folder.dq("run", "--tag", "keys", *NOW, exit=1)
    folder.dq("compare", "raw", "refined", *NOW, exit=1)
    assert heard == [
        "cast [cast]: It could not be measured. See dq history.",
        "filled [filled]: nulls is 1, expected 0",
    ]
    heard.clear()
    folder.write("keys.csv", "id,email\n1,\n")
    folder.dq("run", "--tag", "keys", *NOW)
    folder.write("refined.csv", "v\n3\n4\n")
    folder.dq("run", "--tag", "refined", "--batch", "2026-03-02", *NOW)
    folder.dq("compare", "raw", "refined", *NOW)
    assert heard == [
        "key [keys] recovered: it passes again.",
        "rows [raw to refined] recovered: it passes again (batch 2026-03-02).",
    ]


def assert_upgraded(url, results):
    assert version(url) == [(tables.FORMAT,)]
    assert query(url, "SELECT count(*) FROM dq_incidents") == [(4,)]
    assert query(url, "SELECT count(*) FROM dq_results") == [(8 + results,)]
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        assert len(sa.inspect(connection).get_indexes("dq_incidents")) == 2


def test_simultaneous_runs_upgrade_it_once(folder, old):
    folder.tasks(A="table: new.csv, method: size")
    runs = [folder.start("run", "--quiet") for _ in range(6)]
    assert [(*run.communicate(timeout=600), run.returncode) for run in runs] == [("", "", 0)] * 6
    assert_upgraded(old, 6)


def test_an_upgrade_that_is_killed_after_any_write_loses_nothing(folder, old):
    folder.tasks(A="table: new.csv, method: size")
    killer = KILLER.replace('"CREATE VIEW"', '"CREATE"')
    for writes in itertools.count(1):
        run = subprocess.run(
            [sys.executable, "-c", killer, str(writes), "run"], capture_output=True
        )
        if run.returncode != -signal.SIGKILL:
            break
        assert version(old) == [(1,)]
        assert query(old, "SELECT count(*) FROM dq_alerts") == [(4,)]
    assert writes > 8
    assert_upgraded(old, 1)
