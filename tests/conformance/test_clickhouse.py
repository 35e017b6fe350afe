"""What is particular to ClickHouse: nanoseconds, and types that wrap others."""

import pytest

import dqcli
from tests.conformance.verify import write_tasks

pytestmark = pytest.mark.parametrize("engine", ["clickhouse"], indirect=True)


def test_times_a_nanosecond_apart_are_different_keys(engine, tmp_path):
    times = "fromUnixTimestamp64Nano(toInt64(number), 'Asia/Tokyo')"
    engine.run(f"CREATE TABLE ticks ENGINE = Memory AS SELECT {times} AS at FROM numbers(3)")
    tasks = [
        {"id": method, "definition": {"table": "ticks", "column": "at", "method": method}}
        for method in ("unique", "freshness")
    ]
    unique, fresh = dqcli.run(write_tasks(tmp_path, tasks, engine)).to_dict()["results"]
    assert unique["metrics"]["duplicates"] == 0
    assert fresh["metrics"]["newest"] == "1970-01-01T00:00:00Z"


def test_a_type_is_known_inside_two_wrappers(engine, tmp_path):
    declared = "city LowCardinality(Nullable(String)), price Nullable(Decimal(9, 2))"
    engine.run(f"CREATE TABLE wrapped ({declared}) ENGINE = Memory")
    columns = {"city": "text", "price": "number"}
    task = {"id": "S", "definition": {"table": "wrapped", "method": "schema", "columns": columns}}
    (result,) = dqcli.run(write_tasks(tmp_path, [task], engine)).results
    assert result.metrics["mistyped"] == 0
