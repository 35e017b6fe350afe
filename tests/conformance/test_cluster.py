"""A run on a Spark master with two workers, over partitioned Parquet."""

import json
from contextlib import closing
from random import Random

import pyarrow.parquet as pq
import pytest

from dqcli.io.sessions.session import Session
from tests.conformance.cases import Case, Table, Trap
from tests.conformance.engines.base import as_arrow
from tests.conformance.engines.spark import Spark
from tests.conformance.verify import Run
from tests.servers import required
from tests.spark_server import spark

pytestmark = pytest.mark.spark

ROWS = 100_000


class Partitioned(Spark):
    def put(self, table):
        pq.write_to_dataset(as_arrow(table), path := next(self._paths), partition_cols=["region"])
        self.run(f"CREATE TABLE {table.name} USING parquet LOCATION '{path}'")
        self.run(f"ALTER TABLE {table.name} RECOVER PARTITIONS")
        return {"source": self.name, "table": table.name}


def executors_with_tasks(events):
    lines = (
        line for log in events.rglob("*") if log.is_file() for line in log.read_bytes().splitlines()
    )
    ended = (json.loads(line) for line in lines if b'"SparkListenerTaskEnd"' in line)
    return {event["Task Info"]["Executor ID"] for event in ended}


def test_both_workers_measure_and_only_aggregates_come_back(tmp_path, monkeypatch):
    random, returned, fetch = Random(0), [], Session.fetch
    table = Table(
        "sales",
        x=("double", *(random.gauss(100, 15) for _ in range(ROWS))),
        id=("int", *(random.randrange(10**9) for _ in range(ROWS))),
        region=("text", *random.choices("NESW", k=ROWS)),
    )
    cases = [Case("amount"), Case("amount", "segments", by=["region"])]
    cases += [Case("unique", column="id"), Case("code", column="region")]

    def counting(session, query):
        rows = fetch(session, query)
        returned.append(len(rows))
        return rows

    monkeypatch.setattr(Session, "fetch", counting)
    (events := tmp_path / "events").mkdir()
    logging = {"enabled": "true", "dir": events, "compress": "false"}
    settings = {f"spark.eventLog.{name}": value for name, value in logging.items()}
    settings |= {"spark.scheduler.minRegisteredResourcesRatio": 1, "spark.cores.max": 2}
    with (
        required(spark(workers=2, **settings)) as url,
        closing(Partitioned(url, tmp_path)) as engine,
    ):
        Run(engine, Trap(table, *cases), tmp_path, failures=False).assert_exact()
    assert len(executors_with_tasks(events)) == 2
    assert sum(returned) < 100
