"""A source that is a mapping: `url`, `connect_args` and `connections`."""

import json

import duckdb
import jsonschema
import pytest
import sqlalchemy as sa
import yaml

from dqcli.config.project import Project
from dqcli.config.variables import Variables


def asking(query):
    return f'table: t, method: sql, query: "{query}"'


def source(url, rest):
    return f"sources: {{db: {{url: '{url}', {rest}}}}}"


@pytest.fixture(scope="module")
def server(postgresql):
    """A URL. Only a connection that is told so finds the table `t`."""
    engine = sa.create_engine(postgresql, poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA told; CREATE TABLE told.t AS SELECT ' a' AS v")
    yield postgresql
    with engine.begin() as connection:
        connection.exec_driver_sql("DROP SCHEMA told CASCADE")


TOLD = "connect_args: {options: '-c search_path=told', application_name: told}"


def test_values_have_the_types_that_drivers_expect(folder):
    folder.write("keys/dq.p8", "key")
    path = folder.write(
        "keys/tasks.yaml",
        """
        sources:
          db:
            url: snowflake://dq@account
            connect_args:
              {login_timeout: 5, port: '${N}', share: 0.5, code: '7', zip: 007, on: '${B}', off: False,
               password: '${N}', user: 123, private_key_file: dq.p8, http_path: /sql/1.0,
               nested: {WEEK_START: 1, tags: [a, 2]}, none: null}
        """,
    )
    found = Project(path, Variables({"N": "443", "B": "true"})).source_url("db").connect_args
    expected = {"login_timeout": 5, "port": 443, "share": 0.5, "code": "7", "zip": "007"}
    expected |= {"on": True, "off": False, "password": "443", "user": "123"}
    expected |= {"private_key_file": str(path.parent / "dq.p8"), "http_path": "/sql/1.0"}
    expected |= {"nested": {"WEEK_START": 1, "tags": ["a", 2]}}
    assert json.dumps(found) == json.dumps(expected)


def test_they_reach_duckdb(folder):
    with duckdb.connect(folder.path / "c.duckdb") as database:
        database.execute("CREATE TABLE t AS SELECT 1 AS v")
    arguments = "connect_args: {read_only: true, config: {threads: 3}}"
    folder.tasks(
        source("duckdb:///c.duckdb", arguments), A=asking("SELECT current_setting('threads')")
    )
    assert folder.run()["A"]["value"] == 3


def test_they_reach_mariadb(folder, mariadb):
    told = "connect_args: {init_command: 'SET @told = 7', read_timeout: 60}"
    folder.tasks(
        source(mariadb, told),
        A='table: information_schema.engines, method: sql, query: "SELECT @told"',
    )
    assert folder.run()["A"]["value"] == 7


def test_they_reach_a_server_in_every_command(folder, server):
    head = source(server, TOLD)
    folder.tasks(head, A="table: t, method: size")
    assert folder.run()["A"]["count"] == 1
    folder.write("draft.yaml", folder.dq("suggest", "t").out)
    assert "search_path=told" in folder.read("draft.yaml")
    folder.write(
        "prepare.yaml", f"{head}\ndatasets: [{{name: d, from: t, output: {{table: made}}}}]"
    )
    folder.dq("prepare", "prepare.yaml")
    folder.write(
        "clean.yaml",
        f"{head}\ninput: {{table: made}}\noutput: {{table: cleaned}}\nkey: v\nquality: [{{method: complete, column: v}}]",
    )
    folder.dq("clean", "clean.yaml")
    folder.tasks(f"sources: {{db: '{server}'}}", A="table: told.cleaned, method: size")
    assert folder.run()["A"]["count"] == 1


def test_mariadb_by_its_unix_socket(folder, mariadb):
    with sa.create_engine(mariadb, poolclass=sa.NullPool).connect() as connection:
        path = connection.exec_driver_sql("SELECT @@socket").scalar()
    folder.tasks(
        source("mariadb://nobody@/x", f"connect_args: {{unix_socket: '{path}'}}"),
        A="table: t, method: size",
    )
    assert "denied" in folder.run(exit=3)["A"]["error"]


def test_one_connection_serves_every_command(folder, server):
    held, peak = set(), []

    def opened(connection, _):
        if "psycopg" in type(connection).__module__:
            held.add(connection)
            peak.append(sum(not each.closed for each in held))

    head = source(server, f"connections: 1, {TOLD}")
    test = "tests: [{method: complete, column: v}]"
    folder.write(
        "prepare.yaml", f"{head}\ndatasets: [{{name: d, from: t, {test}, output: {{table: one}}}}]"
    )
    folder.write(
        "clean.yaml",
        f"{head}\ninput: {{table: one}}\noutput: {{table: two}}\nkey: v\nquality: [{{method: complete, column: v}}]",
    )
    folder.tasks(
        head,
        A="table: one, method: size",
        B="table: two, method: reference, column: v, references: {table: t, column: v}",
    )
    sa.event.listen(sa.Pool, "connect", opened)
    try:
        for command in (
            ["prepare"],
            ["clean", "clean.yaml"],
            ["run", "--failures", "out"],
            ["suggest"],
        ):
            assert folder.dq(*command, exit=None).code in (0, 1)
            assert max(peak) == 1, command
    finally:
        sa.event.remove(sa.Pool, "connect", opened)


def test_two_sources_with_one_url_keep_their_own(folder, server):
    head = f"sources: {{a: {{url: '{server}', {TOLD}}}, b: '{server}'}}"
    folder.tasks(head, A="table: t, method: size, source: a", B="table: t, method: size, source: b")
    assert [found["status"] for found in folder.run(exit=3).values()] == ["pass", "error"]


@pytest.mark.parametrize("most", [1, 3])
def test_connections_are_capped(folder, server, most):
    tasks = {
        f"T{n}": asking(f"SELECT pg_backend_pid() + 0 * {n} FROM pg_sleep(0.2)") for n in range(6)
    }
    folder.tasks(source(server, f"connections: {most}, {TOLD}"), **tasks)
    assert len({found["value"] for found in folder.run().values()}) <= most


def test_secrets_are_blanked(folder, server):
    """The server quotes the option that it does not know."""
    arguments = (
        "connect_args: {password: '${P}', sslpassword: hunter22, options: '-c ${P}hunter22'}"
    )
    folder.tasks(source(server, arguments), A="table: t, method: size")
    password = sa.make_url(server).password or "s3cr3t-word"
    said = folder.dq(
        "run", "--var", f"P={password}", "--junit", "r.xml", "--html", "r.html", exit=3
    ).text
    said += folder.dq("suggest", "--var", f"P={password}", exit=3).text
    written = b"".join(
        path.read_bytes()
        for path in folder.path.rglob("*.*")
        if path.is_file() and path.suffix != ".yaml"
    )
    assert "******" in said
    for secret in (password, "hunter22"):
        assert secret not in said and secret.encode() not in written


def test_a_draft_has_variables_for_secrets(folder, server):
    folder.tasks(source(server, TOLD.replace("}", ", sslpassword: hunter22, keepalives: 1}")))
    drafted = yaml.safe_load(folder.dq("suggest", "t").out)["sources"]["db"]["connect_args"]
    assert (drafted["sslpassword"], drafted["keepalives"]) == ("${DQ_SSLPASSWORD}", 1)


@pytest.mark.parametrize(
    ("url", "arguments", "name"),
    [
        ("sqlite:///c.db", "{timeuot: 1}", "timeuot"),
        ("sqlite:///c.db", "{timeout: long}", "timeout"),
        ("duckdb:///c.db", "{threads: 1}", "threads"),
        ("postgresql://127.0.0.1:1/x", "{sslmod: require}", "sslmod"),
        ("postgresql://127.0.0.1:1/x?sslmode=sure", "{}", "sslmode"),
        ("postgresql://127.0.0.1/x?port=high", "{}", "port"),
        ("mariadb://127.0.0.1:1/x?colour=red", "{}", "colour"),
        ("mariadb://127.0.0.1:1/x?read_timeout=long&charset=utf8", "{}", "read_timeout"),
    ],
)
def test_a_bad_parameter_is_named(folder, url, arguments, name):
    folder.sqlite("c.db", "CREATE TABLE t (v)")
    folder.tasks(source(url, f"connect_args: {arguments}"), A="table: t, method: size")
    error = folder.run(exit=3)["A"]["error"]
    assert f"Correct or remove '{name}' in" in error or f"no connect argument '{name}'" in error


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ("url: 'sqlite:///c.db', connect_arg: {}", "Did you mean 'connect_args'?"),
        ("url: 'sqlite:///c.db', connections: 0", "at least 1"),
        ("url: 'sqlite:///c.db', connect_args: [a]", "must be a mapping"),
        ("connections: 1", "needs the key 'url'"),
    ],
)
def test_a_mistake_is_found_by_dq_and_by_the_schema(folder, keys, says):
    path = folder.tasks(f"sources: {{db: {{{keys}}}}}", A="table: t, method: size")
    assert says in folder.dq("run", exit=2).err
    schema = jsonschema.Draft202012Validator(json.loads(folder.dq("schema").out))
    assert not schema.is_valid(yaml.safe_load(path.read_text()))
    path = folder.tasks(
        source("sqlite:///c.db", f"connections: 2, {TOLD}"), A="table: t, method: size"
    )
    assert schema.is_valid(yaml.safe_load(path.read_text()))
