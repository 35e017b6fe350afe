"""A masked column's values reach no output of any test on its table."""

import sqlite3
from contextlib import closing

import pytest

ROWS = [(1, "917001", "a"), (2, "917002", "a"), (3, "917002", "b"), (4, "917x03", "b")]
TESTS = {
    "Text": r"column: pin, method: text, pattern: '\d+'",
    "Amount": "column: pin, method: amount | expect: {max: {at_most: 5}}",
    "Code": "column: pin, method: code, values: [a]",
    "Unique": "column: pin, method: unique",
    "Key": "key: [pin, kind], method: unique",
    "Every": "column: '*', method: text",
    "Depends": "key: [kind], column: pin, method: dependency",
    "Determines": "key: [pin], column: kind, method: dependency",
    "Segments": "column: id, method: amount, by: [pin] | expect: {min: {above: 1}}",
    "Rule": "method: rule, holds: \"pin = 'a' AND id > 0\"",
    "Other": "column: id, method: range, range: [0, 1]",
    "Query": "method: sql, query: 'SELECT min(CAST(substr(pin, 1, 3) AS INTEGER)) * 1000 FROM T'",
    "Raises": "method: rule, holds: \"json_extract('{}', CAST(CAST(pin AS INTEGER) AS TEXT)) = 1\"",
    "Latest": "column: id, method: complete | execution: {load: {type: latest, watermark: pin}}",
}


@pytest.fixture(params=["t.csv", "t"])
def table(request, folder):
    folder.write("t.csv", "id,pin,kind\n" + "".join("{},{},{}\n".format(*row) for row in ROWS))
    values = ", ".join(map(repr, ROWS))
    folder.sqlite(
        "c.db", f"create table t(id int, pin text, kind text); insert into t values {values}"
    )
    folder.tasks(
        f"sources: {{db: 'sqlite:///c.db'}}\ndefaults: {{definition: {{table: {request.param}}}}}",
        Mask="column: PIN, method: complete, mask: true | execution: {tag: elsewhere}",
        **TESTS,
    )


def leaks(text):
    return [value for value in ("917001", "917002", "917000", "917x", "917,00") if value in text]


@pytest.mark.parametrize("form", [["--verbose"], ["--format", "json"], ["--dry-run"]])
def test_nothing_leaks_even_when_the_masking_test_does_not_run(folder, table, form):
    chosen = [word for name in TESTS for word in ("--select", name)]
    outputs = ["--failures", "out/rows", "--junit", "out/r.xml", "--now", "2026-01-01"]
    assert not leaks(folder.dq("run", *chosen, *form, *outputs, exit=3).text)
    for path in (*folder.path.glob("out/**/*.*"), *folder.path.glob(".dq/*")):
        assert not leaks(path.read_text(errors="replace")), path


def test_masked_values_are_still_judged_and_counted(folder, table):
    found = folder.run("--failures", "out", exit=3)
    assert (found["Amount"]["max"], found["Amount"]["distinct"]) == (None, 2)
    assert {"metric": "max", "value": "***", "expected": "at most 5", "alert": "error"} in found[
        "Amount"
    ]["findings"]
    assert found["Unique"]["duplicates"] == 1
    assert found["Every.kind"]["max"] == "b"
    assert folder.rows("out/Text.default.csv") == [{"id": "4", "pin": "***", "kind": "b"}]


def test_masked_segments_stay_apart(folder, table):
    results = folder.json("run", "--select", "Segments", exit=1)["results"]
    assert [(r["segment"]["pin"], r["metrics"]["count"]) for r in results] == [
        ("***1", 1), ("***2", 2), ("***3", 1),
    ]  # fmt: skip


@pytest.mark.parametrize("form", [["--verbose"], ["--format", "json"]])
def test_sql_in_a_test_of_another_table_shows_no_masked_value(folder, table, form):
    folder.sqlite("c.db", "create table other as select 1 n")
    query = "table: other, method: sql, query: "
    folder.tasks(
        "sources: {db: 'sqlite:///c.db'}",
        Mask="table: t, column: 'p*', method: complete, mask: true",
        Reads=f"{query}'SELECT min(pin + 0) FROM main.t' | expect: {{value: 0}}",
        Raises=f"{query}\"SELECT json_extract('{{}}', pin) FROM main.t LIMIT 1\"",
        Counts=f"{query}'SELECT count(*) + 7650 FROM main.t'",
    )
    said = folder.dq("run", *form, exit=3).text
    assert "654" in said
    assert not leaks(
        said + "".join(p.read_text(errors="replace") for p in folder.path.glob(".dq/*"))
    )


def test_a_masked_rule_hides_a_column_that_it_names_in_brackets(folder):
    with closing(sqlite3.connect(folder.path / "t.db")) as database, database:
        database.execute("CREATE TABLE t (id, [last name] TEXT)")
        database.execute("INSERT INTO t VALUES (1, 'zelda')")
    folder.tasks(
        "sources: {db: 'sqlite:///t.db'}",
        Rule="table: t, method: rule, holds: 'id = 2 AND length([last name]) > 9', mask: true",
        Text="table: t, method: text, column: last name",
    )
    assert "zelda" not in str(folder.run(exit=1))
