"""What each strategy buys: the same tests with it and without it. The seconds are CPU time."""

import json
import sys
from pathlib import Path

import duckdb
import pytest
import sqlalchemy
import yaml

from tests.benchmarks import databases
from tests.benchmarks.data import Table, generate
from tests.benchmarks.race import BenchmarkFailed, Contender, Race, workload
from tests.benchmarks.targets import Verdict
from tests.benchmarks.tools.libraries import SCRIPTS
from tests.benchmarks.workloads import keys, profile, wide

COLUMNS = {
    **{name: keys.COLUMNS[name] for name in ("account_id", "event_uuid", "order_code")},
    **{name: profile.COLUMNS[name] for name in ("price", "reading")},
    "shop": "bits(i, 'shop') % 200",
}
KEYS = {"method": "unique", "column": ["event_uuid", "order_code"]}
AMOUNTS = {"method": "amount", "column": ["price", "reading"]}
READINGS = {"method": "amount", "column": "reading"}
RANGES = {"method": "range", "column": "*", "range": [-5, 5], "metrics": ["toolow", "toohigh"]}
QUERY = {"method": "sql", "query": "SELECT max(reading) FROM T", "by": ["shop"]}


@workload("strategies", by_default=False)
def strategies(bench):
    """Smaller tables would not reach the strategies, so `--scale` only enlarges them."""
    rows = max(1_000_000, bench.rows(1_000_000))
    data = generate("strategies.parquet", COLUMNS, rows)
    features = generate("wide.parquet", dict(list(wide.COLUMNS.items())[:256]), rows // 50)
    yield _race(bench, "frame arrays", data, KEYS, AMOUNTS, frame=str(data.file))
    yield _race(bench, "wide Parquet", features, RANGES)
    yield _race(bench, "NumPy numbers", data, AMOUNTS)
    yield _race(bench, "hashed keys", data, KEYS)
    yield _race(bench, "sorted segments", data, QUERY)
    yield _race(bench, "combined statement", data, KEYS, {**AMOUNTS, "metrics": ["min", "max"]})
    for engine in (databases.sqlite, databases.postgresql):
        with engine(bench.folder) as load:
            table = load("strategies", COLUMNS, rows)
            server = _server_process(table.url)
            yield _race(bench, "fingerprint", table, KEYS, server=server)
            yield _race(bench, "two-pass", table, READINGS, server=server)
    yield _spill_race(bench, 40 * rows)


def _spill_race(bench, rows):
    """On a view, to spare the disk. Plain SQL copes with 12 million keys in this much memory."""
    path, email = bench.folder / "emails.duckdb", "'user' || (hash(i) >> 16) || '@example.com'"
    with duckdb.connect(path) as db:
        db.execute(f"create view emails as select {email} as id from range({rows}) numbers(i)")
    emails = Table(path, f"duckdb:///{path}", "emails")
    return _race(bench, "spill in slices", emails, {**KEYS, "column": "id"}, memory="200MB")


def _race(bench, strategy, table, *definitions, **options):
    task_file = {
        **({"sources": {"db": table.url}} if table.url else {}),
        "defaults": {"definition": {"table": table.name or str(table.file)}},
        "tasks": [{"id": each["method"], "definition": each} for each in definitions],
    }
    (tasks := bench.folder / "strategy.yaml").write_text(yaml.safe_dump(task_file))
    reports = {}

    def contender(switch):
        script = [sys.executable, SCRIPTS / "run_strategy.py"]
        return Contender(
            switch,
            [*script, strategy, switch, tasks, json.dumps(options)],
            verify=lambda output: reports.update({switch: json.loads(output)}),
            times_itself=True,
        )

    def target(on, others):
        return _benefit(strategy, reports["on"], reports["off"], others[0].seconds / on.seconds)

    engine = f" in {table.url.partition(':')[0].partition('+')[0]}" if table.url else ""
    return Race(strategy + engine, [contender("on"), contender("off")], target)


def _benefit(strategy, on, off, speed):
    if on["status"] == "error":
        raise BenchmarkFailed(f"{strategy} gave an error: {on['results']}")
    if any("out of memory" in (result["error"] or "") for result in off["results"]):
        return Verdict("out of memory without it", "finishes", True)
    for own, other in zip(on["results"], off["results"], strict=True):
        if _numbers(own) != pytest.approx(_numbers(other)):
            raise BenchmarkFailed(f"{strategy} changes the metrics of {own['id']}")
    if strategy == "combined statement":
        counts = on["statements"], off["statements"]
        return Verdict("{} statements, not {}".format(*counts), "fewer", counts[0] < counts[1])
    return Verdict(f"{speed:.2f}x the CPU without it", "≥ 1.1x", speed >= 1.1)


def _numbers(result):
    return {name: v for name, v in result["metrics"].items() if not isinstance(v, list)}


def _server_process(url):
    if not url.startswith("postgresql"):
        return None
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        folder = connection.exec_driver_sql("show data_directory").scalar()
    return int(Path(folder, "postmaster.pid").read_text().split()[0])
