"""For every method, `dq clean` counts what `dq run` counts."""

import csv
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from dqcli.aggregates.statistics import Distinct
from dqcli.aggregates.tallies import OutOfBounds, Tally
from dqcli.commands.clean.scoring.term_specs import QUALITY_METHODS
from dqcli.methods.base import ZERO, OnColumn
from dqcli.methods.metrics import DISTINCT, tally
from dqcli.methods.registry import METHODS
from dqcli.model.expectations import Bound
from dqcli.sql.columns import ReadAs

NUMBERS = [
    "1|2.5|-3|1e2| 4|7 kg|x|inf|007|.5|N/A|1e999|+2|4.|1.0",
    "12,34,567.5|1,234.5|2.5|0,123.5|1,23.5|1,234,567|-1,000.25|1|n/a|1.0",
    "1.234,5|2,5|1.5|12.345.678|1|-0,5|,5|?|4,0",
    "1 234,5|1\u00a0234,5|2,5|1\u202f000|12 34|1|3",
    "1'234.5|1\u2019234.5|2.5|1'23|1|4",
    "1|2|3|4|1.0|2.50|4.0000000001",
]
DAYS = [
    "2026-01-01|2026-02-30|2026-03-01 12:00|2025-12-31|2026-03-02|soon|2026-03-01T23:30-02|2026-01-01 24:00|2026-01-05 10:00 UTC|2026-01-05T10:00+19:00",
    "31/01/2026|1/2/2026|30/02/2026|13/01/26|02/03/2026|2026-01-15| 14/01/2026|15/01/2026 |15/01/0026",
    "31.01.2026 10:00:00+01|01.01.2026 00:30:00+01:00|28.02.2026 23:00:00-0500|13.01.2026 7:05|13.01.2026 25:00",
    "5 January 2026|5 Jan 2026|5 JAN 2026|31 Dec 2025|5 Janu 2026|9 March 2026 1:05 PM",
]
CODES = {"k": "a|b|A|N/A", "v": "p|q|p |é|pq", "a": "0.1|0.2|0.7", "b": "0.3|0.4|0.9|tbd"}
TYPED = {
    "n": [Decimal("1.00"), Decimal("2.50"), Decimal("-3.00"), Decimal("4.01")],
    "k": [True, False],
    "a": [0.1, 0.2, 1.0, float("inf"), float("nan")],
    "b": [1, 2, 7],
}
TERMS = [
    "{method: amount, column: n}",
    "{method: amount, column: k}",
    "{method: amount, column: a}",
    "{method: range, column: n, range: [1, 4]}",
    "{method: range, column: n, range: [1, 1234.5], inclusive: neither}",
    "{method: range, column: a, range: [null, 0.1]}",
    "{method: range, column: day, range: [2026-01-01, 2026-03-01]}",
    "{method: range, column: day, range: [2026-01-01, '2026-03-01 12:00'], inclusive: neither}",
    r"{method: text, column: v, pattern: '\w'}",
    r"{method: text, column: n, pattern: '\d+'}",
    "{method: text, column: n, length: [2, 4]}",
    "{method: code, column: k, values: [a, b, '1']}",
    "{method: code, column: n, values: ['1', '2.50', '7']}",
    "{method: complete, column: k}",
    "{method: complete, column: a}",
    "{method: unique, key: [k, v]}",
    "{method: unique, column: n}",
    "{method: dependency, key: [k], column: v}",
    "{method: dependency, key: [k, v], column: n}",
    "{method: reference, column: n, references: {table: known.csv, column: n}}",
    "{method: reference, column: n, references: {table: known.parquet, column: n}}",
    "{method: reference, key: [n, v], references: {table: known.csv, column: [n, v]}}",
    "{method: reference, key: [n, v], references: {table: known.parquet, column: [n, v]}}",
    "{method: rule, holds: \"v <> 'p' OR v IS NULL\"}",
    "{method: rule, holds: a + 0.2 = b}",
    "{method: rule, holds: n < 3}",
    "{method: rule, holds: \"day >= DATE '2026-01-14'\"}",
    "{method: sql, query: \"SELECT count(*) FROM T WHERE v LIKE 'p%'\"}",
    "{method: sql, query: SELECT sum(b) FROM T}",
    "{method: sql, query: SELECT count(*) FROM (SELECT b FROM T WHERE b > 0.35 GROUP BY b) q}",
    "{method: sql, query: SELECT count(y.v) FROM T x LEFT JOIN T y ON x.v = y.v AND x.b < y.b}",
]
COUNTS = {"invalid", "toolow", "toohigh", "tooshort", "toolong", "duplicates", "conflicts"}
COUNTS |= {"orphans", "violations"}


def write_table(folder, seed):
    """Text in each notation in turn, and every fourth table with types."""
    rng = random.Random(seed)
    texts = {"n": NUMBERS[seed % len(NUMBERS)], "day": DAYS[seed // 2 % len(DAYS)], **CODES}
    cells = {name: each.split("|") for name, each in texts.items()}
    cells |= TYPED | {"day": DAYS[0].split("|")[:5]} if seed % 4 == 3 else {}
    columns = {name: rng.choices([*own, *own[:2] * 3, None], k=150) for name, own in cells.items()}
    folder.write("known.csv", b"n,v\n1,p\n2.5,q\n4,p\n,q\n")
    known = {"n": [1.0, 2.5, 4.0, None], "v": ["p", "q", "p", "q"]}
    pq.write_table(pa.table(known), folder.path / "known.parquet")
    if seed % 4 == 3:
        pq.write_table(pa.table(columns), folder.path / "t.parquet")
        return "t.parquet"
    with (folder.path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[*columns], *zip(*columns.values(), strict=True)])
    return "t.csv"


def counted_by_run(folder, table, terms):
    tasks = [{"id": f"t{n:02}", "definition": {"table": table, **t}} for n, t in enumerate(terms)]
    folder.write("tasks.yaml", yaml.safe_dump({"tasks": tasks}))
    results = sorted(folder.json("run", exit=None)["results"], key=lambda result: result["id"])
    for term, result in zip(terms, results, strict=True):
        names = {"complete": {"nulls"}, "sql": {"value"}}.get(term["method"], COUNTS)
        yield result["error"] or sum(n for name, n in result["metrics"].items() if name in names)


def counted_by_clean(folder, table, terms):
    spec = {"input": table, "output": "out.csv", "quality": terms, "operators": []}
    folder.write("clean.yaml", yaml.safe_dump(spec))
    return [term["before"] for term in folder.json("clean", "--dry-run")["terms"]]


def test_every_method_is_compared():
    assert {yaml.safe_load(t)["method"] for t in TERMS} == QUALITY_METHODS.keys() & METHODS.keys()


@pytest.mark.parametrize("seed", range(12))
def test_counts_are_those_of_dq_run(folder, seed):
    table, terms = write_table(folder, seed), [*map(yaml.safe_load, TERMS)]
    run, clean = (
        dict(zip(TERMS, count(folder, table, terms), strict=True))
        for count in (counted_by_run, counted_by_clean)
    )
    assert clean == run


class Odd(Tally, frozen=True):
    """It has no array form."""

    def offends(self, rows):
        return rows.value(self.fields[0]) % 2 == 1


@pytest.mark.parametrize(
    ("aggregate", "metric", "bound", "count"),
    [
        (lambda field: OutOfBounds((field,), "<=", 0), tally("bad", ""), ZERO, 2),
        (lambda field: Odd((field,)), tally("bad", ""), ZERO, 3),
        (lambda field: Odd((field,)), tally("bad", ""), Bound(at_least=1), None),
        (Distinct, DISTINCT, ZERO, None),
    ],
)
def test_a_new_method_is_counted_or_refused(folder, monkeypatch, aggregate, metric, bound, count):
    class New(OnColumn, frozen=True):
        name = "new"
        metrics = {"invalid": metric}

        def aggregates(self, subject):
            return {metric.needs[0]: aggregate(subject.shape.field(self.column, ReadAs.NUMBER))}

        def implied(self):
            return {"invalid": bound}

    monkeypatch.setitem(QUALITY_METHODS.builtins, "new", "")
    monkeypatch.setitem(QUALITY_METHODS._loaded, "new", New)
    folder.write("t.csv", "n\n-2\n0\n1\n3\n5\n")
    terms = [{"method": "new", "column": "n"}]
    if count is None:
        with pytest.raises(AssertionError, match="cannot be a quality term"):
            counted_by_clean(folder, "t.csv", terms)
    else:
        assert counted_by_clean(folder, "t.csv", terms) == [count]
