"""What is particular to Trino: its types and catalogs, cancellation, and the count of its reads."""

import json
import signal
import struct
from math import isfinite
from random import Random
from urllib.request import Request, urlopen

import pytest
import sqlalchemy as sa

from dqcli.model.values import text_of
from tests.conformance.cases import Table
from tests.conformance.test_sessions import SLOW
from tests.servers import HOST, free_port
from tests.waiting import wait_until

pytestmark = pytest.mark.trino

ROWS, PARENT_ROWS = 1000, 7
TEN_TESTS = {
    "Key": "method: unique, column: id",
    "Pair": "method: unique, key: [id, city]",
    "Price": "method: amount, column: price",
    "Regional": "method: amount, column: price, by: [city]",
    "City": "method: text, column: city",
    "Code": "method: code, column: city",
    "Whole": "method: complete, column: '*'",
    "Rule": "method: rule, holds: price >= 0",
    "Both": "method: correlation, column: id, against: price",
    "Parent": "method: reference, column: city, references: {table: cities, column: city}",
}


@pytest.fixture
def tasks(on_trino, folder):
    def write(table, **tasks):
        head = f"sources: {{db: '{on_trino.url}'}}\ndefaults: {{definition: {{table: {table}}}}}"
        folder.tasks(head, **tasks)

    return write


@pytest.fixture(scope="module")
def sales(on_trino):
    on_trino.put(Table("cities", city=("text", *(f"c{n}" for n in range(PARENT_ROWS)))))
    on_trino.run(
        "CREATE TABLE billed AS SELECT id, id % 50 / 4e0 AS price, format('c%d', id % 7) AS city, "
        "format('%d', id) AS digits, format('0.%d', id) AS cents, format('%d-01-02', 999 + id) AS day "
        f"FROM UNNEST(sequence(1, {ROWS})) AS numbers(id)"
    )
    return "billed"


def ask(engine, path):
    url = sa.make_url(engine.url)
    request = Request(f"http://{url.host}:{url.port}/v1/{path}", headers={"X-Trino-User": "dq"})
    with urlopen(request) as answer:
        return json.load(answer)


def queries_with(engine, text):
    """Trino's own record of the queries whose SQL has this text."""
    return [query for query in ask(engine, "query") if text in query["query"]]


def rows_read(engine, run_id):
    """The rows that a run's table scans produced, by Trino's statistics."""
    own = [q for q in queries_with(engine, run_id) if "information_schema" not in q["query"]]
    paths = [f"query/{query['queryId']}" for query in own]
    wait_until(lambda: all(ask(engine, path)["finalQueryInfo"] for path in paths))
    operators = (o for path in paths for o in ask(engine, path)["queryStats"]["operatorSummaries"])
    return sum(o["inputPositions"] for o in operators if "Scan" in o["operatorType"])


@pytest.mark.parametrize(
    ("tests", "times"),
    [
        (TEN_TESTS, {"billed": 1, "cities": 1}),
        ({"Top": "method: text, column: city"}, {"billed": 1}),
        ({"Spread": "method: amount, column: price, metrics: [stddev]"}, {"billed": 1}),
        (
            {
                "Text": "method: amount, column: [digits, cents]",
                "Dated": "method: freshness, column: day",
                "Some": "method: complete, column: id | execution: {load: {condition: price > 1}}",
                "Own": "method: sql, query: SELECT max(id) - (SELECT min(price) FROM t) FROM t",
            },
            {"billed": 5},
        ),
    ],
    ids=["ten", "listing", "stddev", "others"],
)
def test_a_table_is_read_as_often_as_the_dry_run_says(on_trino, folder, tasks, sales, tests, times):
    tasks(sales, **tests)
    assert folder.json("run", "--dry-run")["reads"] == [
        {"source": "db", "table": table, "times": count, "is_exact": True}
        for table, count in times.items()
    ]
    read = rows_read(on_trino, folder.json("run")["run_id"])
    assert read == times["billed"] * ROWS + times.get("cities", 0) * PARENT_ROWS


def test_the_reads_of_partial_loads_are_counted_too(on_trino, folder, tasks, sales):
    loads = {"New": "type: latest, watermark: id", "Drawn": "type: sample, size: 0.5"}
    tasks(
        sales, **{n: f"{TEN_TESTS['Key']} | execution: {{load: {{{v}}}}}" for n, v in loads.items()}
    )
    for _ in range(2):
        (reads,) = folder.json("run", "--dry-run")["reads"]
        assert rows_read(on_trino, folder.json("run")["run_id"]) == reads["times"] * ROWS


def test_the_dry_run_prints_the_reads(folder, tasks, sales):
    query = "method: sql, query: SELECT count(*) FROM T, by: [city]"
    tasks(sales, Parent=TEN_TESTS["Parent"], Own=query)
    lines = folder.dq("run", "--dry-run").out.splitlines()
    assert "-- db: billed would be read at least 3 times" in lines
    assert "-- db: cities would be read 1 time" in lines


def test_a_bad_test_in_a_combined_scan_costs_no_other_its_result(folder, tasks, sales):
    tasks(sales, Key=TEN_TESTS["Key"], Rule=TEN_TESTS["Rule"], Bad="method: rule, holds: prize > 0")
    found = folder.run(exit=3)
    assert [found[id]["status"] for id in ("Key", "Rule")] == ["pass", "pass"]
    assert found["Bad"]["error"] == "Column 'prize' cannot be resolved. Did you mean 'price'?"


@pytest.mark.parametrize("stop", ["timeout", "interrupt"])
def test_a_stopped_query_is_cancelled_on_the_server(on_trino, folder, tasks, sales, stop):
    def is_running():
        return any(query["state"] == "RUNNING" for query in queries_with(on_trino, mark))

    mark = f"{stop} in {sa.make_url(on_trino.url).database}"
    query = json.dumps(f"{SLOW['trino'].format(900)} AND '{mark}' <> ''")
    tasks(sales, Slow=f"method: sql, query: {query}")
    run = folder.start("run", *(["--timeout", "8s"] if stop == "timeout" else []))
    try:
        wait_until(lambda: run.poll() is not None or is_running())
        if stop == "interrupt":
            run.send_signal(signal.SIGINT)
        run.communicate(timeout=120)
    finally:
        run.kill()
    assert run.returncode == (3 if stop == "timeout" else 130)
    assert [q["errorCode"]["name"] for q in queries_with(on_trino, mark)] == ["USER_CANCELED"]


def test_a_table_is_found_in_another_catalog(on_trino, folder, sales):
    url = sa.make_url(on_trino.url)
    schema = url.database.split("/")[1]
    folder.tasks(
        f"sources: {{db: '{url.set(database='system/runtime')}'}}",
        Whole=f"method: size, table: memory.{schema}.billed",
        Parted=f"method: size, database: memory.{schema}, table: Billed",
    )
    assert [result["count"] for result in folder.run().values()] == [ROWS, ROWS]


def test_a_sorted_limit_beside_an_untested_column_of_the_tables_name(on_trino, folder, tasks):
    on_trino.put(Table("status", x=("int", 3, 1, 2), status=("int", 1, 2, 3)))
    load = "execution: {load: {type: limit, size: 2, sort_key: x}}"
    tasks("status", First=f"method: amount, column: x, metrics: [sum] | {load}")
    assert folder.run()["First"]["sum"] == 1 + 2


def test_a_server_that_is_down_is_named(folder):
    url = f"trino://dq@{HOST}:{free_port()}/memory/default"
    folder.tasks(f"sources: {{db: '{url}'}}", Size="method: size, table: t")
    assert "Cannot connect to the source 'db'" in folder.run(exit=3)["Size"]["error"]


def test_its_own_types_are_read_as_text(on_trino, folder, tasks):
    spellings = {
        "CAST('ab' AS char(5))": "ab",
        "JSON '{\"a\": 1}'": '{"a":1}',
        "ARRAY[1, 2]": "[1,2]",
        "MAP(ARRAY['a'], ARRAY[DATE '2026-01-02'])": '{"a":"2026-01-02"}',
        "IPADDRESS '127.0.0.1'": "127.0.0.1",
        "TIMESTAMP '2026-01-02 03:04:05 Europe/Paris'": "2026-01-02 02:04:05",
        "TIMESTAMP '2026-01-02 03:04:50'": "2026-01-02 03:04:50",
    }
    cells = ", ".join(f"{value} AS c{at}" for at, value in enumerate(spellings))
    on_trino.run(f"CREATE TABLE own_types AS SELECT {cells}")
    tasks("own_types", T="method: text, column: '*', metrics: [min]")
    assert [result["min"] for result in folder.run().values()] == list(spellings.values())


def test_floats_have_pythons_spelling_though_java_prints_other_digits(on_trino, folder, tasks):
    random = Random(0)
    numbers = [struct.unpack("d", random.randbytes(8))[0] for _ in range(500)]
    numbers += [random.random() * 10 ** random.randint(-8, 16) for _ in range(500)]
    numbers = [*filter(isfinite, numbers), 2e23, 8.41e21, 5e-324, -100.0]
    on_trino.put(Table("spelled", x=("double", *numbers)))
    tasks("spelled", C="method: code, column: x, values: [none]")
    folder.run("--failures", "out", exit=1)
    assert sorted(row["x"] for row in folder.rows("out/C.default.csv")) == sorted(
        map(text_of, numbers)
    )
