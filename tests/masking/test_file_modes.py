"""Files that dq creates are no more readable than their inputs."""

import os
import stat

import duckdb
import pytest

from dqcli.io.file_modes import creating_database
from dqcli.model.file_access import Access

OUTPUTS = ["--failures", "out", "--html", "out/page.html", "--junit", "out/r.xml"]
TEST = "method: text, column: email, pattern: x, table: "


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    assert os.umask(before) == 0o022


def modes(folder, *patterns):
    """The modes of the files that match."""
    paths = [p for pattern in patterns for p in folder.path.glob(pattern) if p.is_file()]
    assert len(paths) >= len(patterns)
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}


def people(folder, kind):
    """Write a task file, and return one of the files that it reads."""
    if kind == "sqlite":
        folder.sqlite("c.db", "create table t as select 1 id, 'zelda' email")
    elif kind == "duckdb":
        with duckdb.connect("c.db") as database:
            database.execute("create table t as select 1 id, 'zelda' email")
    else:
        for name in ("in/a.csv", "in/b.csv"):
            folder.write(name, "id,email\n1,zelda\n")
        folder.tasks(E=TEST + {"file": "in/b.csv", "glob": "'in/*.csv'"}[kind])
        return folder.path / "in/b.csv"
    folder.tasks(f"sources: {{db: '{kind}:///c.db'}}", E=TEST + "t")
    return folder.path / "c.db"


@pytest.mark.parametrize("kind", ["file", "glob", "sqlite", "duckdb"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644], ids=oct)
def test_a_run_and_its_readers_write_files_like_the_input(folder, kind, mode):
    people(folder, kind).chmod(mode)
    folder.dq("run", *OUTPUTS, exit=1)
    folder.dq("report", "--html", "out/report.html")
    folder.dq("history", "--html", "out/history.html")
    folder.dq("history", "--merge", "--html", "out/merged.html")
    folder.dq("compare", "default", "other", "--html", "out/c.html", "--junit", "out/c.xml", exit=2)
    assert modes(folder, "out/*", "out/c.html", ".dq/*") == {mode}


@pytest.mark.parametrize("store", [".dq/s.sqlite", "duckdb:///.dq/s.duckdb"])
def test_files_that_exist_are_tightened_and_never_loosened(folder, store):
    data = people(folder, "file")
    for mode, expected in [(0o644, 0o644), (0o600, 0o600), (0o644, 0o600)]:
        data.chmod(mode)
        folder.dq("run", *OUTPUTS, "--store", store, exit=1)
        assert modes(folder, "out/*", ".dq/*") == {expected}


def test_a_page_with_earlier_results_is_as_private_as_the_store(folder):
    people(folder, "file")
    folder.dq("run", exit=1)
    (folder.path / ".dq/metrics.sqlite").chmod(0o600)
    folder.dq("run", *OUTPUTS, exit=1)
    assert (modes(folder, "out/*.html"), modes(folder, "out/*.xml")) == ({0o600}, {0o644})


@pytest.mark.skipif(os.geteuid() != 0, reason="It gives a file to another group.")
def test_another_group_gains_nothing(folder):
    data = people(folder, "file")
    os.chown(data, -1, 12345)
    data.chmod(0o640)
    folder.dq("run", *OUTPUTS, exit=1)
    assert modes(folder, "out/*", ".dq/*") == {0o600}


def test_a_database_and_its_journal_are_private_from_creation(folder):
    private = Access(frozenset([None]))
    with creating_database(folder.path / "s.db", private), duckdb.connect("s.db") as database:
        database.execute("create table t as select 1 n")
        assert modes(folder, "s.db", "s.db.wal") == {0o600}


def test_no_file_is_readable_for_a_moment(folder, monkeypatch):
    people(folder, "file").chmod(0o600)
    for name in ("chmod", "fchmod"):
        monkeypatch.setattr(os, name, lambda *_: None)
    folder.dq("run", *OUTPUTS, exit=1)
    assert modes(folder, "out/*", ".dq/*") == {0o600}


@pytest.mark.parametrize("kind", ["glob", "sqlite"])
@pytest.mark.parametrize("mode", [0o600, 0o644], ids=oct)
def test_prepared_and_cleaned_outputs_are_like_the_input(folder, kind, mode):
    people(folder, kind).chmod(mode)
    sources = (
        "sources: {db: 'sqlite:///c.db', lite: 'sqlite:///out/s.db', duck: 'duckdb:///out/d.db'}"
    )
    table = "table: t, source: db" if kind == "sqlite" else "table: 'in/*.csv'"
    folder.write(
        "prepare.yaml",
        f"""{sources}\ndatasets:
- {{name: a, from: {{{table}}}, output: out/a.parquet, tests: [{{method: size}}]}}
- {{name: z, from: a, output: out/z.csv.gz}}
- {{name: x, from: a, output: out/x.xlsx}}
- {{name: b, from: a, output: {{table: b, source: lite}}}}
- {{name: c, from: a, output: {{table: c, source: duck}}}}""",
    )
    folder.dq("prepare", "--save", "out/learned.json", "--html", "out/p.html")
    folder.write(
        "clean.yaml",
        f"{sources}\ninput: {{{table}}}\noutput: out/c.csv\nchanges: out/log.csv\nplan: out/plan.yaml\n"
        f"{'key: [id]' * (kind == 'sqlite')}\nquality: [{{method: complete, column: email}}]",
    )
    folder.dq("clean", "--html", "out/c.html", "--store", "out/store.db")
    assert len(list(folder.path.glob("out/*"))) == 12
    assert modes(folder, "out/*", ".dq/*") == {mode}


def test_undo_records_are_as_private_as_the_file(folder):
    folder.write("t.csv", "v\n" + "a\n" * 9 + " a\n").chmod(0o600)
    folder.write("clean.yaml", "input: t.csv\nquality: [{method: code, column: v, values: [a]}]")
    folder.dq("clean", "--in-place")
    assert modes(folder, "t.csv", ".dq/undo/*/*", ".dq/*") == {0o600}


@pytest.mark.parametrize(("mode", "outside"), [(0o700, 0o600), (0o750, 0o640), (0o755, 0o644)])
def test_a_private_folder_restricts_only_the_outputs_outside_it(folder, mode, outside):
    people(folder, "file").parent.chmod(mode)
    folder.dq("run", "--junit", "in/r.xml", "--failures", "out", exit=1)
    assert modes(folder, "out/*", ".dq/*") == {outside}
    assert modes(folder, "in/r.xml") == {0o644}
