"""A `latest` load judges every row, however it arrives, and reads few others."""

import json
import random
import sqlite3
from pathlib import Path

import duckdb
import pandas as pd
import pytest
import sqlalchemy as sa
from msgspec.structs import replace

import dqcli
from dqcli.execution.loads.latest import range_changes
from dqcli.sql.dialects.drivers import sqlite_functions
from dqcli.sql.dialects.sqlite import SQLite
from tests.servers import new_database
from tests.waiting import wait_until

LATEST = "execution: {load: {type: latest, watermark: id}}"
STORE = ".dq/metrics.sqlite"


class Table:
    """The table `t (id, v)` in a database, under a test that counts the NULLs of `v`."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        self.execute("DROP TABLE IF EXISTS t", "CREATE TABLE t (id bigint, v integer)")
        self.execute("CREATE INDEX t_id ON t (id)")
        self.test(f"method: complete, column: v | {LATEST}")

    def test(self, task):
        self.folder.tasks(f"sources: {{db: '{self.url}'}}", A=f"table: t, {task}")

    def execute(self, *statements):
        with self.engine.connect() as connection:
            found = [connection.execute(sa.text(sql)) for sql in statements][-1]
            rows = found.all() if found.returns_rows else None
            if self.engine.name == "postgresql":
                connection.exec_driver_sql("SELECT pg_stat_force_next_flush()")
            return rows

    def add(self, first, last=None, v="1", step=1):
        last = first if last is None else last
        series = {
            "postgresql": f"SELECT generate_series({first}, {last}, {step}) AS n",
            "sqlite": f"WITH RECURSIVE s(n) AS (SELECT {first} UNION ALL "
            f"SELECT n + {step} FROM s WHERE n + {step} <= {last}) SELECT n FROM s",
        }
        # The comments are for MySQL and for MariaDB, which each limit recursion.
        deeply = (
            "SET /*!80003 cte_max_recursion_depth */ /*M! max_recursive_iterations */ = 2000000"
        )
        numbers = series.get(self.engine.name, series["sqlite"])
        insert = f"INSERT INTO t SELECT n, {v} FROM ({numbers}) AS numbers"
        self.execute(*([] if self.engine.name in series else [deeply]), insert)

    def is_settled(self):
        """Whether a further write would show in MySQL's `update_time`, which is in whole seconds."""
        if self.engine.name not in ("mysql", "mariadb"):
            return True
        uncached = "SET /*!80003 information_schema_stats_expiry = 0, */ @unused = 0"
        age = """SELECT timestampdiff(SECOND, update_time, now()) FROM information_schema.tables
            WHERE table_schema = database() AND table_name = 't'"""
        return self.execute(uncached, age)[0][0] >= 3

    def run(self, *arguments):
        """The rows measured and the NULLs among them, or else the status."""
        found = self.folder.run(*arguments, exit=None)["A"]
        return (
            (found["count"], found.get("nulls")) if "count" in found else found["error"] or "skip"
        )

    def merged(self):
        (found,) = self.folder.json("history", "--merge", exit=None)["results"]
        return found | found["metrics"]


@pytest.fixture(scope="module")
def postgresql(postgresql):
    """A database of these tests' own, as any other session in it may hide a write and cost a scan."""
    return new_database(postgresql)


@pytest.fixture
def table(request, folder):
    name = getattr(request, "param", "sqlite")
    url = f"sqlite:///{folder.path}/c.db" if name == "sqlite" else request.getfixturevalue(name)
    return Table(folder, url)


@pytest.fixture
def large(monkeypatch):
    """Tables of some thousand rows are then treated as those of millions are."""
    monkeypatch.setattr(range_changes, "SMALL_TABLE", 100)
    monkeypatch.setattr(range_changes, "RECENT_ROWS", 50)
    monkeypatch.setattr(range_changes, "_LEAST_NEW_ROWS", 1)


def on(*engines):
    return pytest.mark.parametrize("table", engines, indirect=True)


everywhere = on("sqlite", "postgresql", "mariadb", pytest.param("mysql", marks=pytest.mark.mysql))


@on("postgresql")
def test_a_transaction_that_commits_after_several_runs(table):
    table.add(1, 9000)
    with sa.create_engine(table.url, poolclass=sa.NullPool).begin() as slow:
        slow.exec_driver_sql("INSERT INTO t SELECT generate_series(9001, 9500), NULL")
        for first in (9501, 10501, 11501):
            table.add(first, first + 999)
            assert table.run()[1] == 0
    assert [table.run(), table.run()] == [(500, 500)] * 2


@everywhere
def test_a_backfill_far_below_the_mark_beside_retention(table, large):
    table.add(0, 11998, step=2)
    assert [table.run(), table.run()] == [(6000, 0), "skip"]
    table.execute("DELETE FROM t WHERE id < 2")
    table.add(4001, v="NULL")
    table.add(12000, 12009)
    assert table.run() == (11, 1)


@everywhere
@pytest.mark.parametrize("rows", [3, 6000])
@pytest.mark.parametrize("share", [2 / 3, 1, 2])
def test_a_reload_is_measured_afresh(table, large, rows, share):
    table.add(1, rows)
    table.run()
    table.execute("DROP TABLE IF EXISTS fresh", "ALTER TABLE t RENAME TO fresh")
    table.execute("CREATE TABLE t (id bigint, v integer)", "DROP TABLE fresh")
    table.add(1, reloaded := int(rows * share), v="2")
    assert [table.run(), table.run()] == [(reloaded, 0), "skip"]
    found = table.merged()
    assert (found["count"], found["status"]) == (reloaded, "warn")
    assert "reloaded" in found["note"]


@on("postgresql")
def test_a_rebuilt_table_is_measured_where_it_differs(table, large):
    table.add(1, 6000)
    table.run()
    rebuild = "CREATE TABLE fresh AS SELECT id, {} AS v FROM t; DROP TABLE t; ALTER TABLE fresh RENAME TO t"
    table.execute(rebuild.format("v"))
    assert table.run() == "skip"
    table.execute(rebuild.format("nullif(1, id / 1000 * (id = 1000)::int)"))
    rows, nulls = table.run()
    assert (rows <= 6000 / 16, nulls) == (True, 1)


@pytest.mark.parametrize("first", ["1", "NULL"])
def test_an_emptied_table_fails_until_it_is_refilled(table, first):
    table.add(1, 3, v=first)
    table.run()
    table.execute("DELETE FROM t")
    for _ in range(2):
        assert [f["metric"] for f in table.folder.run(exit=1)["A"]["findings"]] == ["count"]
    table.add(1, 3)
    assert [table.run(), table.run()] == [(3, 0), "skip"]


def test_deleted_and_moved_rows_are_not_measured_again(table):
    table.add(1, 9000)
    table.run()
    for day in range(1, 4):
        table.execute(f"DELETE FROM t WHERE id <= {day * 700}")
        assert table.run() == "skip"
        moved = f"id % 100 = {day} AND id < 9000"
        ((rows,),) = table.execute(f"SELECT count(*) FROM t WHERE {moved}")
        table.execute(f"UPDATE t SET id = id + {day * 10000} WHERE {moved}")
        assert table.run() == (rows, 0)


def test_deletes_beside_it_do_not_hide_a_bad_row(table):
    table.add(0, 17998, step=2)
    table.run()
    table.execute("DELETE FROM t WHERE id IN (3000, 3004)")
    table.add(3003, v="NULL")
    assert table.run() == (1, 1)


def test_deletes_do_not_hide_a_row_from_a_query(table):
    query = "method: sql, query: 'select count(*) from T where v is null'"
    table.test(f"{query} | {LATEST}, expect: {{value: 0}}")
    table.add(0, 17998, step=2)
    table.folder.run()
    table.execute("DELETE FROM t WHERE id < 1000")
    assert table.run() == "skip"
    table.execute("DELETE FROM t WHERE id IN (3000, 3004)")
    table.add(3003, v="NULL")
    assert table.folder.run(exit=1)["A"]["value"] == 1


def test_an_engine_with_no_quick_hash_uses_md5(table, monkeypatch):
    monkeypatch.setattr(SQLite, "syntax", replace(SQLite.syntax, hash=None))
    table.add(0, 1998, step=2)
    table.run()
    table.add(1001)
    assert [table.run(), table.run()] == [(1, 0), "skip"]
    table.execute("UPDATE t SET v = NULL WHERE id = 500")
    assert table.run() == (1001, 1)


def test_a_change_that_nothing_reports_is_found_in_rotation(table, large):
    table.add(1, 1000)
    table.run()
    table.execute("UPDATE t SET v = NULL WHERE id = 300")
    table.add(1001)
    assert any(table.run()[1] == 1 for _ in range(200))


@everywhere
def test_late_rows_in_a_view(table, large):
    table.execute("DROP VIEW IF EXISTS tv", "CREATE VIEW tv AS SELECT * FROM t")
    table.folder.tasks(
        f"sources: {{db: '{table.url}'}}", A=f"table: tv, method: complete, column: v | {LATEST}"
    )
    table.add(0, 11998, step=2)
    found = [table.run(), table.run()]
    table.add(4001, v="NULL")
    found.append(table.run())
    table.execute("DROP VIEW tv")
    assert found == [(6000, 0), "skip", (1, 1)]


@on("postgresql", "mariadb")
@pytest.mark.parametrize("begins", ["before", "after"])
@pytest.mark.parametrize("new", [0, 1])
def test_a_writer_that_stays_connected(table, large, begins, new):
    """PostgreSQL's counters then lag, and InnoDB's estimate has moved before the commit."""
    table.add(0, 11998, step=2)
    rows = sa.text("INSERT INTO t VALUES (4001, NULL)" + ", (12000, 1)" * new)
    with sa.create_engine(table.url, poolclass=sa.NullPool).connect() as writer:
        if begins == "before":
            writer.execute(rows)
        assert table.run() == (6000, 0)
        if begins == "after":
            # A session reports its counts at most once a second, so this holds back the next.
            writer.exec_driver_sql("SELECT min(id) FROM t")
            writer.commit()
            writer.execute(rows)
        writer.commit()
        assert table.run() == (1 + new, 1)


@on("postgresql")
def test_a_lagging_update_behind_a_reported_append(table, large):
    table.add(1, 6000)
    table.run()
    engine = sa.create_engine(table.url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as writer:
        writer.exec_driver_sql("INSERT INTO t VALUES (6001, 1); SELECT pg_stat_force_next_flush()")
        writer.exec_driver_sql("UPDATE t SET v = NULL WHERE id = 2000")
        assert table.run()[1] == 1


@everywhere
def test_an_update_far_below_the_mark(table, large):
    table.add(1, 6000)
    assert [table.run(), table.run()] == [(6000, 0), "skip"]
    table.execute("UPDATE t SET v = NULL WHERE id = 2000")
    assert table.run()[1] == 1


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize(
    "reload",
    [
        "DELETE FROM t; INSERT INTO t SELECT * FROM fresh",
        "DROP TABLE t; ALTER TABLE fresh RENAME TO t; INSERT INTO t VALUES (6001, 1)",
    ],
)
def test_a_sqlite_reload_with_the_same_ids(table, large, journal, reload):
    table.add(1, 6000)
    table.execute("CREATE TABLE fresh AS SELECT * FROM t", f"PRAGMA journal_mode = {journal}")
    table.execute("UPDATE fresh SET v = NULL WHERE id = 2000")
    with table.engine.connect() as writer:
        writer.exec_driver_sql("SELECT count(*) FROM t").all()
        table.run()
        writer.connection.executescript(reload)
        assert table.run()[1] == 1


@pytest.mark.parametrize("rows", [6000, 6010])
def test_a_duckdb_reload_with_the_same_ids(folder, large, rows):
    def run(rows, v):
        with duckdb.connect("d.duckdb") as database:
            database.execute(
                f"CREATE OR REPLACE TABLE t AS SELECT id, {v} v FROM range({rows}) r(id)"
            )
        return folder.run(exit=None)["A"]["nulls"]

    task = f"table: t, method: complete, column: v | {LATEST}"
    folder.tasks("sources: {db: 'duckdb:///d.duckdb'}", A=task)
    assert [run(6000, "1"), run(rows, "if(id = 2000, NULL, 1)")] == [0, 1]


def test_a_file_of_a_glob_is_rewritten_as_another_arrives(folder, large):
    def write(part, null=None):
        ids = range(part * 3000, part * 3000 + 3000)
        values = [None if each == null else "a" for each in ids]
        pd.DataFrame({"id": ids, "v": values}).to_parquet(f"t{part}.parquet")

    folder.tasks(A=f"table: 't*.parquet', method: complete, column: v | {LATEST}")
    for part in range(3):
        write(part)
        assert folder.run()["A"]["count"] == 3000
    write(0, null=2000)
    pd.DataFrame({"id": [9000], "v": ["a"]}).to_parquet("t3.parquet")
    assert folder.run(exit=1)["A"]["nulls"] == 1


def checksums():
    with sqlite3.connect(STORE) as store:
        ((mark,),) = store.execute("SELECT mark FROM dq_watermarks").fetchall()
    return [each[3] for each in json.loads(mark)["ranges"]]


PLAIN, MASKED = f"mask: false | {LATEST}", f"mask: true | {LATEST}"


def test_checksums_do_not_depend_on_masked_values(table):
    found = []
    for first in (PLAIN, MASKED):
        for value in (7, 8):
            Path(STORE).unlink(missing_ok=True)
            table.execute("DELETE FROM t")
            table.add(1, 5, v=value)
            table.test(f"method: complete, column: v, {first}")
            table.run()
            table.test(f"method: complete, column: v, {MASKED}")
            assert [table.run(), table.run()] == ["skip"] * 2
            found.append(checksums())
    assert found == [found[0]] * 4


@pytest.mark.parametrize("first", [PLAIN, MASKED], ids=["plain", "masked"])
@pytest.mark.parametrize("method", ["range, range: [0, 9], column: v", "unique, column: v"])
def test_a_mask_hides_no_change(table, method, first):
    table.add(1, 5, v="n")
    table.test(f"method: {method}, {first}")
    table.folder.run()
    table.test(f"method: {method}, {MASKED}")
    table.execute("UPDATE t SET v = 50 WHERE id IN (2, 3)")
    table.folder.run(exit=1)
    table.execute("UPDATE t SET v = id")
    table.folder.run()
    table.add(6, v="n")
    assert [table.run(), table.run()] == [(1, 0), "skip"]


@pytest.mark.parametrize("source", ["t.csv", "integer", "text"])
def test_numbers_with_a_stray_word_are_ordered_as_numbers(folder, source):
    def write(ids):
        folder.write("t.csv", "id,v\n" + "".join(f"{each},{n}\n" for n, each in enumerate(ids)))
        rows = ", ".join(f"('{each}', {n})" for n, each in enumerate(ids))
        create = f"DROP TABLE IF EXISTS t; CREATE TABLE t (id {source.split('.')[0]}, v integer)"
        folder.sqlite("c.db", f"{create}; INSERT INTO t VALUES {rows}")

    test = f"table: {source if '.' in source else 't'}, method: amount, column: v | execution: "
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}",
        A=test + "{load: {type: limit, size: 1, sort_key: id, sort_dir: desc}}",
        B=test + "{load: {type: latest, watermark: id}}",
    )
    write([9, 10, "N/A", 2])
    found = folder.run(exit=None)
    assert (found["A"]["max"], found["B"]["count"]) == (1, 3)
    assert [each["metric"] for each in found["B"]["findings"]] == ["watermark_nulls"]


def test_late_rows_count_once_in_a_merge(table):
    table.add(0, 1998, step=2)
    table.run()
    table.add(1001, v="NULL")
    assert [table.run(), table.run()] == [(1, 1)] * 2
    table.execute("UPDATE t SET v = 1")
    table.run()
    table.add(7)
    table.run()
    table.add(2000, 2009)
    table.run()
    found = table.merged()
    assert (found["count"], found["status"], found["approximate"]) == (1012, "pass", [])


def test_a_batch_that_runs_again_takes_its_late_rows_again(table):
    table.add(0, 98, step=2)
    table.run("--batch", "mon")
    table.add(31)
    table.add(100)
    assert [table.run("--batch", "tue"), table.run("--batch", "tue")] == [(2, 0)] * 2
    assert table.merged()["count"] == 52


@pytest.mark.parametrize("change, found", [("", "skip"), ("(9, 1)", (1, 0)), ("(5, 1)", (2, 0))])
def test_a_mark_of_the_first_release_goes_on(table, change, found):
    table.add(1, 5, step=2)
    table.run()
    mark = json.dumps({"value": 5, "rows": 1, "ahead": False})
    table.folder.sqlite(STORE, f"UPDATE dq_watermarks SET mark = '{mark}'")
    if change:
        table.execute(f"INSERT INTO t VALUES {change}")
    assert table.run() == found
    table.add(2, v="NULL")
    assert table.run() == (1, 1)


@pytest.mark.parametrize("form", ["frame", "t.csv", "t.parquet"])
def test_files_and_frames_are_checked_whole(folder, large, form):
    def run(rows):
        frame = pd.DataFrame(rows.items(), columns=["id", "v"])
        frame.to_parquet("t.parquet")
        frame.to_csv("t.csv", index=False)
        tables = {"frame": frame} if form == "frame" else None
        (result,) = dqcli.run("tasks.yaml", tables=tables, store=STORE).results
        return result.metrics.get("count"), result.metrics.get("nulls")

    folder.tasks(A=f"table: {form}, method: complete, column: v | {LATEST}")
    rows = dict.fromkeys(range(0, 12000, 2), "a")
    assert [run(rows), run(rows)] == [(6000, 0), (None, None)]
    assert run(rows | {3001: None}) == (1, 1)
    assert run(rows | {3000: None})[1] == 1


@pytest.mark.parametrize("seed", range(4))
def test_no_written_row_goes_unmeasured(table, seed):
    """Each write has a value of its own, which the next run must count in full."""
    table.test(f"method: code, column: v | {LATEST}")
    draw, top = random.Random(seed), 300
    table.add(1, top, step=3)
    for value in range(2, 25):
        low = draw.randrange(top)
        match draw.choice(["new", "late", "retention", "update", "reload"]):
            case "new":
                table.add(top, top := top + draw.randrange(50), v=value)
            case "late":
                table.add(low, low + draw.randrange(30), v=value, step=draw.randint(1, 9))
            case "retention":
                table.execute(f"DELETE FROM t WHERE id < {low // 4}")
            case "update":
                table.execute(f"UPDATE t SET v = {value} WHERE id BETWEEN {low} AND {low + 5}")
            case "reload":
                table.execute("DELETE FROM t")
                table.add(1, top := draw.randint(50, 400), v=value, step=draw.randint(1, 4))
        ((written,),) = table.execute(f"SELECT count(*) FROM t WHERE v = {value}")
        found = table.folder.run(exit=None)["A"]
        assert dict(map(tuple, found.get("frequencies", []))).get(str(value), 0) == written


def work_done(table, monkeypatch):
    """A function that gives the engine's own count of the rows it has read, or of SQLite's steps."""
    if table.engine.name == "postgresql":
        others = """SELECT pid FROM pg_stat_activity
            WHERE application_name LIKE 'dq%' AND datname = current_database()"""
        read = """SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes
            WHERE relname = 't') FROM pg_stat_user_tables WHERE relname = 't'"""
        return lambda: wait_until(lambda: not table.execute(others)) or table.execute(read)[0][0]
    if table.engine.name != "sqlite":
        if "MariaDB" in table.execute("SELECT version()")[0][0]:
            table.execute("SET GLOBAL userstat = 1")
            read = "SELECT sum(rows_read) FROM information_schema.table_statistics WHERE table_name = 't'"
            return lambda: table.execute(read)[0][0] or 0
        return lambda: int(table.execute("SHOW GLOBAL STATUS LIKE 'Innodb_rows_read'")[0][1])
    steps, register = [], sqlite_functions.register

    def watched(connection):
        register(connection)
        connection.set_progress_handler(lambda: steps.append(1), 1000)

    monkeypatch.setattr(sqlite_functions, "register", watched)
    return lambda: len(steps) * 1000


@everywhere
def test_the_cost_follows_the_new_rows(table, monkeypatch, request):
    """Also for `unique`, which must look each new key up among the old ones."""
    # MySQL may run under emulation, where a million rows take a quarter of an hour.
    rows = 110_000 if request.node.get_closest_marker("mysql") else 1_000_000
    table.add(1, rows, v="n")
    table.execute("CREATE INDEX t_v ON t (v)")
    table.execute("ANALYZE TABLE t" if table.engine.name in ("mysql", "mariadb") else "ANALYZE t")
    table.test(f"method: unique, column: v | {LATEST}")
    assert table.run() == (rows, 0)
    work = work_done(table, monkeypatch)
    for new in (1000, 0, 1000):
        if new:
            table.add(rows + 1, rows := rows + new, v="n")
            wait_until(table.is_settled)
        before = work()
        assert table.run() == ((new, 0) if new else "skip")
        # To read a row takes SQLite at least two steps. InnoDB counts the rows in an index.
        most = {"sqlite": rows, "postgresql": 15_000}.get(table.engine.name, rows + 15_000)
        assert 0 < work() - before < most


@on("postgresql")
def test_an_append_by_a_connected_writer_costs_no_scan(table, large, monkeypatch):
    table.add(1, 50_000)
    table.execute("ALTER TABLE t SET (autovacuum_enabled = false)", "ANALYZE t")
    engine = sa.create_engine(table.url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    work = work_done(table, monkeypatch)
    with engine.connect() as writer:
        table.run()
        before = work()
        assert table.run() == "skip"
        writer.exec_driver_sql("INSERT INTO t VALUES (50001, 1); SELECT pg_stat_force_next_flush()")
        assert table.run() == (1, 0)
        assert work() - before < 10_000


def test_a_rule_seeks_stray_words_in_the_new_rows_alone(table, large, monkeypatch):
    table.test(f"method: rule, holds: v > 0 | {LATEST}")
    table.add(1, 50_000)
    table.run()
    table.add(50_001, v="'N/A'")
    work = work_done(table, monkeypatch)
    assert table.folder.run(exit=1)["A"]["invalid"] == 1
    assert work() < 50_000


@pytest.mark.parametrize("watermark", ["number", "time"])
def test_a_condition_and_skewed_watermarks_cost_no_whole_recount(
    table, large, monkeypatch, watermark
):
    """One row lies far below the rest, and half the new rows do not meet the condition."""
    value = "id" if watermark == "number" else "datetime(1e9 + id * 60, 'unixepoch')"
    kind = "bigint" if watermark == "number" else "timestamp"
    table.execute(f"ALTER TABLE t ADD at {kind} AS ({value})", "CREATE INDEX t_at ON t (at)")
    table.execute("CREATE INDEX t_v ON t (v, at)")
    load = "{type: latest, watermark: at, condition: v = 1}"
    table.test(f"method: complete, column: v | execution: {{load: {load}}}")
    table.add(-10_000_000)
    table.add(1, 80_000, v="n % 2")
    work = work_done(table, monkeypatch)
    assert table.run() == (40_001, 0)
    whole = work()
    table.add(80_001, 80_100, v="n % 2")
    assert table.run() == (50, 0)
    assert work() - whole < whole / 20
    table.add(20_000, v="1")
    assert table.run() == (1, 0)


@on("postgresql")
def test_partitions_read_by_a_plain_role_with_the_store_beside_them(table, large):
    table.execute(
        "DROP TABLE t; CREATE TABLE t (id bigint, v integer) PARTITION BY RANGE (id)",
        "CREATE TABLE t_new PARTITION OF t FOR VALUES FROM (0) TO (MAXVALUE)",
        "DROP ROLE IF EXISTS late_reader; CREATE ROLE late_reader LOGIN PASSWORD 'reads-late'",
        "GRANT SELECT ON t TO late_reader",
    )
    url = sa.make_url(table.url)
    store_url = new_database(table.url)
    store = ("--store", store_url)
    table.url = url.set(username="late_reader", password="reads-late").render_as_string(False)
    table.test(f"method: complete, column: v | {LATEST}")
    table.add(0, 11998, step=2)
    found = [table.run(*store), table.run(*store)]
    with table.engine.connect() as writer:
        writer.exec_driver_sql("SELECT min(id) FROM t")
        writer.exec_driver_sql("INSERT INTO t VALUES (4001, 1)")
        found.append(table.run(*store))
    table.execute(
        "DROP TABLE t; DROP ROLE late_reader",
        f"DROP DATABASE {sa.make_url(store_url).database} WITH (FORCE)",
    )
    assert found == [(6000, 0), "skip", (1, 0)]
