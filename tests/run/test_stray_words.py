"""Words among numbers or dates, as users' SQL sees them."""

import csv
import json
import sqlite3
from contextlib import closing
from random import Random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqcli

CLAIMS = {
    "id": ["1", "2", "3", "4", "5", "6"],
    "paid": ["100", "5", "N/A", "9", None, "oops"],
    "billed": ["90", "8", "N/A", "10", "7", "3"],
    "code": ["1", "2", "A1", "4", "4", "10"],
    "zip": ["00501", "10001", "20002", "K1A 0", "30003", "00544"],
    "sent": ["2026-01-05", "2026-02-01", "TBD", "2026-03-01", "2026-01-01", "2026-01-09"],
    "due": ["2026-01-04", "2026-02-02", "2026-01-01", "2026-03-01", "soon", "2026-01-10"],
    "kind": ["a", "a", "void", "b", "b", "c"],
}
NUMBERS = ("id", "paid", "billed", "code")
STORES = ("csv", "json", "parquet", "frame", "sqlite", "sqlite text", "sqlite untyped")


def stored(folder, store, columns):
    """The keys that find the table, and the frames to run with."""
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if store == "frame":
        return "table: t", {"t": pd.DataFrame(columns)}
    if store == "csv":
        with (folder.path / "t.csv").open("w", newline="") as file:
            csv.writer(file).writerows([columns, *(row.values() for row in rows)])
    elif store == "json":
        folder.write("t.json", json.dumps(rows))
    elif store == "parquet":
        pq.write_table(pa.table(columns), folder.path / "t.parquet")
    else:
        usual = {name: "NUMERIC" if name in NUMBERS else "TEXT" for name in columns}
        types = {"sqlite": usual, "sqlite text": dict.fromkeys(columns, "TEXT")}.get(store, {})
        declared = ", ".join(f"{name} {types.get(name, '')}" for name in columns)
        with closing(sqlite3.connect(folder.path / "t.db")) as database, database:
            database.execute(f"CREATE TABLE t ({declared})")
            marks = ", ".join("?" * len(columns))
            database.executemany(f"INSERT INTO t VALUES ({marks})", [[*r.values()] for r in rows])
        return "source: db, table: t", {}
    return f"table: t.{store}", {}


def results(folder, store, tasks, columns=CLAIMS, **options):
    table, frames = stored(folder, store, columns)
    named = {f"T{at}": f"{table}, {task}" for at, task in enumerate(tasks)}
    path = folder.tasks("sources: {db: 'sqlite:///t.db'}", **named)
    found = dqcli.run(path, tables=frames, **options).results
    assert [(r.id, r.error) for r in found if r.error] == []
    return found


def counts(folder, store, method, key, metric, sqls, columns=CLAIMS, more=""):
    tasks = [f"method: {method}, {key}: {json.dumps(sql)}{more}" for sql in sqls]
    found = results(folder, store, tasks, columns)
    return {s: (r.metrics[metric], r.metrics["invalid"]) for s, r in zip(sqls, found, strict=True)}


# Each with its violations, and the rows that it cannot judge.
RULES = {
    "paid <= billed": (1, 2),
    'NOT ("PAID" > billed)': (1, 2),
    "id <= billed": (1, 1),
    "paid = billed": (3, 2),
    "paid > '20'": (2, 2),
    "paid BETWEEN 6 AND 100": (1, 2),
    "paid + 1 IN (6, 10)": (1, 2),
    "abs(paid) < 50": (1, 2),
    "CAST(paid AS real) >= 0": (0, 2),
    "sent <= due": (1, 2),
    "sent >= '2026-01-05'": (1, 1),
    "zip < 20000": (2, 1),
    # The rule needs no stray cell.
    "kind = 'void' OR paid <= billed": (1, 1),
    "id < 6 AND paid > 0": (1, 1),
    "paid IN ('N/A', 'oops') OR paid <= billed": (1, 0),
    "CASE WHEN paid = 'N/A' THEN true ELSE paid > 6 END": (1, 1),
    "coalesce(id, paid) > 0": (0, 0),
    # A stray word is not NULL.
    "paid IS NULL OR paid > 0": (0, 2),
    "coalesce(paid, 0) >= 0": (0, 2),
    "kind = 'void' OR coalesce(paid, 0) >= 0": (0, 1),
    "(paid > 0) IS NOT FALSE": (0, 2),
    "CASE WHEN paid > 50 THEN false ELSE true END": (1, 2),
    "CASE paid WHEN 100 THEN false ELSE true END": (1, 2),
    # As text.
    "code = 'A1'": (5, 0),
    "code <> '4'": (2, 0),
    "code LIKE 'A%' OR code LIKE '1%'": (3, 0),
    "length(zip) = 5": (0, 0),
    "substr(sent, 1, 4) = '2026'": (1, 0),
    "zip BETWEEN '00100' AND '00999'": (4, 0),
    "paid <> 'N/A'": (1, 0),
    "paid IS NOT NULL": (1, 0),
    "code <> kind": (0, 0),
    "upper(code) || '%' <> 'A1%'": (1, 0),
}
QUERIES = {
    "SELECT sum(paid) FROM T": (114, 2),
    "SELECT max(t.paid) FROM T t": (100, 2),
    "SELECT sum(paid) FROM T WHERE kind = 'a'": (105, 0),
    "SELECT sum(CAST(paid AS real)) FROM T WHERE paid NOT IN ('N/A', 'oops')": (114, 0),
    "SELECT sum(CASE WHEN kind <> 'void' THEN paid END) FROM T": (114, 1),
    "SELECT count(*) FROM T WHERE paid > billed": (1, 2),
    "SELECT count(*) FROM T WHERE paid > billed OR kind = 'void'": (2, 1),
    "SELECT max(x) FROM (SELECT paid AS x FROM T) q": (100, 2),
    "WITH q AS (SELECT * FROM T WHERE kind <> 'void') SELECT max(paid) FROM q": (100, 1),
    "SELECT max(paid) FROM (SELECT paid FROM T) q WHERE paid IS NOT NULL": (100, 2),
    "SELECT count(*) FROM T WHERE billed > (SELECT min(billed) FROM T)": (4, 1),
    "WITH q(a, b) AS (SELECT paid, billed FROM T) SELECT count(*) FROM q WHERE a > b": (1, 2),
    "SELECT count(*) FROM (SELECT paid AS p FROM T WHERE p > 6) q": (2, 2),
    "SELECT max(x) FROM (SELECT 1 AS x UNION ALL SELECT paid FROM T) q": (100, 2),
    "SELECT count(paid) FROM T": (5, 0),
    "SELECT count(DISTINCT code) FROM T": (5, 0),
    "SELECT count(*) FROM (SELECT code FROM T GROUP BY code HAVING count(*) = 1) q": (4, 0),
    "SELECT count(*) FROM T a JOIN T b ON a.code = b.code": (8, 0),
    "SELECT max(length(zip)) FROM T": (5, 0),
}


@pytest.mark.parametrize("store", STORES)
def test_rules(folder, store):
    assert counts(folder, store, "rule", "holds", "violations", RULES) == RULES


@pytest.mark.parametrize("store", STORES)
def test_queries(folder, store):
    assert counts(folder, store, "sql", "query", "value", QUERIES) == QUERIES


def test_functions_that_only_duckdb_has(folder):
    rules = {
        "year(sent) = 2026": (0, 1),
        "due - sent >= 0": (1, 2),
        "greatest(paid, billed) < 1000": (0, 2),
        "if(paid > 50, false, true)": (1, 2),
        "regexp_matches(code, '^[0-9]+$') AND paid > 0": (1, 1),
        "jaro_similarity(code, 'A1') < 1 AND paid > 0": (1, 1),
        "list_contains(['A1'], code) OR code = ANY(['4'])": (3, 0),
        "try_cast(paid AS int) IS NOT NULL": (3, 0),
        "strptime(nullif(sent, 'TBD'), '%Y-%m-%d') < DATE '2026-02-01'": (2, 0),
        "paid >= lag(paid) OVER (ORDER BY id)": (1, 2),
    }
    assert counts(folder, "csv", "rule", "holds", "violations", rules) == rules


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(
    ("paid", "billed", "expected"),
    [
        (["100", "word"], ["90", "word"], (1, 1)),
        (["100", "N/A", "N/A"], ["90", "N/A", "N/A"], (1, 2)),
        (["100", "5", "N/A"], ["90", "later", "never"], (1, 2)),
        (["100", "5"], ["90", "10"], (1, 0)),
    ],
)
def test_tiny_tables(folder, store, paid, billed, expected):
    rule, columns = "paid <= billed", {"paid": paid, "billed": billed}
    assert counts(folder, store, "rule", "holds", "violations", [rule], columns)[rule] == expected


def test_sqlites_functions_keep_their_meaning(folder):
    rules = {
        "sent < date('2026-02-02', '-1 day')": (2, 1),
        "sent < strftime('%Y-%m-%d', '2026-02-01')": (2, 1),
        "julianday(due) - julianday(sent) >= 0": (1, 2),
        "typeof(paid) <> 'text'": (2, 0),
    }
    assert counts(folder, "sqlite", "rule", "holds", "violations", rules) == rules


def test_a_files_own_notation(folder):
    folder.write("t.csv", "a;b;d\n1.000,5;900,5;31.01.2026\n2,5;10,5;01.02.2026\n?;1,5;offen\n")
    folder.tasks(
        N="table: t.csv, method: rule, holds: a <= b",
        D="table: t.csv, method: rule, holds: d < '2026-02-01'",
    )
    found = folder.run(exit=1)
    assert [(r["violations"], r["invalid"]) for r in found.values()] == [(1, 1), (1, 1)]


@pytest.mark.parametrize("store", ["csv", "parquet"])
def test_declared_types(folder, store):
    columns = {"paid": ["100", "a", "b", "c"], "code": ["100", "9", "9", "x"]}
    rules = {"paid < 50": (1, 3), "paid IS NOT NULL": (0, 3), "paid <> 'a'": (1, 0)}
    rules["code < '2'"] = (3, 0)
    types = ", file: {types: {paid: number, code: text}}"
    assert counts(folder, store, "rule", "holds", "violations", rules, columns, types) == rules


@pytest.mark.parametrize("store", ["csv", "frame", "sqlite"])
def test_examples_and_offending_rows(folder, store):
    condition = "execution: {load: {condition: paid > 6}}"
    tasks = [
        "method: rule, holds: paid <= billed",
        "method: sql, query: SELECT sum(paid) FROM T",
        f"method: size | {condition}",
        f"method: amount, column: billed | {condition}",
        f"method: size | {condition}, expect: {{invalid: {{at_most: 2}}}}",
    ]
    found = results(folder, store, tasks, failures="out")
    assert [(r.status, r.metrics["invalid"]) for r in found] == [("fail", 2)] * 4 + [("pass", 2)]
    assert [e["paid"] for r in found[:4] for e in r.examples["invalid"]] == ["N/A", "oops"] * 4
    written = [
        sorted(row["id"] for row in folder.rows(f"out/T{at}.default.csv")) for at in range(4)
    ]
    assert written == [["1", "3", "6"]] + [["3", "6"]] * 3
    assert found[2].metrics["count"] == 2


def test_a_segment_of_unplaced_rows_is_a_finding(folder):
    found = results(
        folder, "csv", ["method: size, by: kind | execution: {load: {condition: paid > 6}}"]
    )
    statuses = {result.segment["kind"]: result.status for result in found}
    assert statuses == {"a": "pass", "b": "pass", "c": "fail", "void": "fail"}


def test_an_unplaced_row_is_no_reason_to_skip(folder):
    load = "execution: {load: {type: latest, watermark: id, condition: paid > 6}}"
    folder.tasks(A=f"table: t.csv, method: size | {load}")
    folder.write("t.csv", "id,paid\n1,7\n")
    folder.run()
    folder.write("t.csv", "id,paid\n1,7\n2,N/A\n")
    assert folder.run(exit=1)["A"]["invalid"] == 1


def test_invalid_needs_sql_or_a_method_that_has_it(folder):
    folder.tasks(A="table: t.csv, method: size | expect: {invalid: 0}")
    assert "no metric 'invalid'" in folder.dq("run", exit=2).text


def test_assertions():
    frame = pd.DataFrame({"paid": [100, 5, "N/A"], "billed": [90, 8.5, 3]})
    assertion = (
        dqcli.Assertion()
        .is_less_than("paid", "billed")
        .is_less_than("paid", "billed", lambda share: share == 1 / 3)
        .is_complete("billed")
        .where("paid > 6")
        .satisfies("paid <> 'N/A' OR billed < 5")
    )
    found = assertion.evaluate(frame).results
    assert [(r.status, r.metrics["invalid"]) for r in found] == [
        ("fail", 1),
        ("pass", 1),
        ("fail", 1),
        ("pass", 0),
    ]


def _random_rule(random, depth=0):
    """SQL, and its meaning for a row: True, False or None."""
    if depth < 2 and random.random() < 0.7:
        (left, one), (right, other) = (_random_rule(random, depth + 1) for _ in range(2))
        word, decisive = random.choice([("AND", False), ("OR", True)])

        def both(row):
            truths = one(row), other(row)
            return decisive if decisive in truths else None if None in truths else not decisive

        return f"({left} {word} {right})", both
    a, b = random.sample(["paid", "billed", "code"], 2)

    def less(row):
        return int(row[a]) < int(row[b]) if row[a].isdigit() and row[b].isdigit() else None

    return random.choice(
        [
            (f"{a} < {b}", less),
            (f"{a} <> 'N/A'", lambda row: row[a] != "N/A"),
            (f"length({a}) = 2", lambda row: len(row[a]) == 2),
        ]
    )


@pytest.mark.parametrize("store", ["csv", "frame", "sqlite"])
def test_random_rules_follow_three_valued_logic(folder, store):
    random, cells = Random(0), ["5", "9", "10", "100", "73", "N/A", "xy"]
    columns = {name: random.choices(cells, k=60) for name in ("paid", "billed", "code")}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    truths = {sql: list(map(f, rows)) for sql, f in (_random_rule(random) for _ in range(25))}
    expected = {sql: (found.count(False), found.count(None)) for sql, found in truths.items()}
    assert counts(folder, store, "rule", "holds", "violations", expected, columns) == expected


def test_clean_quarantines_only_what_breaks_a_rule_or_cannot_be_judged(folder):
    fine = "".join(f"{n},{n + 5},{n + 100}\n" for n in range(40))
    folder.write("t.csv", f"id,paid,billed\n{fine}90,100,90\n91,ask Bob,ask Bob\n")
    folder.write(
        "clean.yaml",
        """
        input: {table: t.csv}
        output: {table: good.csv}
        quarantine: bad.csv
        quality: [{method: rule, holds: paid <= billed}]
        """,
    )
    folder.dq("clean", exit=None)
    assert [row["id"] for row in folder.rows("bad.csv")] == ["90", "91"]
    assert len(folder.rows("good.csv")) == 40
