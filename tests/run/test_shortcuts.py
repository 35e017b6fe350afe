"""The quick ways to uniqueness, at sizes that take them, against plain counting."""

import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

import dqcli
from dqcli.execution.strategies import cost_estimates, spill
from dqcli.sql.dialects.postgresql import PostgreSQL

ROWS = 120_000


@pytest.fixture(scope="module")
def columns():
    draw = random.Random(7)
    sparse = [draw.getrandbits(64) - 2**63 for _ in range(ROWS)]

    def spoiled(values):
        return [
            draw.choice([None, values[at // 2]]) if at % 997 == 5 else v
            for at, v in enumerate(values)
        ]

    words = [f"key-{number:x}" for number in sparse]
    return {
        "rising": list(range(ROWS)),
        "sparse": sparse,
        "words": words,
        "some_numbers": spoiled(sparse),
        "some_words": spoiled(words),
        "few": [str(number % 7) for number in sparse],
    }


def assert_counted(report, columns):
    for result, values in zip(report.results, columns.values(), strict=True):
        counts = Counter(value for value in values if value is not None)
        assert result.metrics["nulls"] == values.count(None)
        assert result.metrics["duplicates"] == counts.total() - len(counts)
        repeated = sorted(
            (value for value in counts if counts[value] > 1), key=lambda v: (-counts[v], v)
        )
        assert result.examples.get("duplicates", []) == repeated[:5]


def test_on_arrays(folder, columns):
    pq.write_table(pa.table(columns), "t.parquet")
    assert_counted(
        dqcli.run(folder.tasks(U="table: t.parquet, column: '*', method: unique")), columns
    )


def test_on_postgresql_even_where_fingerprints_collide(folder, columns, postgresql, monkeypatch):
    with sa.create_engine(postgresql, poolclass=sa.NullPool).begin() as connection:
        kinds = (
            f"{name} {'text' if isinstance(v[0], str) else 'bigint'}" for name, v in columns.items()
        )
        connection.exec_driver_sql(f"CREATE TABLE shortcuts ({', '.join(kinds)})")
        with connection.connection.cursor().copy("COPY shortcuts FROM STDIN") as copy:
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)
    tasks = folder.tasks(
        f"sources: {{db: '{postgresql}'}}", U="table: shortcuts, column: '*', method: unique"
    )
    assert_counted(dqcli.run(tasks), columns)
    monkeypatch.setattr(
        PostgreSQL, "fingerprint", lambda _, key: sa.func.length(sa.cast(key[0].value, sa.Text))
    )
    assert_counted(dqcli.run(tasks), columns)


def test_past_the_memory_budget_the_answers_are_the_same(folder, columns, monkeypatch):
    pq.write_table(pa.table(columns), "t.parquet")
    tasks = folder.tasks(
        "defaults: {definition: {table: t.parquet}}",
        A="column: some_numbers, method: amount, metrics: [distinct, sum, p25, topten]",
        T="column: some_words, method: text, pattern: 'key-[0-9a-f]+', by: [few]",
        U="key: [some_words, few], method: unique",
    )
    in_memory = [result.metrics for result in dqcli.run(tasks).results]
    monkeypatch.setattr(cost_estimates, "BYTES_A_VALUE", 10_000)
    monkeypatch.setattr(spill, "_BYTES_A_GROUP", 10_000)
    report = dqcli.run(tasks, memory="400MB")
    assert [result.metrics for result in report.results] == in_memory
    assert sum("dq_sliced" in sql for sql in report.statements) == 3


def test_a_query_gives_each_of_many_segments_its_own_rows(folder):
    draw = random.Random(2)
    rows = [(draw.choice([None, *map(str, range(40))]), draw.randrange(99)) for _ in range(900)]
    folder.write("t.csv", "shop,n\n" + "".join(f"{shop or ''},{n}\n" for shop, n in rows))
    query = "SELECT sum(n) FROM T WHERE n > (SELECT min(n) FROM T)"
    report = dqcli.run(folder.tasks(Q=f"table: t.csv, method: sql, query: '{query}', by: [shop]"))
    assert any("dq_sliced" in sql for sql in report.statements)
    assert len(report.results) == 41
    for result in report.results:
        own = [n for shop, n in rows if shop == result.segment["shop"]]
        assert result.metrics["value"] == sum(n for n in own if n > min(own))
