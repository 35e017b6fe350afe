"""Names with a schema and a catalog."""

import duckdb
import pytest
import sqlalchemy as sa

TABLES = [
    "CREATE SCHEMA named",
    'CREATE SCHEMA "dot.ted"',
    "CREATE TABLE named.orders AS SELECT 1 AS x",
    'CREATE TABLE named."v1.2" AS SELECT 2 AS x',
    'CREATE TABLE "dot.ted".orders AS SELECT 3 AS x',
    'CREATE TABLE "named.whole" AS SELECT 4 AS x',
    "CREATE TABLE named.whole AS SELECT 5 AS x",
]
PARTITIONED = [
    "CREATE SCHEMA parted",
    "CREATE TABLE parted.events (x int) PARTITION BY RANGE (x)",
    "CREATE TABLE parted.events_low PARTITION OF parted.events FOR VALUES FROM (0) TO (10)",
    "INSERT INTO parted.events VALUES (6)",
    "CREATE MATERIALIZED VIEW parted.totals AS SELECT 7 AS x",
    "CREATE MATERIALIZED VIEW parted.unfilled AS SELECT 7 AS x WITH NO DATA",
    "CREATE EXTENSION IF NOT EXISTS file_fdw",
    "CREATE SERVER echoes FOREIGN DATA WRAPPER file_fdw",
    "CREATE FOREIGN TABLE parted.far (x int) SERVER echoes OPTIONS (program 'echo 8')",
]


@pytest.fixture(scope="module")
def server(postgresql):
    engine = sa.create_engine(postgresql)
    with engine.begin() as connection:
        connection.exec_driver_sql(";".join(TABLES + PARTITIONED))
    yield postgresql
    with engine.begin() as connection:
        connection.exec_driver_sql(
            'DROP SCHEMA named, "dot.ted", parted CASCADE; DROP TABLE "named.whole"; DROP SERVER echoes'
        )
    engine.dispose()


@pytest.fixture(params=["duckdb", "postgresql"])
def source(request, folder):
    """A URL, and its catalog's name."""
    if request.param == "postgresql":
        url = request.getfixturevalue("server")
        return url, sa.make_url(url).database
    with duckdb.connect(folder.path / "shop.duckdb") as database:
        database.execute(";".join(TABLES))
    return "duckdb:///shop.duckdb", "shop"


def sums(folder, url, places, exit=0):
    tasks = {f"t{n}": f"method: amount, column: x, {place}" for n, place in enumerate(places)}
    folder.tasks(f"sources: {{db: '{url}'}}", **tasks)
    return [found.get("sum") or found["error"] for found in folder.run(exit=exit).values()]


def test_each_way_to_name_a_table(folder, source):
    url, catalog = source
    wanted = {
        f"table: {catalog}.named.orders": 1,
        f"table: {catalog.upper()}.NAMED.ORDERS": 1,
        f"""table: '"{catalog}"."named"."orders"'""": 1,
        f"table: orders, database: {catalog}.named": 1,
        f"table: named.orders, database: {catalog}": 1,
        f"table: {catalog}.named.orders, database: dot.ted": 1,
        "table: named.v1.2": 2,
        f"table: {catalog}.named.v1.2": 2,
        f"table: v1.2, database: {catalog}.named": 2,
        "table: orders, database: dot.ted": 3,
        f"table: {catalog}.dot.ted.orders": 3,
        "table: named.whole": 4,
        f"table: {catalog}.named.whole": 5,
    }
    assert dict(zip(wanted, sums(folder, url, wanted), strict=True)) == wanted


def test_another_database_and_a_slip_are_named(folder, source):
    url, catalog = source
    places = ["table: other.named.orders", "table: orders, database: other.named"]
    *others, slip = sums(folder, url, [*places, f"table: {catalog}.named.order"], exit=3)
    assert all(f"'{catalog}', and cannot read 'other'" in error for error in others)
    assert "Did you mean 'orders'?" in slip


def test_materialized_views_foreign_tables_and_partitions(folder, server):
    places = [f"table: parted.{name}" for name in ("events_low", "Totals", "far")]
    assert sums(folder, server, places) == [6, 7, 8]

    def drafted(*arguments):
        text = folder.dq("suggest", "--source", server, *arguments).out
        return {
            name for name in ("events", "events_low", "totals", "far") if f"table: {name}" in text
        }

    catalog = sa.make_url(server).database
    assert drafted("--database", f"{catalog}.parted") == {"events", "totals", "far"}
    assert (
        "table: parted.events_low"
        in folder.dq("suggest", "parted.events_*", "--source", server).out
    )


@pytest.mark.trino
def test_another_catalog_on_trino(folder, trino):
    url = sa.make_url(trino)
    schema = url.database.partition("/")[2]
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE far AS SELECT 9 AS x")
    places = [f"table: MEMORY.{schema}.Far", f"table: far, database: memory.{schema}"]
    *found, absent = sums(folder, url.set(database="system"), [*places, "table: no.such.far"], 3)
    assert found == [9, 9] and "has no table 'no.such.far'" in absent
