"""Words among numbers or dates, as users' SQL sees them."""

import csv
import json
import sqlite3
from contextlib import closing
from random import Random

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

import dqcli
from tests.statements import statements_sent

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
DATABASES = ("duckdb", "postgresql", "mariadb")


@pytest.fixture
def store(request):
    """A store's name, or a server's URL."""
    is_server = request.param in ("postgresql", "mariadb")
    return str(request.getfixturevalue(request.param)) if is_server else request.param


def on(*stores):
    return pytest.mark.parametrize("store", stores, indirect=True)


def execute(url, *statements):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(*statement if isinstance(statement, tuple) else [statement])


def stored(folder, store, columns):
    """The keys that find the table, and the frames to run with."""
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if store == "frame":
        return "table: t", {"t": pd.DataFrame(columns)}
    if "://" in store:
        declared, marks = ", ".join(f"{c} text" for c in columns), ", ".join(["%s"] * len(columns))
        insert = f"INSERT INTO strays VALUES ({marks})", [tuple(row.values()) for row in rows]
        execute(store, "DROP TABLE IF EXISTS strays", f"CREATE TABLE strays ({declared})", insert)
        return "source: db, table: strays", {}
    if store == "duckdb":
        with duckdb.connect(folder.path / "t.duckdb") as database:
            database.from_arrow(pa.table(columns)).create("t")
        return "source: db, table: t", {}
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
    url = (
        store if "://" in store else "duckdb:///t.duckdb" if store == "duckdb" else "sqlite:///t.db"
    )
    path = folder.tasks(f"sources: {{db: '{url}'}}", **named)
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
    "nullif(paid, 'N/A') <= nullif(billed, 'N/A')": (1, 1),
    "CAST(nullif(billed, 'N/A') AS real) > 3": (1, 0),
    # A stray word is not NULL.
    "paid IS NULL OR paid > 0": (0, 2),
    "coalesce(paid, 0) >= 0": (0, 2),
    "kind = 'void' OR coalesce(paid, 0) >= 0": (0, 1),
    "(paid > 0) IS NOT FALSE": (0, 2),
    "CASE WHEN paid > 50 THEN false ELSE true END": (1, 2),
    "CASE paid WHEN 100 THEN false ELSE true END": (1, 2),
    # An equality of two such columns needs no number.
    "paid = billed": (4, 0),
    "code <> zip": (0, 0),
    "code = code": (0, 0),
    "coalesce(code, zip) = code": (0, 0),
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
    "SELECT count(*) FROM T WHERE code = (SELECT code FROM T WHERE id = '3')": (1, 0),
    "SELECT count(*) FROM T a WHERE EXISTS (SELECT 1 FROM T b WHERE b.billed = a.code)": (1, 0),
    # Words are sorted last.
    "SELECT count(*) FROM (SELECT code FROM T GROUP BY code ORDER BY code) q": (5, 0),
    "SELECT count(*) FROM (SELECT DISTINCT code AS c FROM T ORDER BY c) q": (5, 0),
    "SELECT max(nullif(billed, 'N/A')) FROM T": (90, 0),
    "SELECT id FROM T ORDER BY code DESC LIMIT 1": (6, 0),
    "SELECT n FROM (SELECT kind, rank() OVER (ORDER BY code) n FROM T) q WHERE kind = 'void'": (
        6,
        0,
    ),
}


def in_dialect(store, cases):
    """The cases whose SQL the engine has."""
    lacking = {
        "postgresql": ['"PAID"', "WHERE p >"],
        "mysql": ['"PAID"', "WHERE p >", "real", "||"],
    }
    words = lacking.get(store.partition("+")[0].replace("mariadb", "mysql"), [])
    return {sql: case for sql, case in cases.items() if not any(word in sql for word in words)}


@on(*STORES, *DATABASES)
def test_rules(folder, store):
    rules = in_dialect(store, RULES)
    assert counts(folder, store, "rule", "holds", "violations", rules) == rules


@on(*STORES, *DATABASES)
def test_queries(folder, store):
    queries = in_dialect(store, QUERIES)
    assert counts(folder, store, "sql", "query", "value", queries) == queries


@on("csv", "frame", "duckdb", "sqlite text")
def test_two_columns_are_equal_as_numbers_or_else_as_text(folder, store):
    columns = {"a": ["1.0", "2", "x", "x", None], "b": ["1", "3", "x", "7", "4"]}
    rules = {"a = b": (2, 0), "a IS DISTINCT FROM b": (2, 0), "a <> b OR a < 5": (0, 1)}
    assert counts(folder, store, "rule", "holds", "violations", rules, columns) == rules


@on("csv", "sqlite text")
def test_each_bound_is_compared_row_by_row(folder, store):
    columns = {"a": ["100", "b", "c"], "low": ["90", "a", "d"], "high": ["z", "z", "z"]}
    rules = {"a BETWEEN low AND high": (1, 0)}
    assert counts(folder, store, "rule", "holds", "violations", rules, columns) == rules


@on("csv", "postgresql")
def test_string_agg_keeps_every_word(folder, store):
    sql = "SELECT CAST(string_agg(code, ',' ORDER BY code) = '1,2,4,4,10,A1' AS int) FROM T"
    assert counts(folder, store, "sql", "query", "value", [sql]) == {sql: (1, 0)}


@on("parquet", "sqlite text", "postgresql", "mariadb")
def test_a_column_that_is_a_number_in_one_place_is_still_text_as_a_key(folder, store):
    columns = {"a": ["5", "40", "40", "040", "300"], "b": ["40", "x", "y", "z", "w"]}
    big = "CAST(a AS integer) > 10"
    queries = {
        f"SELECT count(*) FROM (SELECT a FROM T WHERE {big} GROUP BY a) q": (3, 0),
        f"SELECT count(*) FROM (SELECT length(a) n FROM T WHERE {big} GROUP BY a) q": (3, 0),
        f"SELECT count(*) FROM (SELECT a FROM T WHERE {big} EXCEPT SELECT b FROM T) q": (2, 0),
        "SELECT count(*) FROM (SELECT a + 1 n FROM T GROUP BY a + 1) q": (3, 0),
        f"WITH q(a) AS (SELECT '40') SELECT count(*) FROM T JOIN q USING (a) WHERE {big}": (2, 0),
    }
    assert counts(folder, store, "sql", "query", "value", queries, columns) == queries


@pytest.mark.parametrize(
    ("store", "sql", "value"),
    [
        ("mariadb", "SELECT sum(paid) FROM T WHERE paid REGEXP '^[0-9]{1,2}$'", 14),
        ("csv", "SELECT sum(paid) FROM T WHERE paid ~ '^[0-9]{1,2}$'", 14),
        ("csv", "SELECT max_by(id, paid) FROM T WHERE id < 3", 1),
        (
            "csv",
            "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY paid) FROM T WHERE id < 3",
            52.5,
        ),
        ("sqlite text", "SELECT sum(CAST(paid AS numeric)) / 2 FROM T WHERE id < 3", 52),
    ],
    indirect=["store"],
)
def test_the_rest_of_rewritten_sql_keeps_its_meaning(folder, store, sql, value):
    assert counts(folder, store, "sql", "query", "value", [sql]) == {sql: (value, 0)}


def test_leading_zeros_beside_a_files_column_that_has_none(folder):
    columns = {"ship": ["00501", None, "10001"], "bill": ["10001", "94110", None]}
    queries = {
        "SELECT count(*) FROM T WHERE coalesce(ship, bill) IS NOT NULL": (3, 0),
        "SELECT count(*) FROM T WHERE ship IN (SELECT bill FROM T)": (1, 0),
        "SELECT count(*) FROM T WHERE bill IN (SELECT ship FROM T)": (1, 0),
    }
    assert counts(folder, "csv", "sql", "query", "value", queries, columns) == queries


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


@on("csv", "parquet", "frame", "sqlite text", *DATABASES)
@pytest.mark.parametrize(
    ("paid", "billed", "expected"),
    [
        (["100", "word"], ["90", "word"], (1, 1)),
        (["100", "N/A", "N/A"], ["90", "N/A", "N/A"], (1, 2)),
        (["100", "5", "N/A"], ["90", "later", "never"], (1, 2)),
        (["100", "5"], ["90", "10"], (1, 0)),
        # Numbers are a minority.
        (["100", "5", "ask", "b", "c", "-"], ["90", "10", "later", "a", "d", "e"], (2, 1)),
        (["N/A", "N/A"], ["N/A", "-"], (0, 2)),
        # Real text.
        (["Ann", "Nan", "Zoe"], ["Bob", "Ola", "Yan"], (1, 0)),
        (["A1", "B-2", "C3", "100"], ["A2", "B-3", "C4", "90"], (0, 0)),
    ],
)
def test_tiny_tables(folder, store, paid, billed, expected):
    rule, columns = "paid <= billed", {"paid": paid, "billed": billed}
    assert counts(folder, store, "rule", "holds", "violations", [rule], columns)[rule] == expected


@on("csv", "sqlite text", *DATABASES)
def test_a_column_of_placeholders_is_not_judged(folder, store):
    rules = dict.fromkeys(["a > 0", "a + 1 > 0", "a > '0'", "a >= '2026-01-01'"], (0, 2))
    rules["a <> ''"] = (0, 0)
    assert counts(folder, store, "rule", "holds", "violations", rules, {"a": ["N/A"] * 2}) == rules


@on(*DATABASES)
def test_cells_beyond_the_sample(folder, store):
    last = {
        "a": ("ask", "100"),
        "b": ("later", "90"),
        "n": ("5", "N/A"),
        "d": ("2026-01-02", "TBD"),
    }
    columns = {name: [usual] * 1500 + [odd] for name, (usual, odd) in last.items()}
    rules = {"a <= b": (1, 0), "n > 1": (0, 1), "d >= '2026-01-01'": (0, 1)}
    assert counts(folder, store, "rule", "holds", "violations", rules, columns) == rules


@on("postgresql")
def test_plain_uses_of_text_cost_nothing_and_keep_their_index(folder, store):
    columns = {"day": ["2026-01-02"] * 1500, "zip": ["10115"] * 1500, "kind": ["7"] * 1500}
    plain = ["kind = 'open'", "zip LIKE '1%'", "zip > 'A'", "zip = kind", "to_tsvector(zip) <> ''"]
    plain += ["day = '2026-01-02'", "zip IN (SELECT s.zip FROM strays s WHERE s.kind = strays.zip)"]

    def filtered(conditions):
        load = "method: size | execution: {{load: {{condition: {}}}}}"
        results(folder, store, [load.format(json.dumps(each)) for each in conditions], columns)
        return sum("dq_sorts" in statement for statement in sent)

    with statements_sent() as sent:
        assert filtered(plain) == 0
        assert filtered(["day >= '2026-01-01'"]) == 1
    assert any("WHERE (day >= '2026-01-01')" in statement for statement in sent)


@on("postgresql")
def test_text_beside_a_function_or_another_table(folder, store):
    rules = {
        "sent > to_char(DATE '2026-01-04', 'YYYY-MM-DD')": (1, 0),
        "sent > to_date('2026-01-04', 'YYYY-MM-DD')": (1, 1),
        "EXISTS (SELECT 1 FROM strays s WHERE s.zip <= strays.zip)": (0, 0),
        "code ~* '^[0-9]+$'": (1, 0),
    }
    assert counts(folder, store, "rule", "holds", "violations", rules) == rules


def measured(folder, url, rules, queries):
    tasks = [f"rule, holds: {json.dumps(sql)}" for sql in rules]
    tasks += [f"sql, query: {json.dumps(sql)}" for sql in queries]
    named = {f"T{at}": f"source: db, table: narrow, method: {t}" for at, t in enumerate(tasks)}
    folder.tasks(f"sources: {{db: '{url}'}}", **named)
    found = folder.run(exit=None).values()
    return [each["error"] or each.get("violations", each.get("value")) for each in found]


@on(*DATABASES)
def test_a_4_byte_float_is_its_shortest_decimal(folder, store):
    script = ["DROP TABLE IF EXISTS narrow", "CREATE TABLE narrow (r float4)"]
    script.append("INSERT INTO narrow VALUES (19.99), (20.1), (NULL)")
    if store == "duckdb":
        with duckdb.connect(folder.path / "t.duckdb") as database:
            database.execute(";".join(script))
    else:
        execute(store, *script)
    rules = ["r >= 19.99", "r IN (19.99, 20.1)", "r > 19.99", "r IN (SELECT r FROM narrow)"]
    rules.append("r >= CAST(19.99 AS float4)" if "postgresql" in store else "r <= 20.1")
    url = "duckdb:///t.duckdb" if store == "duckdb" else store
    assert measured(folder, url, rules, ["SELECT min(r) FROM T"]) == [0, 0, 1, 0, 0, 19.99]


@on("postgresql")
def test_money_is_a_number_and_still_money(folder, store):
    rows = "SELECT CAST(c AS money) AS c FROM unnest(ARRAY[-1234.5, 5, NULL]) c"
    execute(store, "DROP TABLE IF EXISTS narrow", f"CREATE TABLE narrow AS {rows}")
    rules = ["c > 0", "c > '0'::money", "c > '$1.00'", "c::numeric > 0", "cash_words(c) LIKE 'F%'"]
    queries = ["SELECT sum(c) FROM T", "SELECT sum(c) FROM T WHERE c > 0::money"]
    assert measured(folder, store, rules, queries) == [1, 1, 1, 1, 1, -1229.5, 5]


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


def test_unplaced_rows_of_a_reference_across_sources(folder):
    rows = "(1, 5), (2, 'n/a'), (9, 7), (1, 0)"
    folder.sqlite("c.db", f"create table t(id int, n int); insert into t values {rows}")
    folder.write("known.csv", "id\n1\n2\n")
    test = "table: t, method: reference, column: id, references: {table: known.csv, column: id}"
    tasks = folder.tasks(
        "sources: {db: 'sqlite:///c.db'}", R=f"{test} | execution: {{load: {{condition: n > 1}}}}"
    )
    report = dqcli.run(tasks, failures="out")
    assert report.problems == []
    assert report.results[0].examples == {"invalid": [{"n": "n/a"}], "orphans": ["9"]}
    written = sorted((row["id"], row["n"]) for row in folder.rows("out/R.default.csv"))
    assert written == [("2", "n/a"), ("9", "7")]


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


@on("csv", "frame", "sqlite")
def test_a_dependency_that_judged_no_row_fails(folder, store):
    columns = {"a": ["x", None], "b": [None, "y"], "none": [None, None], "full": ["p", "q"]}
    pairs = [("full", "none"), ("none", "full"), ("a", "b"), ("a", "full")]
    tasks = [f"method: dependency, key: '{key}', column: '{column}'" for key, column in pairs]
    tasks.append(f"{tasks[0]} | expect: {{pctnull: 100}}")
    found = [(r.status, r.metrics["pctskipped"]) for r in results(folder, store, tasks, columns)]
    assert found == [("fail", 100)] * 3 + [("pass", 50), ("pass", 100)]


def test_allow_empty_lets_a_dependency_judge_no_row():
    frame = {"key": ["a", "b"], "v": [None, None]}
    both = (dqcli.Assertion(allow_empty=is_allowed) for is_allowed in (False, True))
    assert [each.has_dependency("key", "v").evaluate(frame).status for each in both] == [
        "fail",
        "pass",
    ]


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


@on("csv", "frame", "sqlite", *DATABASES)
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


def test_a_query_gets_the_columns_that_it_reads_without_naming_them(folder):
    queries = {
        "SELECT count(*) FROM T NATURAL JOIN (SELECT 'b' AS kind) AS wanted": 2,
        "SELECT count(DISTINCT T) FROM T": 6,
        "SELECT count(DISTINCT to_json(claim)) FROM T AS claim": 6,
        "SELECT count(*) FROM (FROM T UNION FROM T)": 6,
        "SELECT count(*) FROM (TABLE T UNION TABLE T)": 6,
        "SELECT count(DISTINCT COLUMNS('^k')) FROM T": 4,
    }
    found = counts(folder, "duckdb", "sql", "query", "value", queries)
    assert {sql: value for sql, (value, _) in found.items()} == queries


@pytest.mark.parametrize("name", ["[unit price]", "price$usd", "`back``tick`"])
def test_a_column_is_found_however_its_name_is_written(folder, name):
    with closing(sqlite3.connect(folder.path / "t.db")) as database, database:
        database.execute(f"CREATE TABLE t ({name} TEXT)")
        database.execute("INSERT INTO t VALUES ('5'), ('100'), ('oops')")
    folder.tasks(
        "sources: {db: 'sqlite:///t.db'}",
        Rule=f"table: t, method: rule, holds: '{name} < 60'",
        Query=f"table: t, method: sql, query: 'SELECT count({name}) FROM T'",
    )
    found = folder.run(exit=1)
    assert (found["Rule"]["violations"], found["Rule"]["invalid"]) == (1, 1)
    assert found["Query"]["value"] == 3
