import json
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest

import dqcli

NUMBERS = {"k": [1, 1, 2], "x": [1, 2, 3]}
GRAPH = """
- {name: high, from: totals, steps: [where: total > 2], output: high}
- {name: totals, from: t, steps: [summarize: {by: k, columns: {total: sum(x)}}]}
- {name: shares, from: t, steps: [join: {table: totals, key: k}], output: {view: shares}}
"""
TESTED = """
- {name: first, from: t, output: first.csv}
- name: made
  from: t
  output: result
  tests:
    - {method: unique, column: x}
    - {id: small, definition: {method: amount, column: x}, expect: {max: {at_most: 5}}}
    - {method: reference, column: k, references: {table: known, column: k}, alert: warning}
- {name: known, from: t, steps: [where: x < 4]}
"""
EVERY_KIND = {
    "id": [1, 2],
    "n": [2**62 + 1, None],
    "f": [0.1 + 0.2, None],
    "m": [Decimal("12.50"), None],
    "s": ['007, "é"', None],
    "d": [date(2026, 1, 2), None],
    "seen": [datetime(2026, 1, 2, 3, 4, 5), None],
    "b": [True, None],
}


def logged_sql(folder):
    return json.loads(folder.read(".dq/dq.log").splitlines()[-1])["sql"]


def test_data_sets_are_built_in_order_and_a_shared_one_once(db, same):
    db.load(t=NUMBERS)
    db.write(GRAPH)
    for _ in range(2):
        outcomes = db.folder.json("prepare")["datasets"]
    assert [(o["name"], o["rows"]) for o in outcomes] == [
        ("totals", None),
        ("high", 2),
        ("shares", None),
    ]
    assert db.tables() == {"t", "high", "shares"}
    computed = [sql for sql in logged_sql(db.folder) if "sum(" in sql and "LIMIT 0" not in sql]
    assert sum('AS "total"' in sql.replace("`", '"') for sql in computed) == 1
    db.execute("INSERT INTO t VALUES (2, 4)")
    same(db.read("shares"), {"k": [1, 1, 2, 2], "x": [1, 2, 3, 4], "total": [3, 3, 7, 7]})


def test_select_publishes_a_part(lite):
    lite.load(t=NUMBERS)
    lite.write(GRAPH + "- {name: other, from: '${UNSET}', output: other}")
    lite.folder.dq("prepare", "--select", "h*")
    assert lite.tables() == {"t", "high"}
    assert "Did you mean 'high'?" in lite.folder.dq("prepare", "--select", "hihg", exit=2).err
    assert "UNSET" in lite.folder.dq("prepare", exit=2).err


def test_a_dry_run_prints_sql_that_makes_the_table_and_writes_nothing(db, same):
    db.load(t=NUMBERS)
    db.write(GRAPH)
    statements = db.folder.json("prepare", "--dry-run")["sql"]
    assert db.tables() == {"t"}
    assert not (db.folder.path / ".dq").exists()
    db.execute(*statements)
    same(db.read("high"), {"k": [1, 2], "total": [3, 3]})


def test_tests_are_recorded_and_a_failure_keeps_every_old_output(db, same):
    db.load(t=NUMBERS)
    db.write(TESTED)
    db.folder.dq("prepare")
    written = db.folder.read("first.csv")
    db.execute("INSERT INTO t VALUES (3, 4)")
    assert "orphans is 1" in db.folder.dq("prepare", "--strict", exit=1).out
    db.execute("INSERT INTO t VALUES (3, 9)")
    assert "published nothing" in db.folder.dq("prepare", exit=1).out
    same(db.read("result"), NUMBERS)
    assert db.folder.read("first.csv") == written
    assert db.tables() == {"t", "result"}
    history = db.folder.json("history", "small")["results"]
    assert [result["status"] for result in history] == ["pass", "pass", "fail"]


def test_tests_see_the_types_of_the_table(db):
    db.load(t=EVERY_KIND)
    kinds = "{n: number, f: number, m: number, s: text, d: date, seen: timestamp, b: boolean}"
    db.write(f"- {{name: a, from: t, output: a, tests: {{method: schema, columns: {kinds}}}}}")
    db.folder.dq("prepare")
    db.folder.tasks(
        f"sources: {{db: '{db.url}'}}", kinds=f"table: a, method: schema, columns: {kinds}"
    )
    assert db.folder.run()["kinds"]["mistyped"] == 0


def test_a_table_that_dq_did_not_build_needs_replace(db, same):
    db.load(t=NUMBERS, result={"ledger": [42]})
    assert "--replace" in db.refused("select: k", exit=2)
    same(db.read("result"), {"ledger": [42]})
    db.folder.dq("prepare", "--replace")
    same(db.read("result"), {"k": NUMBERS["k"]})


def test_every_kind_of_value_survives_a_trip_through_a_file_and_another_database(db, same):
    db.load(t=EVERY_KIND)
    db.folder.write(
        "prepare.yaml",
        f"""
        sources: {{db: '{db.url}', side: 'sqlite:///side.db'}}
        datasets:
        - {{name: out, from: {{table: t, source: db}}, output: t.parquet}}
        - {{name: text, from: out, output: t.csv}}
        - {{name: aside, from: out, output: {{table: t, source: side}}}}
        """,
    )
    db.folder.dq("prepare")
    for origin in ("t.parquet", "t.csv", "{table: t, source: side}"):
        db.folder.write(
            "back.yaml",
            f"""
            sources: {{db: '{db.url}', side: 'sqlite:///side.db'}}
            datasets: [{{name: back, from: {origin}, output: {{table: back, source: db}}}}]
            """,
        )
        db.folder.dq("prepare", "back.yaml")
        same(db.read("back"), db.read("t"), rel=0)
        assert 2**62 + 1 in list(db.read("back").n)


def test_a_file_is_joined_to_a_table_in_the_database(db, same):
    db.folder.write("zips.csv", "k;zip;rate\n1;00501;1,5\n3;02108;2,5\n")
    found = db.prepared("join: {table: zips.csv, key: k}", t={"k": [1, 2]})
    same(found, {"k": [1, 2], "zip": ["00501", None], "rate": [1.5, None]})


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.csv.gz", "o.json", "o.jsonl", "o.parquet"])
def test_files_are_read_and_written_without_any_source(folder, name):
    folder.write("t.csv", "k,x\nb,3\na,1\na,9007199254740992\n")
    steps = "[summarize: {by: k, columns: {x: sum(x)}}]"
    folder.write(
        "prepare.yaml", f"datasets: [{{name: a, from: t.csv, steps: {steps}, output: {name}}}]"
    )
    folder.dq("prepare")
    assert duckdb.sql(f"FROM '{name}'").fetchall() == [("a", 2**53 + 1), ("b", 3)]
    assert sorted(path.name for path in folder.path.iterdir()) == [
        ".dq",
        name,
        "prepare.yaml",
        "t.csv",
    ]


@pytest.mark.parametrize(
    "step",
    [
        "pivot: {by: k, column: x, value: sum(x)}",
        "encode: x",
        "fill: {x: median, k: mode}",
        "rescale: x",
        "clip: {column: x, percentiles: [1, 99]}",
        "derive: {y: x / 2}, rescale: y",
        "merge: {table: t, key: [k, x]}, where: k > 9",
        "statistics, regress: x",
    ],
)
def test_no_rows_give_an_empty_table_and_a_warning(db, step):
    assert db.prepared("where: k > 9", step, t=NUMBERS).empty
    assert db.outcome["warnings"] == ["it has no rows"]


def test_a_long_chain_of_steps(db, same):
    found = db.prepared(*["derive: {x: x + 1}"] * 70, t=NUMBERS)
    same(found, NUMBERS | {"x": [71, 72, 73]})


def test_a_masked_column_stays_out_of_errors_and_the_log(lite):
    lite.load(t={"ssn": ["123-45"] * 2})
    lite.write("""
        - name: a
          from: t
          steps: [encode: {column: ssn, keep: true}, join: {table: t, key: ssn}]
          tests: {method: unique, column: ssn, mask: true}
    """)
    assert "123-45" not in lite.folder.dq("prepare", exit=1).text + lite.folder.read(".dq/dq.log")


@pytest.mark.parametrize("step", ["fill: {net pay: median}", "rescale: net pay"])
def test_a_value_learned_from_a_masked_column_stays_out_of_the_sql(lite, step):
    lite.load(t={"net pay": [917055, None]})
    lite.folder.write("tasks.yaml", masking(lite, "net pay"))
    lite.folder.dq("run", exit=None)
    lite.steps(step)
    assert "The SQL is withheld" in lite.folder.dq("prepare", "--dry-run").text


@pytest.mark.parametrize("query", ["max(pay) FROM t", "* FROM t", "max(wage) FROM later"])
def test_a_mask_reaches_through_a_subquery(lite, query):
    lite.load(t={"pay": [917055]}, u={"id": [5]})
    lite.folder.write("tasks.yaml", masking(lite, "pay"))
    lite.folder.dq("run")
    lite.execute("CREATE VIEW later AS SELECT pay AS wage FROM t")
    lite.write(f"""
        - name: a
          from: u
          steps: [derive: {{top: (SELECT {query}), own: (SELECT max(id) FROM u)}}]
          tests: {{method: amount, column: [top, own]}}
    """)
    results = lite.folder.json("prepare")["results"]
    assert [result["metrics"]["max"] for result in results] == [None, 5]


def masking(db, column):
    task = f"{{id: m, definition: {{table: t, column: {column}, method: complete, mask: true}}}}"
    return f"sources: {{db: '{db.url}'}}\ntasks: [{task}]"


def test_the_library_mirrors_the_command(lite):
    lite.load(t=NUMBERS)
    lite.write(TESTED)
    report = dqcli.prepare()
    assert report.status == "pass"
    assert not (lite.folder.path / ".dq").exists()
    assert report.to_dict()["datasets"] == lite.folder.json("prepare")["datasets"]
    lite.execute("INSERT INTO t VALUES (1, 1)")
    with pytest.raises(dqcli.DataQualityError, match="duplicates is 1"):
        dqcli.prepare("prepare.yaml", select="made").raise_for_status()
