"""Masks follow views, materialized views and partitions, on real engines."""

import subprocess
import sys
from uuid import uuid4

import duckdb
import pytest
import sqlalchemy as sa

from dqcli.sql.connect import create_engine, parse_url
from tests.statements import statements_sent

CLICKHOUSE = "clickhousedb://?interface=chdb&path=embedded"
TABLES = [
    "CREATE TABLE {p}t (id int, email varchar(20), city varchar(20))",
    "INSERT INTO {p}t VALUES (1, 'zelda', 'Lyon')",
    "CREATE TABLE {p}u (id int, email varchar(20))",
    "INSERT INTO {p}u VALUES (1, 'other')",
    "CREATE VIEW {p}a AS SELECT id, upper(email) AS contact, city FROM {p}t",
    "CREATE VIEW {p}b (x, y, z) AS SELECT a.city, lower(contact), u.email FROM {p}a a JOIN {p}u u ON u.id = a.id",
    "CREATE VIEW {p}c AS SELECT * FROM {p}u",
]


class Database:
    """Tables under a prefix of their own, with a task file for the mask and one for the tests."""

    def __init__(self, folder, url):
        self.folder, self.url, self.prefix = folder, url, f"m{uuid4().hex[:8]}_"

    def execute(self, *statements):
        engine = create_engine(parse_url(self.url), read_only=False)
        with engine.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement.format(p=self.prefix))
        engine.dispose()

    def mask(self, table, column):
        definition = f"table: {self.prefix}{table}, column: {column}, method: complete, mask: true"
        self.folder.write(
            "private.yaml",
            f"sources: {{db: '{self.url}'}}\ntasks: [{{id: M, definition: {{{definition}}}}}]",
        )
        self.folder.dq("run", "private.yaml")

    def shown(self, *tables):
        """The values that a run shows, by table and column."""
        tests = {name: f"table: {self.prefix}{name}, column: '*', method: text" for name in tables}
        self.folder.tasks(f"sources: {{db: '{self.url}'}}", **tests)
        found = self.folder.run().items()
        return {id: r["max"] for id, r in found if r["max"] and not id.endswith(".id")}


@pytest.fixture(
    params=[
        "sqlite",
        "duckdb",
        "postgresql",
        "mariadb",
        pytest.param("mysql", marks=pytest.mark.mysql),
    ]
)
def database(request, folder):
    is_file = request.param in ("sqlite", "duckdb")
    url = (
        f"{request.param}:///{folder.path}/c.db"
        if is_file
        else request.getfixturevalue(request.param)
    )
    database = Database(folder, url)
    database.execute(*TABLES)
    return database


def test_views_hide_what_they_derive_and_no_more(database):
    assert database.shown("b")["b.y"] == "zelda"
    database.mask("t", "email")
    assert "zelda" not in database.folder.dq("history", "--format", "json").out
    assert database.shown("a", "b", "c") == {
        "a.city": "Lyon",
        "b.x": "Lyon",
        "b.z": "other",
        "c.email": "other",
    }


def test_a_generated_column_of_a_masked_one_is_masked(database):
    kind = "STORED" if database.url.startswith("postgresql") else "VIRTUAL"
    generated = f"varchar(20) GENERATED ALWAYS AS (upper({{}})) {kind}".format
    database.execute(
        f"CREATE TABLE {{p}}g (email varchar(20), city varchar(20), a {generated('email')}, b {generated('city')})",
        "INSERT INTO {p}g (email, city) VALUES ('zelda', 'Lyon')",
        "CREATE VIEW {p}h AS SELECT a, b FROM {p}g",
    )
    assert database.shown("g")["g.a"] == "ZELDA"
    database.mask("g", "email")
    assert "ZELDA" not in database.folder.dq("history", "--format", "json").out
    assert database.shown("g", "h") == {"g.city": "Lyon", "g.b": "LYON", "h.b": "LYON"}


def test_a_mask_on_a_view_reaches_its_table(database):
    database.mask("b", "y")
    assert database.shown("t", "a", "u") == {"t.city": "Lyon", "a.city": "Lyon", "u.email": "other"}


def test_a_query_on_a_view_is_masked(database):
    database.mask("t", "email")
    query = f"table: {database.prefix}u, method: sql, query: 'SELECT max(length({{}})) FROM {database.prefix}a'"
    database.folder.tasks(
        f"sources: {{db: '{database.url}'}}", A=query.format("contact"), B=query.format("city")
    )
    assert [found["value"] for found in database.folder.run().values()] == [None, 4]


def test_with_no_mask_the_catalog_is_not_asked_for_views(database):
    with statements_sent() as sent:
        database.shown("t")
        without = [sql for sql in sent if "'view'," in sql]
        database.mask("t", "email")
    assert (len(without), len([sql for sql in sent if "'view'," in sql])) == (0, 1)


def test_what_only_postgresql_has(folder, postgresql):
    database = Database(folder, postgresql)
    database.execute(
        "CREATE TABLE {p}t (id int, email text, city text) PARTITION BY RANGE (id)",
        "CREATE TABLE {p}low PARTITION OF {p}t FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (id)",
        "CREATE TABLE {p}lowest PARTITION OF {p}low FOR VALUES FROM (0) TO (5)",
        "CREATE TABLE {p}high PARTITION OF {p}t FOR VALUES FROM (10) TO (20)",
        "INSERT INTO {p}t VALUES (1, 'zelda', 'Lyon'), (11, 'yuri', 'Nice')",
        "CREATE SCHEMA {p}s",
        'CREATE VIEW {p}s."Mid" AS SELECT email::varchar AS "E", city FROM {p}lowest',
        'CREATE MATERIALIZED VIEW {p}m AS SELECT "E" AS e, city FROM {p}s."Mid"',
        "CREATE VIEW {p}whole AS SELECT to_jsonb(t)::text AS j FROM {p}t t",
        "CREATE FUNCTION {p}f() RETURNS SETOF text LANGUAGE sql AS 'SELECT email FROM {p}t'",
        "CREATE VIEW {p}called AS SELECT {p}f() AS e",
    )
    database.mask("high", "email")
    cities = {"t.city": "Nice", "lowest.city": "Lyon", "m.city": "Lyon"}
    assert database.shown("t", "lowest", "m", "whole", "called") == cities


def test_a_view_of_a_table_whose_masked_column_was_renamed(folder, postgresql):
    database = Database(folder, postgresql)
    database.execute(*TABLES)
    database.mask("t", "email")
    database.execute("ALTER TABLE {p}t RENAME email TO mail")
    assert database.shown("b") == {"b.z": "other"}


def test_a_renamed_column_is_hidden_under_the_table_s_full_name(folder, mariadb):
    database = Database(folder, mariadb)
    database.execute(*TABLES[:2])
    database.mask("t", "email")
    database.execute("ALTER TABLE {p}t RENAME COLUMN email TO mail")
    database.prefix = f"{sa.make_url(mariadb).database}.{database.prefix}"
    assert database.shown("t") == {}


def test_a_view_whose_definition_the_role_may_not_read_is_hidden(folder, mariadb):
    database = Database(folder, mariadb)
    url = sa.make_url(mariadb)
    database.execute(
        *TABLES,
        "CREATE USER {p}r@'127.0.0.1' IDENTIFIED BY 'reader-word'",
        f"GRANT SELECT ON {url.database}.* TO {{p}}r@'127.0.0.1'",
    )
    database.url = url.set(username=f"{database.prefix}r", password="reader-word").render_as_string(
        False
    )
    database.mask("t", "email")
    assert database.shown("a", "u") == {"u.email": "other"}


def test_views_on_clickhouse(folder):
    pytest.importorskip("chdb")
    script = folder.write("make.py", f"""
        import sqlalchemy as sa
        with sa.create_engine({CLICKHOUSE!r}).connect() as connection:
            connection.exec_driver_sql("CREATE TABLE t (email String, city String) ENGINE = Log")
            connection.exec_driver_sql("INSERT INTO t VALUES ('zelda', 'Lyon')")
            connection.exec_driver_sql("CREATE VIEW a AS SELECT upper(email) AS e, city FROM t")
    """)  # fmt: skip
    # A process can hold only one embedded database, which other tests need.
    subprocess.run([sys.executable, script], check=True)
    folder.tasks(
        f"sources: {{db: '{CLICKHOUSE}'}}",
        M="table: t, column: email, method: complete, mask: true",
        A="table: a, column: '*', method: text",
    )
    said = folder.command("run", "-v").text
    assert ("ZELDA" in said, "Lyon" in said) == (False, True)


@pytest.mark.trino
def test_views_on_trino(folder, trino):
    database = Database(folder, trino)
    database.execute(*TABLES[:2], TABLES[4])
    database.mask("t", "email")
    assert database.shown("a") == {"a.city": "Lyon"}


def test_a_duckdb_view_of_a_masked_file(folder):
    folder.write("t.csv", "email\nzelda\n")
    with duckdb.connect("c.db") as database:
        database.execute(f"CREATE VIEW v AS SELECT email AS e FROM read_csv('{folder.path}/t.csv')")
    folder.tasks(
        "sources: {db: 'duckdb:///c.db'}",
        M="table: t.csv, column: email, method: complete, mask: true",
        V="table: v, column: e, method: text",
    )
    assert "zelda" not in folder.dq("run", "-v", exit=None).text
