"""A table's tests see its old rows or its new ones, whatever a writer does meanwhile."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import dqcli
from dqcli.execution.binder import Binder
from dqcli.execution.table_groups import TableReader

NEGATIVES = "method: range, column: x, range: [0, null], table: "
SWAP = ("ALTER TABLE t RENAME TO old", "ALTER TABLE fresh RENAME TO t")


def reloads(db):
    fill = db.filling
    return {
        "truncate": ("TRUNCATE t", fill("t")),
        "rename": ("CREATE TABLE fresh (x int)", fill("fresh"), *SWAP),
        "drop": ("DROP TABLE t", "CREATE TABLE t (x int)", fill("t")),
        "rewrite": ("ALTER TABLE t ALTER x TYPE bigint",),
    }


def query(sql, table="other"):
    return f"table: {table}, method: sql, query: '{sql}'"


@pytest.mark.parametrize("table", ["t", "T", "public.t"])
@pytest.mark.parametrize("reload", ["truncate", "rename", "drop", "rewrite"])
def test_a_reload_that_is_under_way_is_waited_for(folder, pg, reload, table):
    tasks = folder.tasks(pg.source(), A=NEGATIVES + table)
    with ThreadPoolExecutor() as threads:
        with pg.transaction() as run:
            run(*reloads(pg)[reload])
            running = threads.submit(dqcli.run, tasks)
            pg.wait_for_lock()
        (result,) = running.result().results
    assert (result.metrics["count"], result.metrics["toolow"]) == (100, 10)


def test_a_pattern_matches_the_columns_of_the_rows_that_are_measured(folder, pg):
    pg.run("ALTER TABLE t ADD gone int")
    tasks = folder.tasks(pg.source(), A="table: t, column: '*', method: complete")
    with ThreadPoolExecutor() as threads:
        with pg.transaction() as run:
            run("ALTER TABLE t DROP gone, ADD added int")
            running = threads.submit(dqcli.run, tasks)
            pg.wait_for_lock()
        found = {result.id: result.status for result in running.result().results}
    assert found == {"A.x": "pass", "A.added": "fail"}


def test_a_column_that_a_view_gains_during_the_run_is_masked_too(folder, pg, monkeypatch):
    pg.run("CREATE VIEW v AS SELECT 1 AS one FROM t")
    statements, read = ["CREATE OR REPLACE VIEW v AS SELECT 1 AS one, x FROM t"], TableReader.read

    def after_a_change(reader, jobs):
        if statements:
            pg.run(statements.pop())
        read(reader, jobs)

    monkeypatch.setattr(TableReader, "read", after_a_change)
    masked = "table: t, column: x, method: complete, mask: true"
    folder.tasks(pg.source(), T=masked, V="table: v, column: '*', method: amount")
    found = folder.run()
    assert (found["V.one"]["max"], found["V.x"]["max"], found["V.x"]["count"]) == (1, None, 100)


@pytest.fixture(params=["truncate", "rename", "fill and rename", "drop"])
def reloaded_behind_a_function(request, pg, monkeypatch):
    """Only `negatives()` knows that it reads `t`, which is reloaded once the snapshot is taken."""
    reload = request.param
    pg.run(
        "CREATE TABLE other AS SELECT 1 AS y",
        "CREATE FUNCTION negatives() RETURNS bigint STABLE LANGUAGE plpgsql AS "
        "'BEGIN RETURN (SELECT count(*) FROM t WHERE x < 0); END'",
    )
    if reload == "fill and rename":
        pg.run("CREATE TABLE fresh (x int)")
    statements = [reloads(pg).get(reload, (pg.filling("fresh"), *SWAP))]
    bind = Binder.bind

    def after_a_reload(binder, jobs):
        if statements:
            pg.run(*statements.pop())
        bind(binder, jobs)

    monkeypatch.setattr(Binder, "bind", after_a_reload)


@pytest.mark.usefixtures("reloaded_behind_a_function")
def test_a_table_that_cannot_be_locked_first_is_read_again(folder, pg):
    folder.tasks(pg.source(), A=query("SELECT negatives()"), B=query("SELECT absent"))
    assert folder.run(exit=3)["A"]["value"] == 10


@pytest.mark.usefixtures("reloaded_behind_a_function")
@pytest.mark.parametrize("view", ["v", "on_v"])
def test_so_is_one_that_a_view_reads_though_a_later_query_fails(folder, pg, view):
    """The failure releases the lock that would show which table the function read."""
    pg.run(
        "CREATE VIEW v AS SELECT -negatives() AS x, 1 / (y - 1) AS broken FROM other",
        "CREATE VIEW on_v AS TABLE v",
    )
    folder.tasks(
        pg.source(), A=NEGATIVES + view, B=f"table: {view}, column: broken, method: amount"
    )
    found = folder.run(exit=3)
    assert (found["A"]["toolow"], found["B"]["status"]) == (1, "error")


@pytest.mark.usefixtures("reloaded_behind_a_function")
def test_so_is_one_that_an_accepted_row_policy_reads(folder, pg):
    pg.run(
        "CREATE TABLE guarded AS SELECT -1 AS x",
        "ALTER TABLE guarded ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY while_t_has_rows ON guarded USING (negatives() > 0)",
        "CREATE VIEW v WITH (security_invoker) AS SELECT x, 1 / 0 AS broken FROM guarded",
    )
    role = pg.role()
    pg.run(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role['username']}")
    source = f"{pg.source(**role)}\nrow_policy: accept"
    folder.tasks(source, A=NEGATIVES + "v", B="table: v, column: broken, method: amount")
    assert folder.run(exit=3)["A"]["toolow"] == 1


def test_each_run_beside_a_writer_that_never_rests_is_right(folder, db):
    db.run("CREATE TABLE other (x int)", db.filling("other"), "CREATE VIEW v AS SELECT x FROM t")
    reload = (
        ("TRUNCATE t", db.filling("t"))
        if db.is_postgresql
        else ("CREATE TABLE fresh (x int)", db.filling("fresh"), "RENAME TABLE t TO old, fresh TO t", "DROP TABLE old")
    )  # fmt: skip
    folder.tasks(
        db.source(),
        TABLE=NEGATIVES + "t",
        VIEW=NEGATIVES + "v",
        CHILD="table: other, column: x, method: reference, references: {table: t, column: x}",
        JOINED=query("SELECT count(*) FROM v WHERE x < 0"),
    )
    stop = threading.Event()

    def write():
        while not stop.is_set():
            with db.transaction() as run:
                run(*reload)

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(write)
        try:
            for _ in range(10):
                found = folder.run(exit=1)
                assert found["TABLE"]["toolow"] == found["VIEW"]["toolow"] == 10
                assert (found["CHILD"]["orphans"], found["JOINED"]["value"]) == (0, 10)
        finally:
            stop.set()
        writing.result()


def test_the_offending_rows_are_those_that_were_counted(folder, db, monkeypatch):
    bind = Binder.bind

    def before_an_insert(binder, jobs):
        bind(binder, jobs)
        for job in jobs:
            assert job.relation.size == 100
            db.run("INSERT INTO t VALUES (-99)")

    monkeypatch.setattr(Binder, "bind", before_an_insert)
    folder.tasks(db.source(), A=NEGATIVES + "t")
    assert folder.run("--failures", "out", exit=1)["A"]["toolow"] == 10
    assert len(folder.rows("out/A.default.csv")) == 10


def test_tables_that_a_role_may_read_and_not_lock_are_measured(folder, pg):
    role = pg.role()
    pg.run(
        "CREATE MATERIALIZED VIEW m AS SELECT x FROM t",
        "CREATE TABLE some_columns AS SELECT x, 1 AS y FROM t",
        f"GRANT SELECT (x) ON m, some_columns TO {role['username']}",
    )
    folder.tasks(pg.source(**role), M=NEGATIVES + "m", C=NEGATIVES + "some_columns")
    assert [result["toolow"] for result in folder.run(exit=1).values()] == [10, 10]
