"""Database tables, in and out, on each engine."""

from itertools import count

import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from dqcli.commands.clean.job import cleaner
from dqcli.sql.connect import create_engine, parse_url
from tests.clean.command.places import CLEAN, DEPENDENCY, DIRTY, csv_of, spec, visible

_numbers = count()
COLUMNS = "id INTEGER, zip VARCHAR(9), city VARCHAR(20), paid DECIMAL(9, 2), day DATE, ok BOOLEAN"


class Database:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.engine = create_engine(parse_url(url), read_only=False)
        self.input, self.output = (f"{name}_{next(_numbers)}" for name in ("raw", "cleaned"))
        self.sql(f"CREATE TABLE {self.input} ({COLUMNS})")
        self.fill(DIRTY)

    def fill(self, pairs):
        self.sql(f"DELETE FROM {self.input}")
        rows = (
            f"({n}, '{zip}', {repr(city) if city else 'NULL'}, 1.50, '2026-01-31', true)"
            for n, (zip, city) in enumerate(pairs)
        )
        self.sql(f"INSERT INTO {self.input} VALUES {', '.join(rows)}")

    def sql(self, statement):
        with self.engine.begin() as connection:
            found = connection.execute(sa.text(statement))
            return [tuple(row) for row in found] if statement.startswith("SELECT") else None

    def towns(self, table):
        return self.sql(f"SELECT zip, city FROM {table} ORDER BY id")

    def spec(self, *terms, **keys):
        places = {"input": self.input, "output": self.output, "key": "[id]"}
        spec(self.folder, *terms, sources=f"{{db: '{self.url}'}}", **places | keys)


@pytest.fixture(
    params=[
        "sqlite",
        "duckdb",
        "postgresql",
        "mariadb",
        pytest.param("mysql", marks=pytest.mark.mysql),
    ]
)
def db(request, folder):
    if request.param in ("sqlite", "duckdb"):
        return Database(folder, f"{request.param}:///{folder.path}/data.db")
    return Database(folder, request.getfixturevalue(request.param))


def test_a_table_keeps_its_types_and_order(folder, db):
    for change in ("paid = 9 WHERE id = 1", "day = NULL WHERE id = 2", "ok = false WHERE id = 3"):
        db.sql(f"UPDATE {db.input} SET {change}")
    term = "{method: dependency, key: [zip], column: [city, paid, day, ok], expect: {nulls: 0}}"
    db.spec(term, changes="changes.csv")
    order = db.sql(f"SELECT id FROM {db.input}")
    assert folder.json("clean")["changed"] == folder.json("clean")["changed"] == 5
    assert db.sql(f"SELECT id FROM {db.output}") == order
    assert sorted(change["row"] for change in folder.rows("changes.csv")) == [
        "1",
        "14",
        "15",
        "2",
        "3",
    ]
    db.fill(CLEAN)
    rows = [repr(db.sql(f"SELECT * FROM {table} ORDER BY id")) for table in (db.input, db.output)]
    assert rows[0] == rows[1]


def test_repeats_and_rejects_are_left_out(folder, db):
    db.sql(f"INSERT INTO {db.input} SELECT * FROM {db.input} WHERE id < 2")
    db.spec(DEPENDENCY, "{method: rule, holds: id <> 5}", dedupe="{}", quarantine="rejects.csv")
    summary = folder.json("clean")
    assert [summary[n] for n in ("rows", "duplicates", "quarantined", "kept")] == [18, 2, 1, 15]
    assert db.towns(db.output) == CLEAN[:5] + CLEAN[6:]
    assert [(row["id"], row["reason"]) for row in folder.rows("rejects.csv")] == [
        ("5", "rule does not hold")
    ]


def test_someone_elses_table_needs_replace(folder, db):
    db.sql(f"CREATE TABLE {db.output} AS SELECT 1 AS mine")
    db.spec(changes="changes.csv")
    assert "--replace" in folder.dq("clean", exit=2).err
    assert db.sql(f"SELECT mine FROM {db.output}") == [(1,)]
    assert not (folder.path / "changes.csv").exists()
    folder.dq("clean", "--replace")
    assert db.towns(db.output) == CLEAN


def test_a_guard_leaves_the_old_output(folder, db):
    db.spec()
    folder.dq("clean")
    db.fill(DIRTY[3:])
    db.spec(max_changes="1%")
    folder.dq("clean", exit=1)
    assert db.towns(db.output) == CLEAN


@pytest.mark.parametrize("how", [[], ["--in-place"]], ids=["to a table", "in place"])
def test_a_server_that_goes_away_leaves_all_as_it_was(folder, postgresql, monkeypatch, how):
    db, search = Database(folder, postgresql), cleaner.repair_by_search

    def disconnect_then_search(*arguments):
        others = "datname = current_database() AND state = 'idle in transaction'"
        assert db.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        return search(*arguments)

    monkeypatch.setattr(cleaner, "repair_by_search", disconnect_then_search)
    db.spec(changes="changes.csv")
    assert "connection" in folder.dq("clean", *how, exit=3).out
    assert db.towns(db.input) == DIRTY
    assert not sa.inspect(db.engine).has_table(db.output)
    assert visible(folder) == ["clean.yaml"]


def test_between_files_and_tables(folder, db):
    folder.write("in.csv", csv_of(DIRTY))
    db.spec(input="table: in.csv, file: {types: {id: number}}")
    folder.dq("clean")
    assert db.sql(f"SELECT * FROM {db.output} WHERE id = 15") == [(15, "74103", "Tulsa", "1.50")]
    db.spec(output="out.parquet")
    folder.dq("clean")
    last = pq.read_table(folder.path / "out.parquet").to_pylist()[-1]
    assert (last["id"], last["city"], last["paid"], last["day"].day) == (15, "Tulsa", 1.5, 31)


def test_a_file_loses_no_digit_in_a_table(folder, db):
    folder.write("in.csv", "id,n,at\n1,12345678901234567890.25,2026-01-31 08:00:00.123456\n")
    input = "table: in.csv, file: {types: {n: number, at: timestamp}}"
    db.spec("{method: complete, column: n}", input=input)
    folder.dq("clean")
    [row] = db.sql(f"SELECT * FROM {db.output}")
    assert list(map(str, row)) == folder.read("in.csv").splitlines()[1].split(",")


def test_a_reference_in_the_same_database(folder, db):
    known = f"{db.input}_known"
    db.sql(f"CREATE TABLE {known} AS SELECT DISTINCT city FROM {db.input} WHERE id < 14")
    term = f"{{method: reference, column: city, references: {{table: {known}, column: city}}, "
    db.spec(term + "expect: {orphans: 0}}", quarantine="rejects.csv")
    assert folder.json("clean")["changed"] == 1


def test_in_place_and_back_again(folder, db):
    db.spec(output=None)
    folder.dq("clean", "--in-place")
    db.sql(f"UPDATE {db.input} SET city = 'Tulsq' WHERE id = 8")
    folder.dq("clean", "--in-place")
    assert db.towns(db.input) == CLEAN
    folder.dq("clean", "--undo")
    folder.dq("clean", "--undo")
    assert db.towns(db.input) == [*DIRTY[:8], ("74103", "Tulsq"), *DIRTY[9:]]
    assert "nothing to undo" in folder.dq("clean", "--undo", exit=2).err


def test_an_undo_spares_a_later_edit(folder, db):
    db.spec(output=None)
    folder.dq("clean", "--in-place")
    db.sql(f"UPDATE {db.input} SET city = 'Bixby' WHERE id = 15")
    folder.dq("clean", "--undo", exit=3)
    assert db.towns(db.input) == [*CLEAN[:15], ("74103", "Bixby")]


def test_in_place_needs_a_key_that_identifies_rows(folder, db):
    db.sql(f"UPDATE {db.input} SET id = 15 WHERE id = 13")
    db.spec(output=None)
    before = sorted(map(repr, db.towns(db.input)))
    assert "'key'" in folder.dq("clean", "--in-place", exit=3).text
    assert sorted(map(repr, db.towns(db.input))) == before
    assert "nothing to undo" in folder.dq("clean", "--undo", exit=2).err


PLAN = """
    repairs:
      - {column: city, cells: [{old: null, new: Tulsq, where: {zip: '74103'}}]}
      - column: city
        step: 2
        cells:
          - {old: Tulsq, new: Tulsa}
          - {old: Tulsq, new: Second}
          - {old: Holtsvile, new: Holtsville, bound: {column: paid, relation: '>', value: 1}}
          - {old: TULSA, new: Folded}
          - {old: Tulsa, new: Low, bound: {column: paid, relation: '<', value: 1}}
          - {old: Tulsa, new: Tied, where: {id: 9}}
"""


def test_a_plan_gives_the_same_as_sql_and_in_memory(folder, db):
    folder.write("plan.yaml", PLAN)
    terms = DEPENDENCY, "{method: complete, column: city, weight: 2, expect: {nulls: 0}}"
    found = []
    for in_memory in ({}, {"dedupe": "{}"}):
        db.spec(*terms, changes="changes.csv", **in_memory)
        summary = folder.json("clean", "--apply", "plan.yaml")
        found.append((summary["changed"], summary["quality"]["after"], folder.read("changes.csv")))
        assert db.towns(db.output) == CLEAN
    assert found[0] == found[1]


def test_sqlite_keeps_whatever_its_cells_hold(folder):
    rows = "(1, 12, 5, x'00ff'), (2, '12 oz', 'x', '007'), (3, 16, 5, 1e-7), (4, 8, 6, NULL)"
    folder.sqlite("d.db", f"CREATE TABLE t (id, oz INTEGER, n, any); INSERT INTO t VALUES {rows}")
    operators = "[units, {use: map, column: n, values: {x: 5}}]"
    keys = {"input": "t", "output": "u", "key": "id", "sources": "{db: 'sqlite:///d.db'}"}
    spec(folder, "{method: amount, column: [oz, n]}", operators=operators, **keys)
    folder.dq("clean")
    cleaned = [(1, 12, 5, b"\0\xff"), (2, 12, 5, "007"), (3, 16, 5, 1e-7), (4, 8, 6, None)]
    assert folder.query("d.db", "SELECT * FROM u") == cleaned
