"""What cannot be measured is an error of just those tests, with the remedy and no secret."""

import os
import signal
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

import dqcli
from dqcli.aggregates.tallies import Violations
from dqcli.execution import measure
from dqcli.model.errors import MeasureError
from dqcli.sql.connect import parse_url
from tests.waiting import wait_until

FILE = "table: t.csv, column: v, method: complete"
TABLE = "table: t, column: v, method: complete"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


@pytest.fixture(autouse=True)
def data(folder):
    folder.write("t.csv", "v,zip,day\n1,00501,03/04/2026\n")
    folder.sqlite("c.db", "create table t(v integer); insert into t values (1)")


def everything_written(folder, ended):
    files = (path for path in folder.path.rglob("*") if path.is_file() and path.suffix != ".yaml")
    return ended.text + "".join(path.read_text(errors="replace") for path in files)


@pytest.mark.parametrize(
    "source, task, remedy",
    [
        ("sqlite:///c.db", "table: tt, column: v, method: complete", "Did you mean 't'"),
        ("sqlite:///c.db", "table: t, database: nope, column: v, method: complete", "nope"),
        ("sqlite:///c.db", "table: t, column: vv, method: complete", "Did you mean 'v'"),
        ("sqlite:///c.db", "table: t, method: rule, holds: '\"vv\" <> 1'", "Did you mean 'v'"),
        ("sqlite:///c.db", "table: t, column: v, method: freshness", "not dates"),
        ("sqlite:///c.db", "table: t, method: sql, query: 'SELECT 1, 2'", "one number"),
        ("sqlite:///c.db", "table: t, method: sql, query: \"SELECT 'a'\"", "one number"),
        ("sqlite:///c.db", "table: absent.csv, column: v, method: complete", "absent.csv"),
        ("sqlite:///c.db", "table: t.csv, method: rule, holds: vv > 0", "Did you mean 'v'"),
        ("sqlite:///c.db", "table: t.csv, method: rule, holds: day IS NULL", "dates"),
        ("sqlite:///absent.db", TABLE, "no database file"),
        ("duckdb:///absent.duckdb", TABLE, "no database file"),
        ("sqlite:///t.csv", TABLE, "not a database"),
        ("postgresql+pg8000://127.0.0.1:1/x", TABLE, 'pip install "pg8000"'),
        ("nosuchdb://127.0.0.1:1/x", TABLE, "No driver for 'nosuchdb'"),
        ("postgresql://127.0.0.1:port/x", TABLE, "URL cannot be read"),
    ],
)
def test_one_tests_error_costs_no_other(folder, source, task, remedy):
    folder.tasks(
        f"sources: {{db: '{source}'}}", BAD=task, OK="table: t.csv, method: rule, holds: v > 0"
    )
    found = folder.run(exit=3)
    assert (found["BAD"]["status"], found["OK"]["status"]) == ("error", "pass")
    assert remedy in found["BAD"]["error"]
    assert not list(folder.path.glob("absent*"))


def test_an_accident_in_one_test_costs_no_other(folder, monkeypatch):
    monkeypatch.delenv("DQ_DEBUG")
    monkeypatch.setattr(Violations, "offends", lambda *_: {}["a secret"])
    folder.tasks(BAD="table: t.csv, method: rule, holds: v > 0", OK=FILE)
    found = folder.run(exit=3)
    assert found["BAD"]["error"] == "dq could not go on (KeyError). Set DQ_DEBUG=1 to see where."
    assert found["OK"]["status"] == "pass"


def test_a_column_that_one_file_of_a_glob_lacks_costs_only_its_tests(folder):
    folder.write("in/1.csv", "a,b\n1,2\n")
    folder.write("in/2.csv", "a\n1\n")
    folder.tasks(
        A="table: in/*.csv, column: a, method: unique",
        B="table: in/*.csv, column: b, method: complete",
        S="table: in/*.csv, method: schema, columns: {a: number, b: number}",
    )
    found = folder.run("--failures", "out", exit=3)
    assert (found["A"]["duplicates"], found["S"]["missing"]) == (1, 1)
    assert "2.csv" in found["B"]["error"]


@pytest.mark.parametrize("holds", ["zip LIKE '00%'", "zip > 500", "zip = '00501'", "zip + 1 = 502"])
def test_sql_sees_a_padded_number_as_it_treats_it(folder, holds):
    folder.tasks(A=f'table: t.csv, method: rule, holds: "NOT ({holds})"')
    assert folder.run(exit=1)["A"]["violations"] == 1


@pytest.mark.parametrize("password", ["p@ss/w:rd#1 %", "hunter2hunter2"])
def test_a_password_appears_nowhere(folder, postgresql, monkeypatch, password):
    monkeypatch.setenv("PW", password)
    url = sa.make_url(postgresql)
    login = f"postgresql://{url.username}:${{PW}}@{url.host}:{url.port}/{url.database}"
    folder.tasks(f"sources: {{db: '{login}'}}", A=TABLE)
    for more in (["--junit", "r.xml"], ["--store", login.replace("${PW}", "hunter2hunter2")]):
        written = everything_written(folder, folder.dq("run", *more, exit=3))
        assert "authentication failed" in written
        assert not any(secret in written for secret in (password, "p%40ss", "hunter2"))


def test_a_password_needs_no_escaping(folder, postgresql):
    with sa.create_engine(postgresql, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(
            "CREATE ROLE \"o@d\" LOGIN PASSWORD 'p@ss/w:rd#?%%41'; CREATE TABLE granted AS "
            'SELECT 1 AS v, 2 AS forbidden; GRANT SELECT (v) ON granted TO "o@d"'
        )
    url = sa.make_url(postgresql)
    login = f"postgresql://${{WHO}}:${{PW}}@{url.host}:{url.port}/{url.database}"
    for source in (login, login.replace(":${PW}", "") + "?password=${PW}"):
        folder.tasks(f"sources: {{db: '{source}'}}", A="table: granted, column: v, method: amount")
        assert folder.run("--var", "WHO=o@d", "--var", "PW=p@ss/w:rd#?%41")["A"]["sum"] == 1


@pytest.mark.parametrize("password", ["hunter@two", "hunter@two/x", "hunter@two=x"])
def test_a_bare_at_sign_shows_no_part_of_a_password(password):
    with pytest.raises(MeasureError, match="%40") as raised:
        parse_url(f"postgresql://dq:{password}@127.0.0.1:1/x")
    assert "two" not in str(raised.value)


@pytest.mark.parametrize("store", ["postgresql:/dq:hunter2@127.0.0.1/x", "dq:hunter2@127.0.0.1/x"])
def test_a_mistyped_store_url_becomes_no_file(folder, store):
    folder.tasks(A=FILE)
    assert "hunter2" not in folder.dq("run", "--store", store, exit=2).text
    assert not list(folder.path.rglob("*hunter2*"))


@pytest.mark.parametrize("table", ["t", "t.csv"])
def test_a_query_is_cancelled_at_its_timeout(folder, table):
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}\ntimeout: 2s",
        SLOW=f"table: {table}, method: sql, query: '{ENDLESS}'",
        OK=f"table: {table}, column: v, method: complete",
    )
    found = folder.run(exit=3)
    assert "timeout of 2s" in found["SLOW"]["error"]
    assert found["OK"]["status"] == "pass"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_cancels_the_servers_query_and_records_nothing(folder, postgresql, stop):
    engine = sa.create_engine(postgresql, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")

    def sleepers():
        with engine.connect() as connection:
            asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
            return connection.exec_driver_sql(asleep).scalar()

    folder.tasks(
        f"sources: {{db: '{postgresql}'}}",
        A="table: pg_am, database: pg_catalog, method: sql, query: 'SELECT 1 FROM pg_sleep(600)'",
    )
    process = folder.start("run")
    wait_until(sleepers)
    process.send_signal(stop)
    assert process.communicate(timeout=60) == ("", "Stopped.\n")
    assert process.returncode == 128 + stop
    wait_until(lambda: not sleepers())
    assert not (folder.path / ".dq").exists()


def test_a_stop_ends_work_on_files_and_leaves_no_scratch(folder):
    scratch = folder.path / "scratch"
    scratch.mkdir()
    folder.tasks(A=f"table: t.csv, method: sql, query: '{ENDLESS}'")
    process = folder.start("run", env=os.environ | {"TMPDIR": str(scratch)})
    wait_until(lambda: list(scratch.iterdir()))
    time.sleep(0.3)
    process.terminate()
    assert process.wait(timeout=60) == 128 + signal.SIGTERM
    assert not list(scratch.iterdir())


def test_a_closed_pipe_keeps_the_exit_code(folder):
    folder.tasks(A=f"{FILE} | expect: {{count: 2}}")
    reading, writing = os.pipe()
    os.close(reading)
    assert folder.command("run", stdout=writing, exit=1).err == ""
    os.close(writing)


def test_an_output_that_cannot_be_written_exits_3_after_the_verdict(folder):
    folder.tasks(A=f"{FILE} | expect: {{nulls: 1}}", B="table: t.csv, method: rule, holds: v > 1")
    for option in ("--junit", "--failures"):
        ended = folder.dq("run", option, "t.csv/below", exit=3)
        assert "2 failed" in ended.out
        assert "Cannot write" in ended.err


@pytest.mark.parametrize("table", ["t", "t.csv"])
def test_a_rule_that_aggregates_is_refused_and_hides_no_rows_from_others(folder, table):
    folder.write("t.csv", "id,v\n1,1\n2,\n")
    folder.sqlite("c.db", "insert into t values (null)")
    rule = f"table: {table}, method: rule, holds: "
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}",
        SUM=rule + "sum(v) > 0",
        WINDOW=rule + "v = max(v) OVER ()",
        NULLS=f"table: {table}, column: v, method: complete",
    )
    found = folder.run(exit=3)
    assert "the method 'sql'" in found["SUM"]["error"]
    assert (found["WINDOW"]["status"], found["WINDOW"]["count"]) == ("pass", 2)
    assert found["NULLS"]["nulls"] == 1


def test_a_parquet_file_that_is_replaced_during_the_run_passes_no_test(folder, monkeypatch):
    def write(name, ids):
        pq.write_table(pa.table({"id": ids}), name)

    def replaced_afterwards(*arguments):
        execute(*arguments)
        write("new.parquet", [1, 1])
        Path("new.parquet").replace("t.parquet")

    write("t.parquet", [1, 2])
    write("other.parquet", [1, 2])
    execute = measure.execute
    monkeypatch.setattr(measure, "execute", replaced_afterwards)
    tasks = {name: f"table: {name}.parquet, column: id, method: unique" for name in ("t", "other")}
    changed, other = dqcli.run(folder.tasks(**tasks)).results
    assert "changed while it was read" in changed.error
    assert other.status == "pass"
