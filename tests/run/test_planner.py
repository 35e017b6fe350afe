"""Tests on one relation share scans."""

import pytest

import dqcli

COLUMNS = [f"c{number}" for number in range(6)]
# One statement finds out that SQLite has no text in any column of numbers that users' SQL names.
LOOK_FOR_TEXT = 1


@pytest.fixture
def scans(folder):
    """Run tasks on a table, and give the results and the statements that read all its rows."""
    row = ", ".join("1" for _ in COLUMNS)
    columns = ", ".join(f"{column} integer" for column in COLUMNS)
    folder.sqlite("c.db", f"create table t({columns}); insert into t values ({row})")

    def run(**tasks):
        head = "sources: {db: 'sqlite:///c.db'}\ndefaults: {definition: {table: t}}"
        report = dqcli.run(folder.tasks(head, **tasks))
        whole = [sql for sql in report.statements if "dq_first" not in sql]
        return {result.id: result.status for result in report.results}, whole

    return run


def test_all_counts_and_extremes_take_one_scan(scans):
    statuses, statements = scans(
        C="column: '*', method: complete",
        R="column: '*', method: range, range: [0, 5], metrics: [toolow]",
        H="method: rule, holds: c0 <= c1",
        F="column: c0, method: reference, references: {table: t, column: c1}",
    )
    assert list(statuses.values()) == ["pass"] * 14
    assert len(statements) == LOOK_FOR_TEXT + 1


def test_a_column_has_one_frequency_table_for_all_its_tests(scans):
    _, statements = scans(
        A="column: c0, method: amount",
        Again="column: c0, method: amount | execution: {tag: other}",
        R="column: c0, method: range, range: [0, 5]",
        U="column: c1, method: unique",
        C="column: c1, method: complete",
    )
    assert len(statements) == 2


def test_other_rows_take_another_scan(scans):
    _, statements = scans(
        A="column: [c0, c1], method: complete",
        B="column: [c0, c1], method: complete | execution: {load: {condition: c2 = 1}}",
        C="column: [c0, c1], method: complete, by: [c2]",
    )
    assert len(statements) == LOOK_FOR_TEXT + 3


def test_a_failed_scan_is_halved_until_the_bad_test_stands_alone(scans):
    rules = {f"R{number}": f"method: rule, holds: c0 < {number + 2}" for number in range(15)}
    statuses, statements = scans(**rules, BAD="method: rule, holds: nope > c0")
    assert statuses == dict.fromkeys(rules, "pass") | {"BAD": "error"}
    assert len(statements) == LOOK_FOR_TEXT + 1 + 2 * 4
