"""A `latest` load costs only the new rows."""

import sqlalchemy as sa

import dqcli
from tests.benchmarks.race import BenchmarkFailed, Contender, Race, workload
from tests.benchmarks.targets import time_within
from tests.benchmarks.tools.dq import DQ
from tests.servers import postgresql

NEW_ROWS = 1000
INCREMENTAL = """
sources: {{db: "{url}"}}
tasks:
  - id: cost
    definition: {{table: {table}, column: cost, method: amount}}
    execution: {{load: {load}}}
"""


@workload("latest")
def latest(bench):
    rows = bench.rows(10_000_000)
    yield _latest_race(bench, "SQLite", f"sqlite:///{bench.folder}/t.db", rows)
    with postgresql() as url:
        yield _latest_race(bench, "PostgreSQL", url, rows)


def _latest_race(bench, engine_name, url, rows):
    engine = sa.create_engine(url, poolclass=sa.NullPool)

    def add(table, count):
        with engine.begin() as connection:
            top = connection.scalar(sa.text(f"SELECT coalesce(max(id), 0) FROM {table}"))
            numbers = f"SELECT {top + 1} UNION ALL SELECT i + 1 FROM n WHERE i < {top + count}"
            rows = f"WITH RECURSIVE n(i) AS ({numbers}) SELECT i, (i % 9973) / 4.0 FROM n"
            connection.execute(sa.text(f"INSERT INTO {table} {rows}"))

    files = {}
    for table, count, load in (
        ("large", rows, "{type: latest, watermark: id}"),
        ("small", NEW_ROWS, "{}"),
    ):
        with engine.begin() as connection:
            connection.exec_driver_sql(f"CREATE TABLE {table} (id bigint, cost double precision)")
        add(table, count)
        with engine.begin() as connection:
            connection.exec_driver_sql(f"CREATE INDEX {table}_id ON {table} (id)")
            connection.exec_driver_sql(f"ANALYZE {table}")
        files[table] = bench.folder / f"{engine_name}-{table}.yaml"
        files[table].write_text(INCREMENTAL.format(url=url, table=table, load=load))
    dqcli.run(files["large"], store=bench.folder / ".dq/metrics.sqlite")
    contenders = [
        Contender(
            f"dq on {rows:,} rows",
            [DQ, "run", files["large"]],
            verify=_verify,
            before=lambda: add("large", NEW_ROWS),
        ),
        Contender(f"dq on {NEW_ROWS:,} rows", [DQ, "run", files["small"]], verify=_verify),
    ]
    return Race(f"latest, {NEW_ROWS:,} new rows in {engine_name}", contenders, time_within(2))


def _verify(output):
    if f" {NEW_ROWS:,} rows" not in output:
        raise BenchmarkFailed(f"dq did not measure just the new rows:\n{output}")
