"""Schemas, offending rows, the `latest` load and wide tables, on every engine."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

import dqcli
from dqcli.execution.loads.latest import range_changes
from tests.conformance.cases import Table
from tests.conformance.engines import ENGINES, marked
from tests.conformance.verify import NOW, write_tasks

pytestmark = [
    pytest.mark.parametrize("engine", marked(*ENGINES), indirect=True),
    pytest.mark.usefixtures("folder"),
]

MOMENT = datetime(2026, 3, 8, 2, 30, 0, 123_456)
TYPED = Table(
    "typed",
    x=("int", None),
    big=("int", 2**63 - 1),
    price=("decimal(12,4)", Decimal("1.2345")),
    ratio=("double", 0.1 + 0.2),
    word=("text", 'a "b",\n😀 '),
    paid=("bool", True),
    day=("date", date(2026, 3, 8)),
    moment=("timestamp", MOMENT),
    instant=("zoned", MOMENT.replace(tzinfo=UTC)),
)


def run(engine, table, definition, load=None, **options):
    task = {"id": "X", "definition": engine.put(table) | definition, "execution": {"load": load}}
    return dqcli.run(
        write_tasks(Path(), [task], engine), tables=engine.tables, now=NOW, **options
    ).results


def test_schema_knows_each_type(engine):
    columns = {"big": "number", "price": "number", "ratio": "number", "word": "text"}
    columns |= {"paid": "boolean", "day": "date", "moment": "timestamp", "instant": "timestamp"}
    columns |= {"n": "text", "absent": "any"}
    (result,) = run(engine, TYPED, {"method": "schema", "columns": columns})
    assert result.metrics == {"missing": 1, "mistyped": 1, "extra": 1}


def test_offending_rows_keep_their_values(engine, folder):
    run(engine, TYPED, {"method": "complete", "column": "x"}, failures="failures")
    rows = folder.rows("failures/X.default.csv")
    # Snowflake keeps names in capitals.
    assert [{name.lower(): cell for name, cell in row.items()} for row in rows] == [
        {
            "n": "0",
            "x": "",
            "big": "9223372036854775807",
            "price": "1.2345",
            "ratio": "0.30000000000000004",
            "word": 'a "b",\n😀 ',
            "paid": "true",
            "day": "2026-03-08",
            "moment": "2026-03-08 02:30:00.123456",
            "instant": "2026-03-08 02:30:00.123456",
        }
    ]


@pytest.mark.parametrize(
    ("type", "start", "step"),
    [
        ("int", 2**53, 1),
        ("date", date(2026, 3, 1), timedelta(days=1)),
        ("timestamp", MOMENT, timedelta(microseconds=1)),
        ("zoned", MOMENT.replace(tzinfo=UTC), timedelta(microseconds=1)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_latest_takes_each_row_once(engine, type, start, step):
    def measured(rows):
        table = Table("growing", x=(type, *(start + step * row for row in range(rows))))
        definition = {"method": "amount", "column": "n", "metrics": ["sum"]}
        load = {"type": "latest", "watermark": "x"}
        (result,) = run(engine, table, definition, load, store="store.sqlite")
        return result.error or result.metrics.get("sum", result.status)

    assert [measured(2), measured(2), measured(5)] == [0 + 1, "skip", 2 + 3 + 4]


@pytest.mark.parametrize(
    "type, start, step",
    [("int", 0, 1), ("zoned", MOMENT.replace(tzinfo=UTC), timedelta(hours=1))],
    ids=["int", "zoned"],
)
def test_latest_looks_below_its_mark(engine, type, start, step, monkeypatch):
    """The limits are lowered, so that these few rows take the queries of a large table."""
    monkeypatch.setattr(range_changes, "SMALL_TABLE", 1)
    monkeypatch.setattr(range_changes, "RECENT_ROWS", 3)

    def measured(keys):
        marks = (start + step * row for row in keys)
        ratios = (key + 0.5 for key in keys.values())
        words = (f"k{key}" for key in keys.values())
        table = Table("late", x=(type, *marks), r=("double", *ratios), w=("text", *words))
        load = {"type": "latest", "watermark": "x"}
        definition = {"method": "unique", "key": ["r", "w"]}
        (result,) = run(engine, table, definition, load, store="store.sqlite")
        return result.error or (result.metrics.get("count"), result.metrics.get("duplicates"))

    keys = {row: row for row in range(0, 20, 2)}
    assert measured(keys) == (10, 0)
    assert measured(keys | {17: 2, 20: 20}) == (2, 1)
    assert measured({row: -row for row in keys}) == (10, 0)


def test_the_widest_table(engine):
    width = engine.most_columns - 1
    table = Table("wide", **{f"c{n}": ("smallint", n, None if n % 2 else 0) for n in range(width)})
    results = run(engine, table, {"method": "complete", "column": "c*"})
    nulls = {result.id.lower(): result.error or result.metrics["nulls"] for result in results}
    assert nulls == {f"x.c{n}": n % 2 for n in range(width)}


def test_a_bad_test_costs_no_other_its_result(engine, folder):
    place = engine.put(Table("plain", x=("int", 1, 2)))
    absent = "absent.csv" if engine.tables else "absent" + place["table"]
    definitions = {
        "column": {"method": "rule", "holds": "absent > 0"},
        "syntax": {"method": "rule", "holds": "x > = AND"},
        "table": {"method": "complete", "column": "x", "table": absent},
        "sound": {"method": "rule", "holds": "x > 0"},
    }
    tasks = [{"id": id, "definition": place | keys} for id, keys in definitions.items()]
    results = dqcli.run(write_tasks(folder.path, tasks, engine), tables=engine.tables).results
    assert [result.status for result in results] == ["error", "error", "error", "pass"]
    assert "absent" in results[0].error.lower() and "absent" in results[2].error
