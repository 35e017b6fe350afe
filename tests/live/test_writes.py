"""`dq prepare` and `dq clean` beside a pipeline that reads and writes the same database."""

import signal

import pytest
import sqlalchemy as sa

from tests import servers
from tests.live.conftest import Database
from tests.pgbouncer import pgbouncer
from tests.waiting import wait_until

COPY = "{name: p, from: t, steps: [where: x < 0], output: p}"
WIDER = "{name: p, from: t, steps: [where: x < 0, derive: {y: x + 1}], output: p}"
# It has a temporary table, a learned value, a test and a view.
BUSY = (
    "{name: s, from: t, steps: [summarize: {by: x, columns: {n: count(*)}}, rescale: n]}, "
    "{name: p, from: s, output: p, tests: {method: unique, column: x}}, "
    "{name: v, from: s, output: {view: v}}"
)


def write(folder, source, *datasets):
    folder.write("prepare.yaml", f"{source}\ndatasets: [{', '.join(datasets)}]\n")


def write_clean(folder, source):
    quality = "key: x\nquality: [{method: range, column: x, range: [-100, 100]}]"
    folder.write("clean.yaml", f"{source}\ninput: {{table: t}}\noutput: {{table: p}}\n{quality}\n")


def slow(db, table):
    sleep = "(SELECT count(*) FROM pg_sleep(60)) > 0" if db.is_postgresql else "sleep(60) = 0"
    return f'{{name: late, from: {table}, steps: [where: "{sleep}"], output: late}}'


def count(db, table="p"):
    return db.run(f"SELECT count(*) FROM {table}")[0][0]


def finish(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, out + err


@pytest.mark.parametrize(("command", "rows"), [("prepare", 10), ("clean", 100)])
@pytest.mark.parametrize("reload", ["truncate", "rename"])
def test_an_input_that_is_being_reloaded_is_never_read_empty(folder, pg, command, rows, reload):
    write(folder, pg.source(), COPY)
    write_clean(folder, pg.source())
    with pg.transaction() as run:
        if reload == "truncate":
            run("TRUNCATE t", pg.filling("t"))
        else:
            run(
                "CREATE TABLE n AS TABLE t",
                "ALTER TABLE t RENAME TO o",
                "ALTER TABLE n RENAME TO t",
            )
        process = folder.start(command, *["clean.yaml"] * (command == "clean"))
        pg.wait_for_lock()
    finish(process)
    assert count(pg) == rows


def test_a_subquerys_table_that_is_reloaded_under_the_snapshot_is_read_again(
    folder, pg, monkeypatch
):
    from dqcli.commands.prepare.steps.where import WhereStep

    pg.run("CREATE TABLE u AS TABLE t")
    reloads, apply = [("TRUNCATE u", pg.filling("u"))], WhereStep.apply

    def late(*arguments):
        if reloads:
            pg.run(*reloads.pop())
        return apply(*arguments)

    monkeypatch.setattr(WhereStep, "apply", late)
    write(folder, pg.source(), COPY.replace("x < 0", "x IN (SELECT x FROM u)"))
    folder.dq("prepare")
    assert count(pg) == 100


def test_a_finished_input_is_not_kept_locked(folder, db):
    db.run("CREATE TABLE u AS SELECT 1 AS x")
    write(folder, db.source(), COPY, slow(db, "u"))
    process = folder.start("prepare")
    try:
        wait_until(lambda: any("CREATE" in q and "sleep(60" in q for q in db.queries()))
        wait = "lock_timeout = '5s'" if db.is_postgresql else "lock_wait_timeout = 5"
        db.run(f"SET {wait}", "ALTER TABLE t ADD y int")
    finally:
        process.terminate()
        process.communicate()


def test_it_holds_no_input_while_it_waits_for_another(folder, pg):
    pg.run("CREATE TABLE u AS TABLE t")
    write(folder, pg.source(), "{name: p, from: t, steps: [union: u], output: p}")
    with pg.locking("u") as run:
        process = folder.start("prepare")
        pg.wait_for_lock()
        run("TRUNCATE t", pg.filling("t"))  # Neither side may become a deadlock's victim.
    finish(process)
    assert count(pg) == 200


@pytest.mark.parametrize("dataset", [COPY, WIDER])
def test_an_older_snapshot_never_finds_the_output_empty(folder, db, dataset):
    write(folder, db.source(), COPY)
    folder.dq("prepare")
    db.run("INSERT INTO t VALUES (-11)")
    write(folder, db.source(), dataset)
    engine = sa.create_engine(db.url(), isolation_level="REPEATABLE READ", poolclass=sa.NullPool)
    with engine.connect() as reader:
        reader.exec_driver_sql("SELECT count(*) FROM t")
        folder.dq("prepare")
        if dataset == COPY or db.is_postgresql:
            found = reader.exec_driver_sql("SELECT count(*) FROM p").scalar()
            assert found == (10 if dataset == COPY else 11)
        else:
            with pytest.raises(sa.exc.OperationalError, match="retry transaction"):
                reader.exec_driver_sql("SELECT count(*) FROM p")
    assert count(db) == 11


def test_a_snapshot_from_while_the_draft_was_filled_is_told_to_retry(folder, mariadb):
    db = Database(mariadb)
    write(folder, db.source(), COPY.replace("x < 0", '"x < 0 AND sleep(0.3) = 0"'))
    with db.transaction() as run:
        process = folder.start("prepare")
        db.wait_for("User sleep")
        run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        finish(process)
        with pytest.raises(sa.exc.OperationalError, match="retry transaction"):
            run("SELECT count(*) FROM p")


def test_a_reader_of_the_output_blocks_only_a_change_of_columns(folder, db):
    write(folder, db.source(), COPY)
    folder.dq("prepare")
    db.run("INSERT INTO t VALUES (-11)")
    with db.transaction() as run:
        run("SELECT count(*) FROM p")
        folder.dq("prepare")
        assert count(db) == 11
        write(folder, db.source(), WIDER)
        assert "at the timeout of 2" in folder.dq("prepare", "--timeout", "2s", exit=3).text
        process = folder.start("prepare")
        db.wait_for_lock()
        assert count(db) == 11  # Other readers get past it.
    finish(process)
    assert db.run("SELECT max(y) FROM p") == [(0,)]


def test_a_locked_input_ends_the_run_at_the_timeout(folder, db):
    write(folder, db.source(), COPY)
    with db.locking("t"):
        assert "at the timeout of 2" in folder.dq("prepare", "--timeout", "2s", exit=3).text


def test_cleaning_in_place_gives_way_to_a_writer_who_holds_a_row(folder, pg):
    pg.run("CREATE TABLE c AS SELECT x id, CASE WHEN x < -8 THEN ' a' ELSE 'a' END v FROM t")
    quality = "quality: [{method: code, column: v, values: [a]}]"
    folder.write("clean.yaml", f"{pg.source()}\ninput: {{table: c}}\nkey: id\n{quality}\n")
    # Its waits are too short to be seen. A sequence counts its tries, as no rollback undoes that.
    pg.run(
        "CREATE SEQUENCE updates",
        "CREATE FUNCTION counted() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN PERFORM nextval('updates'); RETURN NULL; END$$",
        "CREATE TRIGGER counted BEFORE UPDATE ON c EXECUTE FUNCTION counted()",
    )
    with pg.transaction() as run:
        run("UPDATE c SET id = id WHERE id = -9")
        process = folder.start("clean", "clean.yaml", "--in-place")
        wait_until(lambda: pg.run("SELECT last_value > 2 FROM updates") == [(True,)])
        run("UPDATE c SET id = id WHERE id = -10")
    finish(process)
    assert pg.run("SELECT DISTINCT v FROM c") == [("a",)]


def test_one_connection_is_enough(folder, pg):
    source = pg.source(**pg.role("CONNECTION LIMIT 1"))
    write(folder, source, BUSY)
    write_clean(folder, source)
    for command in (["prepare"], ["prepare"], ["clean", "clean.yaml"]):
        wait_until(lambda: count(pg, "pg_stat_activity WHERE usename LIKE 'role%'") == 0)
        folder.dq(*command)
    assert count(pg) == count(pg, "v") == 100


def test_nothing_is_left_for_the_next_client_of_a_pooler(folder, pg):
    state = """SELECT (SELECT array_agg(name) FROM pg_settings WHERE source = 'session'
            AND name IN ('work_mem', 'lock_timeout', 'jit', 'extra_float_digits')),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
        (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema()),
        (SELECT count(*) FROM pg_prepared_statements), current_setting('TimeZone')"""
    with servers.required(pgbouncer(pg.url())) as url:
        engine = sa.create_engine(url, poolclass=sa.NullPool)

        def next_client_finds():
            with engine.connect() as connection:
                return tuple(connection.exec_driver_sql(state).one())

        source, untouched = f"sources: {{db: '{url}'}}", next_client_finds()
        write_clean(folder, source)
        for datasets, exit in [
            (BUSY, 0),
            (BUSY, 0),
            (f"{BUSY}, {COPY.replace(' p', ' q').replace('x <', 'z <')}", 3),
        ]:
            write(folder, source, datasets)
            folder.dq("prepare", exit=exit)
            assert next_client_finds() == untouched
        folder.dq("clean", "clean.yaml")
        assert next_client_finds() == untouched
        write(folder, source, BUSY, slow(pg, "t"))
        process = folder.start("prepare")
        wait_until(lambda: any("CREATE" in q and "sleep(60" in q for q in pg.queries()))
        process.send_signal(signal.SIGKILL)
        process.communicate()
        assert next_client_finds() == untouched
        write(folder, source, BUSY)
        folder.dq("prepare")
    assert count(pg, "pg_tables WHERE tablename LIKE 'dq_draft%'") == 0
