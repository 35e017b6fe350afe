"""`dq prepare` beside the SQL that one would write by hand, and beside a trip through pandas."""

import json
import math
import sys
from contextlib import contextmanager
from pathlib import Path

import duckdb
import yaml

from dqcli.sql.connect import create_engine, parse_url
from tests.benchmarks.data import generate, load_postgresql
from tests.benchmarks.race import BenchmarkFailed, Contender, Race, workload
from tests.benchmarks.targets import faster, time_within
from tests.benchmarks.tools.dq import DQ
from tests.servers import postgresql

SCRIPTS = Path(__file__).parents[1] / "tools" / "scripts"
WEIGHTS = {"amount": 0.01, "age": -0.03, "visits": 0.2, "tenure": 0.5}
COLUMNS = {
    "id": "i",
    "customer": "skewed(i, 'customer', 100000)",
    "month": "1 + (bits(i, 'month') % 12)::bigint",
    "amount": "round(60 + 40 * normal(i, 'amount'), 2)",
    "age": "18 + (bits(i, 'age') % 60)::bigint",
    "visits": "skewed(i, 'visits', 20)",
    "tenure": "round(normal(i, 'tenure'), 4)",
}

PAID = {"where": "amount > 0"}
TOTALS = {"orders": "count(*)", "largest": "max(amount)"}
PIVOT = {"by": "customer", "column": "month", "value": "sum(amount)", "totals": TOTALS}
STEPS = {
    "pivot": [PAID, {"pivot": PIVOT}],
    "score": [
        {"score": {"model": "logistic", "coefficients": WEIGHTS}},
        {"select": ["id", "score"]},
    ],
}

# One scan, by someone who knows the months, and that no value is NaN or overflows.
_SUMS = ", ".join(f"sum(case when month = {m} then amount end) as month_{m}" for m in range(1, 13))
_LINE = " + ".join(f"{weight}e0::float8 * {column}" for column, weight in WEIGHTS.items())
BY_HAND = {
    "pivot": f"""select customer, count(*) as orders, max(amount) as largest, {_SUMS}
        from sales where amount > 0 group by customer""",
    "score": f"select id, 1 / (1 + exp(-({_LINE}))) as score from sales",
}
FINGERPRINTS = {
    "pivot": "count(*), sum(orders), sum(largest), sum(month_1 * customer), count(month_12)",
    "score": "count(*), sum(score), sum(score * id)",
}


@workload("prepare-duckdb")
def on_duckdb(bench):
    rows, path = bench.rows(10_000_000), bench.folder / "sales.duckdb"
    with duckdb.connect(path) as database:
        data = generate("sales.parquet", COLUMNS, rows)
        database.read_parquet(str(data.file)).create("sales")
    for job in STEPS:
        yield _against_sql(bench, f"duckdb:///{path}", job, f"{rows:,} rows in DuckDB")


@workload("prepare-pivot-postgresql")
def pivot_on_postgresql(bench):
    with _served(rows := bench.rows(10_000_000)) as url:
        where = f"{rows:,} rows in PostgreSQL"
        yield _against_sql(bench, url, "pivot", where)
        listed = [PAID, {"pivot": PIVOT | {"values": list(range(1, 13))}}]
        yield _against_sql(bench, url, "pivot", f"months listed, {where}", listed)


@workload("prepare-score-postgresql")
def score_on_postgresql(bench):
    with _served(rows := bench.rows(10_000_000)) as url:
        yield _against_sql(bench, url, "score", f"{rows:,} rows in PostgreSQL")


@workload("prepare-pandas")
def against_pandas(bench):
    with _served(rows := bench.rows(10_000_000)) as url:
        for job in STEPS:
            agrees = _verifier(url, job)
            command = [sys.executable, SCRIPTS / "run_pandas.py", url, job, json.dumps(WEIGHTS)]
            rival = Contender("pandas", command, verify=agrees("by_pandas"))
            title = f"prepare: {job}, {rows:,} rows in PostgreSQL"
            yield Race(title, [_dq(bench, url, job, agrees), rival], faster(5))


@contextmanager
def _served(rows):
    with postgresql() as url:
        load_postgresql(url, "sales", generate("sales.csv", COLUMNS, rows))
        yield url


def _against_sql(bench, url, job, where, steps=None):
    agrees = _verifier(url, job)
    sql = f"drop table if exists by_hand; create table by_hand as {BY_HAND[job]}"
    command = [sys.executable, SCRIPTS / "run_statements.py", url, sql]
    rival = Contender("hand-written SQL", command, verify=agrees("by_hand"))
    contenders = [_dq(bench, url, job, agrees, steps), rival]
    return Race(f"prepare: {job}, {where}", contenders, time_within(1.2))


def _dq(bench, url, job, agrees, steps=None):
    path = bench.folder / f"{job}.yaml"
    dataset = {"name": job, "from": "sales", "steps": steps or STEPS[job], "output": "by_dq"}
    path.write_text(
        yaml.safe_dump({"sources": {"db": url}, "datasets": [dataset]}, sort_keys=False)
    )
    return Contender("dq", [DQ, "prepare", path], verify=agrees("by_dq"))


def _verifier(url, job):
    """For a table's name, a check that it has the fingerprint of the first table checked."""
    found = {}

    def verify(table):
        if table not in found:
            with create_engine(parse_url(url), read_only=True).connect() as connection:
                query = f"select {FINGERPRINTS[job]} from {table}"
                found[table] = connection.exec_driver_sql(query).one()
        if not all(map(math.isclose, found[table], next(iter(found.values())))):
            raise BenchmarkFailed(f"The tables differ: {found}")

    return lambda table: lambda _output: verify(table)
